import pytest
import torch
from torch_geometric.data import Batch

import syngraph
from syngraph.config import ClassCapsuleConfig
from syngraph.models.evidence import EvidenceHead
from syngraph.models.network import HiddenStates
from syngraph.presets import DEFAULT_PRESET, PRESETS
from syngraph.storage.migrations import DEFAULTS_VERSION, with_defaults_of
from tests.support.samples import ChainParser, plan_for, topics

LABELS = NEUTRAL = 4
DEFAULT = PRESETS[DEFAULT_PRESET].changed({"features.kind": "vectors"})
LEARNED = {"features.vectors": "learned", "features.learned_width": 32}


def topic_head():
    """A word is a one-hot vector. Word ``i`` speaks for label ``i``, and the last word for none."""
    layer = EvidenceHead(ClassCapsuleConfig(), LABELS + 1, LABELS).eval()
    with torch.no_grad():
        layer.hidden.weight.copy_(20 * torch.eye(*layer.hidden.weight.shape))
        layer.hidden.bias.zero_()
        layer.evidence.weight.copy_(2 * torch.eye(*layer.evidence.weight.shape))
        layer.evidence.bias.fill_(-20)
    return layer


def logits_of(*texts):
    x = torch.eye(LABELS + 1)[[word for text in texts for word in text]]
    return topic_head().logits(HiddenStates.pad(x, torch.tensor([*map(len, texts)])), Batch())


def test_a_word_for_one_label_takes_nothing_from_another():
    one, both = logits_of([0, NEUTRAL, NEUTRAL], [0, 1, 1])
    assert (one > 0).tolist() == [True, False, False, False]
    assert (both > 0).tolist() == [True, True, False, False]
    torch.testing.assert_close(both[0], one[0])


def test_the_odds_grow_with_repeats_and_fall_with_neutral_words_in_any_order():
    text = [0, NEUTRAL]
    once, backwards, repeated, diluted = logits_of(text, text[::-1], text * 4, [0, *[NEUTRAL] * 7])
    odds = (torch.stack([backwards, repeated, diluted]) - once)[:, 0].exp()
    assert odds.tolist() == pytest.approx([1, 4, 1 / 4], rel=1e-3)


def test_a_labels_attention_is_shared_among_the_words_that_speak_for_it():
    [weights] = topic_head().attention_weights(torch.eye(LABELS + 1)[None, [0, 1, NEUTRAL, 0]])
    torch.testing.assert_close(weights[:2], torch.tensor([[0.5, 0, 0, 0.5], [0, 1, 0, 0]]))


@pytest.mark.parametrize(
    ("several", "changes", "expected"),
    [
        (0, {}, (True, 0, 0.11)),
        (1, {}, (True, 0, 0.11)),
        (5, {}, (False, 0, 0)),
        (5, {"head.evidence": True}, (True, 0, 0)),
        (0, {"head.evidence": False}, (False, 0.5, 0.11)),
        (0, {"head.kind": "cnn"}, (False, 0.5, 0.11)),
        (0, {"labels.joined_rows": 0.5, "labels.extra_share": 0.05}, (True, 0.5, 0.05)),
        (1, {"labels.multi_label": False}, (False, 0, 0)),
    ],
)
def test_auto_sums_evidence_only_where_several_labels_are_scarce(several, changes, expected):
    rows = topics([*["a|b"] * several, *"ab" * 50][:100])
    asked = LEARNED | {"labels.multi_label": True, "training.validation_share": 0} | changes
    config = plan_for(DEFAULT.changed(asked), train=rows).recorded
    assert (config.sums_evidence, config.labels.joined_rows, config.labels.extra_share) == expected


@pytest.mark.parametrize(("version", "sums"), [(1, False), (DEFAULTS_VERSION, True)])
def test_work_of_the_first_release_keeps_its_head(version, sums):
    config = DEFAULT.changed(LEARNED | {"labels.multi_label": True})
    plan = plan_for(with_defaults_of(version, config), train=topics("ab" * 20))
    assert (plan.config.sums_evidence, plan.config.labels.joined_rows > 0) == (sums, not sums)


def test_it_learns_from_single_topics_to_give_two(tmp_path):
    rows, new = topics("abcd" * 24), topics(["a|b", "c|d", "b|d", "a", "c"] * 6)
    settings = LEARNED | {"training.epochs": 12, "training.learning_rate": 0.01}
    model = syngraph.Classifier(
        vectors="learned", multi_label=True, parser=ChainParser(), settings=settings
    ).fit([row.text for row in rows], [row.labels for row in rows])
    model.save(tmp_path / "model")
    model.export(tmp_path / "export")
    texts = [row.text for row in new]
    for name in ("model", "export"):
        stored = syngraph.load(tmp_path / name, parser=ChainParser())
        assert stored.score(texts, [row.labels for row in new]) > 0.9
        assert stored.raw_scores(texts) == pytest.approx(model.raw_scores(texts), abs=1e-4)
    assert "lexicon in" not in (tmp_path / "export" / "README.md").read_text("utf-8")
