"""Our transforms, and any PyG transform inside a classifier."""

import json
from collections import Counter

import numpy as np
import pytest
import torch
from sklearn.base import clone
from torch import nn
from torch_geometric import transforms as T
from torch_geometric.data import Batch, Data
from torch_geometric.nn import GCNConv

import syngraph
from syngraph.transforms import AddSequenceEdges, ChainGraph, RandomTree
from tests.support.samples import ChainParser, reviews, tree_of
from tests.support.tiny_encoders import SMALL_BERT

TEXTS, LABELS = map(list, zip(*reviews()[:30], strict=True))
NEW = ["Honestly, that cast is really dull!", "", "great"]


def monkey():
    return Data(
        edge_index=torch.tensor([[1, 2, 4, 2], [0, 1, 3, 4]]),
        edge_type=torch.tensor([1, 2, 1, 3]),
        x=torch.eye(5),
        text="The monkey eats an apple",
        words="The monkey eats an apple".split(),
        relations="det nsubj ROOT det dobj".split(),
    )


def edges(data):
    return {
        (*pair, kind)
        for *pair, kind in zip(*data.edge_index.tolist(), data.edge_type.tolist(), strict=True)
    }


def fitted(transform=None, **arguments):
    if "encoder" not in arguments:
        arguments |= {"vectors": "learned", "settings": {"features.learned_width": 16}}
    return syngraph.Classifier(transform=transform, epochs=3, **arguments).fit(TEXTS, LABELS)


def test_a_random_tree_moves_the_words_and_keeps_the_shape():
    data = monkey()
    moved = RandomTree()(data)
    assert edges(data) == edges(monkey()) != edges(moved)
    assert moved.x.equal(data.x)
    assert moved.words == data.words
    for graph in (data, moved):
        assert sorted(Counter(graph.edge_index[0].tolist()).values()) == [1, 1, 2]
        named = {(kind, graph.relations[dependent]) for _, dependent, kind in edges(graph)}
        assert named == {(1, "det"), (2, "nsubj"), (3, "dobj")}
    assert edges(RandomTree()(monkey())) == edges(moved)


def test_over_seeds_each_word_is_the_root_equally_often():
    roots = Counter(RandomTree(seed)(monkey()).relations.index("ROOT") for seed in range(500))
    assert all(70 < roots[word] < 130 for word in range(5))


def test_a_chain_keeps_nothing_of_the_tree():
    data = monkey()
    data.edge_weight = torch.rand(4)
    chain = ChainGraph()(data)
    assert edges(chain) == {(0, 1, 0), (1, 2, 0), (2, 3, 0), (3, 4, 0)}
    assert "edge_weight" not in chain
    assert not any(chain.relations)


def test_sequence_edges_are_added_once_with_their_attributes():
    data = Data(
        edge_index=torch.tensor([[0, 0], [1, 3]]), edge_type=torch.tensor([5, 6]), num_nodes=4
    )
    data.edge_weight = torch.tensor([0.5, 0.25])
    both = AddSequenceEdges(edge_type=9)(data)
    assert edges(both) == {(0, 1, 5), (0, 3, 6), (1, 2, 9), (2, 3, 9)}
    assert both.edge_weight.tolist() == [0.5, 0.25, 1, 1]
    assert edges(AddSequenceEdges()(both)) == edges(both)


@pytest.mark.parametrize("transform", [RandomTree(), ChainGraph(), AddSequenceEdges()], ids=repr)
def test_one_word_passes_and_a_batch_is_refused(transform):
    alone = Data(edge_index=torch.zeros(2, 0).long(), edge_type=torch.zeros(0).long(), num_nodes=1)
    assert transform(alone).edge_index.shape == (2, 0)
    with pytest.raises(ValueError, match="takes one Data"):
        transform(Batch.from_data_list([monkey(), monkey()]))
    with pytest.raises(ValueError, match="edge_index"):
        transform(Data(num_nodes=2))


class Backward(ChainParser):
    """Each word hangs from the one after it."""

    def parse(self, texts):
        return [tree_of(text, [*range(1, len(text.split())), None]) for text in texts]


def test_the_network_reads_the_transformed_graph_in_training_and_in_predicting():
    """Under a chain, two parsers that agree only on the words give the same model."""

    def scores(parser, transform):
        return fitted(transform, parser=parser, workers=1).predict_proba(NEW)

    parsers = ChainParser("forward"), Backward("backward")
    np.testing.assert_allclose(*(scores(parser, ChainGraph()) for parser in parsers), atol=1e-6)
    assert np.abs(np.subtract(*(scores(parser, None) for parser in parsers))).max() > 1e-5


@pytest.mark.parametrize(
    "transform", [RandomTree(3), T.Compose([RandomTree(), AddSequenceEdges(2)])]
)
def test_a_saved_model_applies_ours_again(run, tmp_path, transform):
    model = fitted(transform)
    model.save(tmp_path / "model")
    loaded = syngraph.load(tmp_path / "model")
    np.testing.assert_array_equal(loaded.predict_proba(NEW), model.predict_proba(NEW))
    assert repr(clone(loaded).transform) == repr(transform)
    line = json.loads(run("predict", tmp_path / "model", "--text", NEW[0], "--format=jsonl").stdout)
    assert list(line["scores"].values()) == pytest.approx(model.predict_proba(NEW)[0])
    assert "RandomTree" in run("info", tmp_path / "model").stdout


def test_a_saved_model_asks_for_a_users_transform(run, tmp_path, notes):
    model = fitted(T.ToUndirected())
    model.save(tmp_path / "model")
    with pytest.raises(syngraph.InputError, match=r"ToUndirected.*transform=\.\.\."):
        syngraph.load(tmp_path / "model")
    loaded = syngraph.load(tmp_path / "model", transform=T.ToUndirected())
    np.testing.assert_array_equal(loaded.predict_proba(NEW), model.predict_proba(NEW))
    assert "another transform" not in notes.text
    syngraph.load(tmp_path / "model", transform=T.TwoHop())
    assert "another transform: ToUndirected" in notes.text
    assert "from Python" in run("predict", tmp_path / "model", "--text=a", status=2).stderr


def without_punctuation(data):
    return data.subgraph(torch.tensor([word.isalnum() for word in data.words]))


@pytest.mark.parametrize("features", [{}, {"encoder": SMALL_BERT}], ids=["vectors", "encoder"])
@pytest.mark.parametrize(
    ("transform", "positions"),
    [
        (T.AddSelfLoops(), ["great", "!"]),
        (T.TwoHop(), ["great", "!"]),
        (T.LocalDegreeProfile(), ["great", "!"]),
        (T.VirtualNode(), ["great", "!", "(added)"]),
        (without_punctuation, ["great"]),
    ],
    ids=["loops", "hops", "degrees", "virtual", "pruned"],
)
def test_transforms_may_change_edges_nodes_and_features(transform, positions, features):
    model = fitted(transform, **features)
    texts = [*NEW, "?!"]
    alone = np.concatenate([model.predict_proba([text]) for text in texts])
    np.testing.assert_allclose(model.predict_proba(texts), alone, atol=1e-5)
    assert np.isfinite([word.weight for word in model.explain(NEW[0]).words]).all()
    insides = model.inspect("great !")
    assert insides.positions == positions
    assert insides.capsule_attention.shape[1] == len(positions)


def test_new_edges_are_unknown_relations_and_the_others_keep_theirs():
    seen = []

    class Spy(nn.Module):
        def forward(self, x, edge_index, edge_type, tag):
            seen.append((edge_index, edge_type, tag))
            return x

    fitted(T.AddSelfLoops(), context=Spy()).predict([NEW[0]])
    (heads, dependents), types, tags = seen[-1]
    assert (types == 0).equal(heads == dependents)
    assert tags.min() > 0


def test_a_context_gets_the_tensors_that_a_transform_makes():
    class Weighted(nn.Module):
        def __init__(self):
            super().__init__()
            self.conv = GCNConv(-1, 8, normalize=False)

        def forward(self, x, edge_index, edge_weight, y=None):
            assert y is None
            return self.conv(x, edge_index, edge_weight)

    model = fitted(T.GCNNorm(), context=Weighted())
    assert np.isfinite(model.predict_proba(NEW)).all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"transform": RandomTree}, r"such as RandomTree\(\)"),
        ({"transform": lambda data: None}, "must give a Data"),
        ({"transform": T.SVDFeatureReduction(2)}, "SVDFeatureReduction failed.*without x"),
        ({"transform": ChainGraph(), "model": "textcnn"}, "reads no trees"),
    ],
)
def test_a_transform_that_cannot_serve_is_named(arguments, message):
    with pytest.raises(syngraph.InputError, match=message):
        fitted(**arguments)


SHORT = ["good food", "The food was really good today", "great", "Very bad !"]
COMPOSITIONS = [
    [AddSequenceEdges()],
    [ChainGraph()],
    [T.VirtualNode()],
    [AddSequenceEdges(), T.ToUndirected()],
    [T.ToUndirected(), AddSequenceEdges()],
    [T.AddSelfLoops(), RandomTree(), T.ToUndirected()],
    [T.ToUndirected(), ChainGraph()],
    [T.RemoveIsolatedNodes()],
]


@pytest.mark.parametrize("steps", COMPOSITIONS, ids=str)
def test_short_texts_keep_their_labels_and_their_words(steps):
    """With one edge, or as many as nodes, PyG mistakes them for attributes of edges."""
    transform, labels = T.Compose(steps), torch.tensor([1, 1, 0, 1])
    graphs = syngraph.GraphDataset.from_texts(SHORT, labels, vectors="learned", transform=transform)
    assert [data.y.tolist() for data in graphs] == [[1], [1], [0], [1]]
    assert all(len(data.words) == len(data.relations) == len(data.x) for data in graphs)
    assert graphs[0].words[:2] == ["good", "food"]
    assert np.isfinite(fitted(transform).predict_proba(SHORT)).all()


def test_tensors_that_no_layer_reads_are_noted(notes):
    fitted(T.AddRandomWalkPE(3, attr_name=None))
    assert "do not read" not in notes.text
    fitted(T.AddRandomWalkPE(3))
    assert "do not read the transform's 'random_walk_pe'" in notes.text


def test_a_virtual_nodes_edges_are_no_real_relation():
    model, seen = fitted(T.VirtualNode()), []
    model.module_.context.register_forward_pre_hook(lambda _, inputs: seen.append(inputs))
    model.predict(["The plot was dull"])
    [(_, edge_index, edge_type)] = seen
    assert (edge_type == 0).equal((edge_index == 4).any(0))


def test_test_graphs_take_the_transform_of_those_that_they_are_like():
    train = syngraph.GraphDataset.from_texts(SHORT, vectors="learned", transform=ChainGraph())
    [data] = syngraph.GraphDataset.from_texts(["The monkey eats"], like=train)
    assert data.edge_index.tolist() == [[0, 1], [1, 2]]
