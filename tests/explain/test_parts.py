import numpy as np
import pytest
from scipy.special import logit

import syngraph
from syngraph.data.example import examples_of
from syngraph.explain.parts import explain_in_parts
from tests.support.samples import QUICK, reviews

TEXTS, LABELS = map(list, zip(*reviews(), strict=True))


@pytest.fixture(scope="module")
def cnn():
    settings = QUICK | {"training.min_steps": 0}
    model = syngraph.Classifier("textcnn", vectors="learned", max_words=20, settings=settings)
    return model.fit(TEXTS, LABELS)


def in_parts(model, rows):
    predictor = model._explainer().predictor
    return list(explain_in_parts(predictor, "positive", [*predictor.predict(examples_of(rows))]))


def test_a_part_weighs_what_deleting_it_from_the_text_loses(cnn):
    long = "Honestly that film, which I saw with a friend last week, is really great"
    few, many = in_parts(cnn, ["dull plot"] * 70 + [long])[-2:]
    assert [part.text for part in few.words] == ["dull", "plot"]
    assert len(many.words) == 6
    assert " ".join(part.text for part in many.words) == long
    assert many.words[0].text == "Honestly that film,"
    for found in (few, many):
        without = [found.text[: x.start] + found.text[x.end :] for x in found.words]
        whole, *others = logit(cnn.predict_proba([found.text, *without])[:, 1])
        np.testing.assert_allclose([x.weight for x in found.words], whole - others, atol=1e-3)


def test_no_part_holds_what_was_not_read(cnn):
    text = "great " * 5 + "MIDDLE " * 30 + "film " * 15
    cut, one, none = in_parts(cnn, [text, "great", "\u200b"])
    assert [text[slice(*span)].split() for span in cut.unread] == [["MIDDLE"] * 30]
    assert " ".join(part.text for part in cut.words).split() == ["great"] * 5 + ["film"] * 15
    assert (one.unread, one.words[0].weight > 0) == ((), True)
    assert "".join(part.text for part in none.words) in ("", "\u200b")
