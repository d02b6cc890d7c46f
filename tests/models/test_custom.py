import numpy as np
import pytest
import torch
from sklearn.base import clone
from torch import nn
from torch_geometric.nn import (
    GATv2Conv,
    Linear,
    RGCNConv,
    Sequential,
    global_add_pool,
    global_max_pool,
)

import syngraph
from tests.support.samples import reviews, small_settings, tree_of
from tests.support.tiny_encoders import SMALL_BERT

pytestmark = pytest.mark.xdist_group("custom")

TEXTS, LABELS = map(list, zip(*reviews(), strict=True))


def classifier(**arguments):
    settings = {"training.learning_rate": 0.003, "labels.joined_rows": 0}
    arguments.setdefault("epochs", 6)
    return syngraph.Classifier(encoder=SMALL_BERT, settings=settings, **arguments)


class MaxHead(nn.Module):
    def __init__(self, labels=2):
        super().__init__()
        self.linear = Linear(-1, labels)
        self.norm = nn.BatchNorm1d(labels)

    def forward(self, x, batch):
        return global_max_pool(self.norm(self.linear(x)), batch)


class MeanLoss(MaxHead):
    def loss(self, logits, targets):
        return nn.functional.cross_entropy(logits, targets)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("custom") / "model"
    model = classifier(context=GATv2Conv(-1, 16, heads=2)).fit(TEXTS[:200], LABELS[:200])
    model.save(folder)
    return model, folder


def test_gatv2_trains_and_is_loaded_into_a_fresh_module(saved):
    model, folder = saved
    assert model.score(TEXTS[200:], LABELS[200:]) >= 0.9
    loaded = syngraph.load(folder, context=GATv2Conv(-1, 16, heads=2))
    texts = [*TEXTS[:5], "Superb", ""]
    np.testing.assert_array_equal(loaded.predict_proba(texts), model.predict_proba(texts))
    np.testing.assert_allclose(
        loaded.predict_proba(texts[:1]), loaded.predict_proba(texts)[:1], atol=1e-5
    )
    assert clone(loaded).fit(TEXTS, LABELS).score(TEXTS, LABELS) >= 0.9


def test_custom_modules_are_explained_like_any_others():
    model = classifier(context=GATv2Conv(-1, 16), head=MaxHead()).fit(TEXTS[:200], LABELS[:200])
    assert max(model.explain("The plot was dull.").words, key=lambda w: w.weight).text == "dull"
    assert model.explain("dull").words[0].weight > 0


def test_the_given_module_is_left_as_it_was():
    conv = GATv2Conv(128, 8)
    before = conv.att.clone()
    model = classifier(context=conv, epochs=1).fit(TEXTS, LABELS)
    assert torch.equal(conv.att, before)
    assert not torch.equal(model._model.network.context.module.att, before)


@pytest.mark.parametrize(
    ("modules", "message"),
    [
        ({}, r"module of your own \(GATv2Conv\).*context="),
        ({"context": GATv2Conv(-1, 8, heads=2)}, r"context.module.att.*\(1, 2, 16\).*\(1, 2, 8\)"),
        ({"context": GATv2Conv(-1, 16, heads=2), "head": MaxHead()}, "Leave head= out"),
        ({"context": GATv2Conv}, "must be a torch module"),
    ],
)
def test_loading_needs_the_same_module(saved, modules, message):
    with pytest.raises(syngraph.InputError, match=message):
        syngraph.load(saved[1], **modules)


def test_a_module_of_another_class_is_noted(saved, notes):
    class Other(GATv2Conv):
        pass

    syngraph.load(saved[1], context=Other(-1, 16, heads=2))
    assert "trained with {'context.module': 'GATv2Conv'}" in notes.text


def test_a_loaded_model_without_trees_can_be_refitted_with_them(tmp_path, notes):
    settings = {"features.max_pieces": 64}
    model = syngraph.Classifier("textcnn", encoder=SMALL_BERT, epochs=1, settings=settings)
    model.fit(TEXTS, LABELS).save(tmp_path / "model")
    model.predict(TEXTS[:1])
    assert "parser" not in notes.text
    twin = clone(syngraph.load(tmp_path / "model")).set_params(context=GATv2Conv(-1, 8))
    info = twin.fit(TEXTS, LABELS)._model.info
    assert (info.parsing.family, info.settings.features.max_pieces) == ("spacy", 64)


def test_the_commands_say_what_such_a_model_needs(saved, run):
    assert "context.module=GATv2Conv" in run("info", saved[1]).stdout
    assert "syngraph.load" in run("predict", saved[1], "--text", "fine", status=2).stderr


class FlippingParser:
    """Leading punctuation, which it drops, decides the direction of the edges."""

    name, version = "flipping", "1"

    def parse(self, texts):
        heads = {"<": [1, 2, None], ">": [None, 0, 1]}
        return [
            tree_of(text, [None, *(h if h is None else h + 1 for h in heads[text[0]])]).keeping(
                [1, 2, 3]
            )
            for text in texts
        ]


@pytest.mark.parametrize(
    "context",
    [
        GATv2Conv(-1, 16),
        RGCNConv(128, 16, num_relations=2),
        Sequential("x, edge_index", [(GATv2Conv(-1, 16), "x, edge_index -> x"), nn.ReLU()]),
    ],
    ids=lambda module: type(module).__name__,
)
def test_a_module_gets_the_tree(context):
    texts, labels = ["< a b c", "> a b c"] * 12, ["left", "right"] * 12
    model = classifier(context=context, parser=FlippingParser(), epochs=50).fit(texts, labels)
    assert model.score(texts, labels) == 1


@pytest.mark.parametrize("multi_label", [False, True])
def test_a_head_keeps_its_buffers(tmp_path, multi_label):
    model = classifier(head=MaxHead(), multi_label=multi_label, epochs=12).fit(
        TEXTS[:200], LABELS[:200]
    )
    assert model.score(TEXTS[200:], LABELS[200:]) >= 0.9
    model.save(tmp_path / "model")
    loaded, texts = syngraph.load(tmp_path / "model", head=MaxHead()), ["", *TEXTS[:5]]
    np.testing.assert_array_equal(loaded.predict_proba(texts), model.predict_proba(texts))
    assert loaded.predict([""]).tolist() == [[] if multi_label else None]


def test_a_head_may_bring_its_loss():
    class Contrary(MaxHead):
        def loss(self, logits, targets):
            return nn.functional.cross_entropy(logits, 1 - targets, reduction="none")

    assert (
        classifier(head=Contrary(), epochs=12).fit(TEXTS[:90], LABELS[:90]).score(TEXTS, LABELS)
        <= 0.1
    )


def test_the_routed_head_learns_over_a_module_that_takes_no_edges():
    settings = small_settings("capsule-a", vectors=True)
    model = syngraph.Classifier("capsule-a", context=nn.LazyLinear(10), settings=settings)
    assert model.fit(TEXTS, LABELS).score(TEXTS, LABELS) >= 0.9
    assert model._model.info.parsing.parser == "words"


@pytest.mark.parametrize(
    ("modules", "message"),
    [
        ({"context": GATv2Conv(300, 8)}, r"GATv2Conv failed.*x of shape \(8, 128\)"),
        ({"context": nn.Flatten(0)}, "one row a word"),
        ({"head": MaxHead(3)}, r"must give \(2, 2\).*gave \(2, 3\)"),
        ({"head": MeanLoss()}, "one value a text"),
        ({"head": "linear"}, "must be a torch module"),
    ],
)
def test_a_module_that_does_not_fit_is_refused_before_training(modules, message):
    with pytest.raises(syngraph.InputError, match=message):
        classifier(**modules).fit(TEXTS, LABELS)


class TargetHead(nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = Linear(-1, 2)

    def forward(self, x, batch, target_mask):
        return self.linear(global_add_pool(x * target_mask, batch))


class MarkTargets(nn.Module):
    def forward(self, x, target_mask):
        return torch.cat([x, target_mask], dim=1)


@pytest.mark.parametrize("slots", [{"context": MarkTargets()}, {"head": TargetHead()}], ids=str)
def test_a_context_or_a_head_gets_the_targets(slots):
    rows = [
        (text, word) for text in ("great or dull", "dull or great") for word in ("great", "dull")
    ]
    labels = [word for _, word in rows]
    settings = {"training.learning_rate": 0.03, "training.validation_share": 0}
    model = syngraph.Classifier(vectors="learned", epochs=20, settings=settings, **slots)
    assert model.fit(rows, labels).score(rows, labels) == 1
