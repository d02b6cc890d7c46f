"""Earlier work goes on with the settings that it began with."""

import pytest

import syngraph
from syngraph.config import DOCUMENT_WORDS
from syngraph.data.corpus import Corpus
from syngraph.models.runtime import Runtime
from syngraph.parsing.parser import ParserInfo
from syngraph.presets import DEFAULT_PRESET, PRESETS
from syngraph.storage.migrations import with_defaults_of
from syngraph.training.resolve import resolve
from tests.released.common import HERE
from tests.support.samples import parsed, reviews
from tests.support.tiny_encoders import TINY_BERT


@pytest.mark.parametrize(("prepared", "limit"), [(1_000, 1_000), (DOCUMENT_WORDS, 400)])
def test_an_earlier_run_keeps_the_limit_that_it_had_on_prepared_data(prepared, limit):
    config = with_defaults_of(2, PRESETS[DEFAULT_PRESET].changed({"features.encoder": TINY_BERT}))
    parsing = ParserInfo(parser="conllu", max_words=prepared)
    corpus = Corpus({"train": parsed(reviews()[:8])}, parsing=parsing)
    assert resolve(config, corpus, Runtime.choose("cpu")).recorded.parsing.max_words == limit


def test_a_clone_of_a_stored_model_would_train_as_that_did():
    settings = syngraph.load(HERE / "69c40e9" / "models" / "aspects").get_params()["settings"]
    earlier = {"parsing.max_words": 400, "features.window": 0, "training.match_context": False}
    assert settings.items() >= earlier.items()
