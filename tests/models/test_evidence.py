import math

import pytest
import torch
from torch.nn.functional import gelu
from torch_geometric.data import Batch

import syngraph
from syngraph.config import ClassCapsuleConfig
from syngraph.data.splits import SPLIT_VERSION
from syngraph.models.evidence import EvidenceHead
from syngraph.models.runtime import Runtime
from syngraph.presets import DEFAULT_PRESET, PRESETS
from syngraph.training.resolve import resolve
from tests.support.equations import assert_same_with_gradients, randomised
from tests.support.samples import ChainParser, plan_for, random_states, topics

LENGTHS, LABELS = [5, 1, 3], 4
DEFAULT = PRESETS[DEFAULT_PRESET].changed({"features.kind": "vectors"})
LEARNED = {"features.vectors": "learned", "features.learned_width": 32}


def head():
    return randomised(EvidenceHead(ClassCapsuleConfig(), 6, LABELS))


def said(layer, words):
    """By each word, for each label."""
    return [torch.log(1 + torch.exp(layer.evidence(gelu(layer.hidden(x))) - 3)) for x in words]


def test_logits_and_gradients_equal_the_formula():
    layer, hidden = head(), random_states(LENGTHS, width=6)
    plain = [
        layer.bias + 2 * torch.log((0.001 + sum(said(layer, x[:n]))) / math.sqrt(n))
        for x, n in zip(hidden.x, LENGTHS, strict=True)
    ]
    logits = layer.logits(hidden, Batch())
    assert_same_with_gradients(logits, torch.stack(plain), list(layer.parameters()))


def test_a_words_weight_is_its_share_of_the_evidence():
    layer, x = head(), random_states([5], width=6).x
    words = torch.stack(said(layer, x[0]))
    torch.testing.assert_close(layer.attention_weights(x)[0], (words / words.sum(0)).T)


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


@pytest.mark.parametrize(("version", "sums"), [(1, False), (SPLIT_VERSION, True)])
def test_work_of_the_first_release_keeps_its_head(version, sums):
    config = DEFAULT.changed(LEARNED | {"labels.multi_label": True})
    corpus = plan_for(config, train=topics("ab" * 20)).corpus
    plan = resolve(config, corpus, Runtime.choose("cpu"), split_version=version)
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
