import numpy as np
import pytest

import syngraph
from syngraph.data.example import examples_of
from syngraph.explain.parts import subtree_parts
from tests.support.samples import QUICK, reviews, tree_of

TEXTS, LABELS = map(list, zip(*reviews(), strict=True))
LONG = "Honestly that film, which I saw with a friend last week, is really great"


@pytest.fixture(scope="module")
def cnn():
    settings = QUICK | {"training.min_steps": 0}
    model = syngraph.Classifier("textcnn", vectors="learned", max_words=100, settings=settings)
    return model.fit(TEXTS, LABELS)


def in_parts(model, text):
    explainer = model._explainer()
    [found] = explainer.predictor.predict(examples_of([text]))
    return explainer.explain_one(found, "positive", None, in_parts=True)


@pytest.mark.parametrize("text", ["dull plot", LONG, f"{LONG}. The plot is dull. " * 4])
def test_a_part_weighs_what_its_words_do_in_a_full_explanation(cnn, text):
    parts, words = in_parts(cnn, text).words, cnn.explain(text, "positive").words
    assert "".join("".join(part.text for part in parts).split()) == "".join(text.split())
    assert 1 < len(parts) < max(3, len(words) / 2)
    sums = [sum(x.weight for x in words if part.start <= x.start < part.end) for part in parts]
    np.testing.assert_allclose([part.weight for part in parts], sums, atol=1e-4)
    assert max(sums) > 0.01 or min(sums) < -0.01


def test_a_target_and_its_heads_stand_alone():
    tree = tree_of("the very warm cast saves dull songs", [3, 2, 3, 4, None, 6, 4])
    assert subtree_parts(tree, [3]).tolist() == [0, 2, 2, 3, 4, 6, 6]


def test_no_part_holds_what_was_not_read(cnn):
    text = "great " * 25 + "MIDDLE " * 30 + "film " * 75
    cut, one, none = (in_parts(cnn, each) for each in (text, "great", "\u200b"))
    assert [text[slice(*span)].split() for span in cut.unread] == [["MIDDLE"] * 30]
    assert " ".join(part.text for part in cut.words).split() == ["great"] * 25 + ["film"] * 75
    assert (one.unread, one.words[0].weight > 0) == ((), True)
    assert "".join(part.text for part in none.words) in ("", "\u200b")
