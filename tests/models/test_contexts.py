from dataclasses import replace

import pytest
import torch

from syngraph.config import RecurrentConfig, TypedSyntaxConfig, VectorConfig
from syngraph.models.contexts import RecurrentContext, TypedSyntaxContext
from syngraph.models.features.embeddings import WordEmbeddings
from tests.support import equations
from tests.support.samples import batch_of, random_states, tree_of

RELATIONS = ["<unknown>", "det", "obj"]
TREES = [
    tree_of("alone"),
    replace(
        tree_of("a b c d e f", [1, None, 1, 1, 3, None]),
        relations=("det", "root", "obj", "new", "det", "root"),
    ),
    replace(tree_of("a b"), relations=("root", "obj")),
]


def test_typed_syntax_gives_each_padded_text_its_own_tree():
    hidden = random_states(list(map(len, TREES)), width=5, cls=True)
    layer = equations.randomised(TypedSyntaxContext(TypedSyntaxConfig(), 5, len(RELATIONS)))
    features = WordEmbeddings.build(TREES, VectorConfig(vectors="learned"))
    found = layer.update(hidden, batch_of(features, TREES, relations=RELATIONS))
    assert found.cls is None
    ids = {"new": 0, "det": 1, "obj": 2}
    for tree, x, output in zip(TREES, hidden.x, found.x, strict=True):
        words = enumerate(tree.rows())
        edges = [(word.head, at, ids[word.relation]) for at, word in words if word.head is not None]
        expected = equations.typed_syntax(layer, x[: len(tree)], edges)
        torch.testing.assert_close(output[: len(tree)], expected)


@pytest.mark.parametrize("bidirectional", [True, False])
@pytest.mark.parametrize("cell", ["gru", "lstm"])
def test_a_recurrent_layer_never_reads_padding(cell, bidirectional):
    lengths = (2, 5, 0, 1)
    hidden = random_states(lengths, width=3)
    config = RecurrentConfig(cell=cell, width=8, layers=2, bidirectional=bidirectional)
    layer = RecurrentContext(config, 3).double()
    found = layer.update(hidden, None)
    assert found.x.shape == (4, 5, 8)
    for text in (0, 1, 3):
        alone, _ = layer.recurrent(hidden.x[text, : lengths[text]])
        torch.testing.assert_close(found.x[text, : lengths[text]], alone)
