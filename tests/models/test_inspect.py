import numpy as np
import pytest
import torch
from matplotlib import pyplot
from transformers import AutoModel, AutoTokenizer

import syngraph
from syngraph.models.features.encoder_download import find_encoder
from tests.support.samples import HOSTILE, reviews, small_settings
from tests.support.tiny_encoders import TINY_BERT

pytestmark = pytest.mark.xdist_group("inspect")

TEXTS, LABELS = map(list, zip(*reviews()[:40], strict=True))
TEXT = "An unrefrigerated, dull film"


@pytest.fixture(scope="module")
def routed():
    settings = small_settings("syntax-at-capsnet", vectors=True) | {"head.orphan": True}
    return syngraph.Classifier("syntax-at-capsnet", settings=settings, epochs=1).fit(TEXTS, LABELS)


@pytest.fixture(scope="module")
def attending():
    return syngraph.Classifier("bert-capsule", encoder=TINY_BERT, finetune=False, epochs=1).fit(
        TEXTS, ["$x_{$" if label == "positive" else "_no" for label in LABELS]
    )


def ticks(ax):
    ax.figure.canvas.draw()
    return [[label.get_text() for label in axis.get_ticklabels()] for axis in (ax.yaxis, ax.xaxis)]


def test_each_head_and_the_routing_have_a_heat_map(routed):
    insides, words = routed.inspect(TEXT), ["An", "unrefrigerated", ",", "dull", "film"]
    for head, ax in enumerate(pyplot.subplots(1, 2)[1]):
        assert insides.plot_attention(ax, head=head) is ax
        np.testing.assert_array_equal(ax.images[0].get_array(), insides.attention[head])
        assert ticks(ax) == [words, words]
    ax = insides.plot_routing()
    np.testing.assert_allclose(ax.images[0].get_array().sum(0), 1, rtol=1e-5)
    assert ticks(ax) == [["negative", "positive", "(orphan)"], words]


def test_an_encoders_attention_is_what_transformers_gives(attending):
    before, insides = attending.predict_proba([TEXT]), attending.inspect(TEXT)
    folder = find_encoder(TINY_BERT)
    tokenizer = AutoTokenizer.from_pretrained(folder)
    encoder = AutoModel.from_pretrained(folder, attn_implementation="eager")
    expected = encoder(**tokenizer(TEXT, return_tensors="pt"), output_attentions=True).attentions
    np.testing.assert_allclose(insides.encoder_attention, torch.cat(expected).detach(), atol=1e-6)
    np.testing.assert_array_equal(attending.predict_proba([TEXT]), before)

    tokens = ["[CLS]", *tokenizer.tokenize(TEXT), "[SEP]"]
    assert ticks(insides.plot_capsule_attention()) == [["$x_{$", "_no"], tokens]
    ax = insides.plot_attention(head=1)
    assert ax.get_title() == "Encoder attention, layer 1, head 1"
    np.testing.assert_array_equal(ax.images[0].get_array(), insides.encoder_attention[1, 1])


def test_an_emoji_is_named_as_itself_and_not_as_its_pieces(routed, attending, encoders):
    text = "dull 👍🏽"
    assert ticks(routed.inspect(text).plot_routing())[1] == ["dull", "👍🏽 1/2", "👍🏽 2/2"]
    assert ticks(attending.inspect(text).plot_attention())[0][1:3] == ["dull", "👍🏽 [UNK]"]
    by_bytes = syngraph.Classifier(encoder=encoders["byte-level"], epochs=1).fit(TEXTS, LABELS)
    ax = by_bytes.inspect(text).plot_attention()
    assert len([name for name in ticks(ax)[0] if name.startswith("👍🏽 ")]) >= 8
    assert (ax.get_ylabel(), ax.get_xlabel()) == (
        "the word that looks",
        "the word that it looks at",
    )


def test_a_long_text_keeps_its_labels_apart(routed):
    ax = routed.inspect(f"{HOSTILE} " * 40).plot_attention()
    ax.figure.canvas.draw()
    boxes = [label.get_window_extent().padded(-1) for label in ax.get_yticklabels()]
    assert len(boxes) > 40
    assert not any(map(lambda a, b: a.overlaps(b), boxes, boxes[1:]))


def test_what_a_model_lacks_is_named(routed, attending):
    insides = routed.inspect(TEXT)
    for attempt, message in (
        (insides.plot_capsule_attention, "no attending class capsules"),
        (attending.inspect(TEXT).plot_routing, "no routed capsules"),
        (lambda: insides.plot_attention(head=2), "no head 2. Choose from 0 to 1"),
        (lambda: insides.plot_attention(layer=0), "no encoder"),
        (lambda: routed.inspect(" "), "no words"),
    ):
        with pytest.raises(syngraph.InputError, match=message):
            attempt()


def test_capsules_of_two_models_stand_side_by_side(routed, attending):
    ax = pyplot.subplot()
    assert syngraph.plot_capsules({"a": routed, "b": attending}, iter(TEXTS), LABELS, ax) is ax
    order = np.argsort(LABELS, kind="stable")
    expected = np.hstack([model.raw_scores(TEXTS)[order] for model in (routed, attending)])
    dots = [each.get_offsets() for each in ax.collections]
    np.testing.assert_allclose(np.stack([each[:, 1] for each in dots], 1), expected)
    assert dots[1][:, 0].max() < dots[2][:, 0].min()
    assert ticks(ax)[1] == ["negative", "positive"] * 2
    assert [text.get_text() for text in ax.get_legend().texts][2:] == ["$x_{$", "_no"]

    assert len(syngraph.plot_capsules(routed, TEXTS).collections) == 2
    with pytest.raises(syngraph.InputError, match="40 texts and 2 labels"):
        syngraph.plot_capsules([routed], TEXTS, LABELS[:2])


def test_raw_scores_are_not_scaled_to_sum_to_one(attending):
    raw = attending.raw_scores([TEXT, ""])
    assert raw[0].sum() != pytest.approx(1)
    np.testing.assert_allclose(raw[0] / raw[0].sum(), attending.predict_proba([TEXT])[0])
    assert raw[1].tolist() == [0, 0]
