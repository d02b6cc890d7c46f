"""The layers for targets, against plain loops over one text at a time."""

from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
import torch
from torch.nn.functional import cross_entropy, gelu

from syngraph.config import ParsingConfig, TargetCapsuleConfig, TargetSyntaxConfig
from syngraph.data.example import Example
from syngraph.data.featurizer import Featurizer
from syngraph.data.targets import Target
from syngraph.data.tokenization import WordTokenizer
from syngraph.models.contexts import ResidualSyntaxContext
from syngraph.models.network import to_batch
from syngraph.models.position_features import ProximityWeights, TargetPositions
from syngraph.models.target_layers import Shortcut, SpanTagger, TargetCapsuleHead
from syngraph.tasks.target_arrays import bio_tags
from tests.support import equations
from tests.support.samples import random_states, target_graphs, tree_of

RELATIONS, WIDTH = ["<unknown>", "dep", "obj"], 5
FOREST = tree_of("a b c d e f g h", [1, None, 1, None, 3, 4, 3, None])
# Each tree, with the words of its two targets. The chain reaches past every distance's limit.
TEXTS = [
    (replace(FOREST, relations=("obj", "root", "new", *FOREST.relations[3:])), [[4, 5], [0]]),
    (tree_of("alone"), [[0], [0]]),
    (tree_of([f"w{at}" for at in range(20)]), [[18], [1]]),
]

every_case = pytest.mark.parametrize(("targets", "syntax"), [(1, True), (2, True), (2, False)])


def batch(count):
    """The states, the graphs, and for each text its own states, its tree and its targets."""
    rows = []
    for tree, targets in TEXTS:
        spans = (Target("", tree.spans[x[0]][0], tree.spans[x[-1]][1]) for x in targets[:count])
        rows.append(Example(1, tree.text, tree=tree, targets=tuple(spans)))
    graphs = target_graphs(Featurizer(WordTokenizer({}), ParsingConfig(), RELATIONS), rows)
    for graph, row in zip(graphs, rows, strict=True):
        graph["bio_tag"] = bio_tags(row.parsed, set(row.target_spans), len(row.text))
    hidden = random_states([len(tree) for tree, _ in TEXTS], width=WIDTH)
    texts = [(hidden.x[at, : len(x)], x, spans[:count]) for at, (x, spans) in enumerate(TEXTS)]
    return hidden, to_batch(graphs, torch.device("cpu")), texts


def walk(tree, sources, word):
    """The nodes of the shortest walk. A node joins each root to the next."""
    graph, roots = tree.to_networkx(), [at for at, head in enumerate(tree.heads) if head is None]
    graph.add_edges_from((-at, x) for at in range(1, len(roots)) for x in roots[at - 1 : at + 1])
    return min((nx.shortest_path(graph.to_undirected(), x, word) for x in sources), key=len)


def path_of(tree, targets):
    nodes = min((walk(tree, targets[0], word) for word in targets[1]), key=len)
    return [word for word in {*nodes, *targets[0], *targets[1]} if word >= 0]


def summed(table, tree, targets, word, *, syntax, between=False):
    """The rows of ``table`` for a word's distances."""
    lines = [word - min(max(word, target[0]), target[-1]) for target in targets]
    columns = [(np.clip(line, -16, 16) + 16, 33) for line in lines]
    walks = [walk(tree, target, word) for target in targets]
    if syntax:
        columns += [(min(len(nodes) - 1, 12), 13) for nodes in walks]
    if syntax and between:
        columns.append((min(len(walk(tree, path_of(tree, targets), word)) - 1, 3), 4))
    tables = table.split([size for _, size in columns])
    return sum(rows[value] for rows, (value, _) in zip(tables, columns, strict=True))


def means(x, targets):
    return torch.cat([x[target].mean(0) for target in targets])


@every_case
def test_marks(targets, syntax):
    hidden, graphs, texts = batch(targets)
    config = TargetSyntaxConfig(width=4, syntax=syntax)
    layer = equations.randomised(TargetPositions(config, WIDTH, targets))
    for found, (x, tree, spans) in zip(layer(hidden, graphs).x, texts, strict=True):
        for word in range(len(x)):
            marks = summed(layer.embedding, tree, spans, word, syntax=syntax, between=targets > 1)
            expected = layer.words(x[word]) + layer.targets(means(x, spans)) + marks
            torch.testing.assert_close(found[word], expected)


@every_case
def test_marks_for_other_contexts(targets, syntax):
    hidden, graphs, texts = batch(targets)
    layer = equations.randomised(ProximityWeights(WIDTH, targets, syntax=syntax, norm=1))
    for found, (x, tree, spans) in zip(layer(hidden, graphs).x, texts, strict=True):
        for word in range(len(x)):
            tables = layer.log_weight, layer.embedding
            weight, marks = (summed(each, tree, spans, word, syntax=syntax) for each in tables)
            expected = weight.exp() * x[word] + layer.targets(means(x, spans)) + marks
            torch.testing.assert_close(found[word], expected)


def test_word_dropout_takes_whole_states_from_the_targets_means_and_the_shortcut_too():
    hidden, graphs, _ = batch(2)
    config = TargetSyntaxConfig(word_dropout=0.5, input_dropout=0)
    layer = equations.randomised(TargetPositions(config, WIDTH, 2))
    torch.manual_seed(0)
    kept = torch.dropout(torch.ones_like(hidden.x[..., :1]), 0.5, train=True)
    expected = layer(hidden.with_x(kept * hidden.x), graphs).x
    torch.manual_seed(0)
    found = layer.train()(hidden, graphs)
    torch.testing.assert_close(found.x, expected)
    torch.testing.assert_close(found.unmarked, kept * hidden.x)


@pytest.mark.parametrize("syntax", [True, False])
def test_context(syntax):
    hidden, graphs, texts = batch(1)
    config = TargetSyntaxConfig(width=WIDTH, syntax=syntax)
    context, ids = equations.randomised(ResidualSyntaxContext(config, 3)), {"dep": 1, "obj": 2}
    for found, (x, tree, _) in zip(context.update(hidden, graphs).x, texts, strict=True):
        kinds = [3 if word.head is None else ids.get(word.relation, 0) for word in tree.rows()]
        edges = [(head, at, kinds[at]) for at, head in enumerate(tree.heads) if head is not None]
        x = x + context.relations[kinds] if syntax else x
        for norm, layer in zip(context.norms, context.layers, strict=True):
            layer.gate, z = 1, norm(x)
            tree_update = syntax and equations.typed_syntax(layer, z, edges) - z
            x = x + (tree_update if syntax else layer.output(gelu(layer.own(z))))
        torch.testing.assert_close(found[: len(x)], context.final_norm(x))


@every_case
@pytest.mark.parametrize("width", [0, 6])
def test_shortcut(targets, syntax, width):
    hidden, graphs, texts = batch(targets)
    config = TargetCapsuleConfig(shortcut_width=width)
    layer = equations.randomised(Shortcut(config, WIDTH, 3, targets, syntax=syntax))
    logits = layer(replace(hidden, x=0 * hidden.x, unmarked=hidden.x), graphs)
    for found, (x, tree, spans) in zip(logits, texts, strict=True):
        table, words, between = layer.distance_bias, range(len(x)), targets > 1
        bias = [summed(table, tree, spans, at, syntax=syntax, between=between) for at in words]
        scores = 0.3 * x @ layer.attention.weight.T + 4 * torch.stack(bias)
        pooled = torch.cat([*(head.softmax(0) @ x for head in scores.T), means(x, spans)])
        expected = gelu(layer.layers[1](0.5 * pooled)) if width else 0.2 * pooled
        torch.testing.assert_close(found, layer.output(expected))


@every_case
def test_head(targets, syntax):
    hidden, graphs, texts = batch(targets)
    hidden = replace(hidden, unmarked=hidden.x[..., :2].exp())
    config = TargetCapsuleConfig(shortcut_share=0.25, smoothing=0.2)
    head = TargetCapsuleHead(config, hidden, 3, targets, syntax=syntax, multi_label=False)
    head = equations.randomised(head)
    logits, losses = head.logits(hidden, graphs), head.loss(hidden, graphs, torch.eye(3))
    for row, (x, tree, spans) in enumerate(texts):
        bias = [summed(head.distance_bias, tree, spans, at, syntax=syntax) for at in range(len(x))]
        summary = means(x, spans)
        if targets > 1:
            summary = torch.cat([summary, (x[path_of(tree, spans)] if syntax else x).amax(0)])
        own, shortcut = head.direct(summary), head.shortcut(hidden, graphs)[row]
        for label in range(3):
            capsule = (x @ head.attention.weight[label] + torch.stack(bias)).softmax(0) @ x
            own[label] += head.probability(capsule)[label]
        torch.testing.assert_close(logits[row], 0.75 * own + 0.25 * shortcut)
        apart = [cross_entropy(z, torch.tensor(row), label_smoothing=0.2) for z in (own, shortcut)]
        torch.testing.assert_close(losses[row], 0.75 * apart[0] + 0.25 * apart[1])


def test_finder():
    hidden, graphs, texts = batch(1)
    finder = equations.randomised(SpanTagger(WIDTH, weight=2))
    for found, (x, _, [target]) in zip(finder.loss(hidden, graphs), texts, strict=True):
        h = list(gelu(finder.words(x)))
        h, total = [0 * h[0], *h, 0 * h[0]], 0
        for word in range(len(x)):
            logits = finder.output(gelu(finder.window(torch.cat(h[word : word + 3]))))
            total -= logits.log_softmax(0)[(word in target) + (word in target[1:])]
        assert found.item() == pytest.approx(2 * total.item() / len(x), rel=1e-5)
