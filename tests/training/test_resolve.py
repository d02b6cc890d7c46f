from syngraph.data.corpus import Corpus
from syngraph.models.runtime import Runtime
from syngraph.parsing.parser import CONLLU_TREES, ParserInfo
from syngraph.presets import DEFAULT_PRESET, PRESETS
from syngraph.training.fit import build_model
from syngraph.training.resolve import resolve
from tests.support.samples import parsed, plan_for

ROWS = parsed([("ein guter Film", "gut"), ("ein langer Film", "schlecht")])


def test_the_default_scales_its_steps_to_the_data():
    def epochs_for(rows):
        splits = {"train": ROWS * (rows // 2), "val": ROWS}
        corpus = Corpus(splits, parsing=ParserInfo(parser=CONLLU_TREES))
        return resolve(config, corpus, Runtime.choose("cpu")).config.training.epochs

    config = PRESETS[DEFAULT_PRESET]
    epochs = list(map(epochs_for, (100, 1_000, 10_000, 100_000, 250_000)))
    assert epochs == sorted(epochs, reverse=True)
    assert epochs[2:] == [4, 2, 1]
    assert epochs[0] * 5 >= config.training.min_steps


def test_only_english_has_default_vectors_and_other_languages_are_told(notes):
    config = PRESETS["syntax-cnn"]
    assert plan_for(config, train=ROWS).config.features.vectors.startswith("spacy:en_")
    assert "from scratch" not in notes.text
    model = build_model(plan_for(config.changed({"parsing.lang": "de"}), train=ROWS))
    assert model.network.features.tokenizer.rows.keys() == {"ein", "guter", "langer", "film"}
    assert "word vectors are learned from scratch" in notes.text
