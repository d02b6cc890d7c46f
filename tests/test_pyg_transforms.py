"""Each of PyG's transforms gives a dataset and a classifier the same right edges, or an error."""

import warnings

import numpy as np
import pytest
import torch
from torch import nn
from torch_geometric import transforms as T
from torch_geometric.data import Batch, Data
from torch_geometric.nn import GraphSAGE, RGCNConv, to_hetero

import syngraph
from syngraph import GraphDataset, InputError, Tree
from syngraph.transforms import AddReverseEdges, AddSequenceEdges, ChainGraph, RandomTree
from syngraph.tree import Word, joined


def tree(text, heads, relations):
    text, spans = joined(words := text.split())
    rows = map(Word, words, spans, heads, relations.split(), ["X"] * len(words))
    return Tree.from_sentences(text, [rows])


MONKEY = tree("The monkey eats its apple", [1, 2, None, 4, 2], "det nsubj ROOT nmod:poss obj")
TREES = [
    MONKEY,
    tree("Oh it rained we left", [None, 2, None, 4, None], "ROOT nsubj ROOT nsubj ROOT"),
    tree("Eat up", [None, 0], "ROOT prt"),
    tree("Yes", [None], "ROOT"),
]
LABELS = ["a", "b", "a", "b"]

# With the arguments that each needs. The others of PyG's list are tried without any.
ARGUMENTS = {
    "OneHotDegree": (5,),
    "SIGN": (2,),
    "AddLaplacianEigenvectorPE": (1,),
    "AddRandomWalkPE": (2,),
    "KNNGraph": (2,),
    "RadiusGraph": (1.0,),
    "RootedEgoNets": (1,),
    "RootedRWSubgraph": (2,),
    "FeaturePropagation": (torch.zeros(1, 1, dtype=torch.bool),),
    "AddMetaPaths": ([],),
    "AddRandomMetaPaths": ([],),
    "SVDFeatureReduction": (2,),
    "RemoveTrainingClasses": ([0],),
    "NodePropertySplit": ("popularity", [0.2] * 5),
    "ToDevice": ("cpu",),
    "Pad": (8, 8),
}
NOT_TRANSFORMS = {"BaseTransform", "Compose", "ComposeFilters", "AddGPSE"}  # It needs a model.
NAMES = [x for x in (*T.general_transforms, *T.graph_transforms) if x not in NOT_TRANSFORMS]
MUST_WORK = """ToUndirected OneHotDegree TargetIndegree LocalDegreeProfile AddSelfLoops TwoHop
AddRemainingSelfLoops RemoveSelfLoops RemoveIsolatedNodes RemoveDuplicatedEdges VirtualNode Constant
LargestConnectedComponents AddRandomWalkPE ToDevice GCNNorm""".split()


def dataset(transform, trees=TREES):
    return GraphDataset.from_texts(
        trees, LABELS[: len(trees)], vectors="learned", transform=transform
    )


def named_edges(data, names=None):
    names = names or data.relation_names
    edges = zip(*data.edge_index.tolist(), data.edge_type.tolist(), strict=True)
    return [(data.words[a], data.words[b], names[kind]) for a, b, kind in edges]


class Spy(nn.Module):
    def forward(self, x, edge_index, edge_type):
        self.seen = edge_index, edge_type
        return x


def fitted(transform, **arguments):
    settings = {"features.learned_width": 8, "training.validation_share": 0}
    model = syngraph.Classifier(
        transform=transform, vectors="learned", epochs=1, settings=settings, **arguments
    )
    return model.fit(TREES, LABELS)


def assert_the_classifier_agrees(transform, graphs):
    model = fitted(transform, context=Spy())
    for given, data in zip(TREES, graphs, strict=True):
        model.predict([given])
        edge_index, edge_type = model.module_.context.module.seen
        assert edge_index.equal(data.edge_index)
        assert edge_type.equal(data.edge_type)


def assert_right(data, given, *, undirected):
    words = given.rows()
    true = {(words[x.head].text, x.text): x.relation for x in words if x.head is not None}
    if undirected:
        true |= {(b, a): relation for (a, b), relation in true.items()}
    assert all(name == true.get((a, b), "<unknown>") for a, b, name in named_edges(data))
    assert len(data.x) == len(data.words) == data.num_nodes
    assert data.y.shape == (1,)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", NAMES)
def test_edges_and_types_are_consistent_or_the_transform_is_named(name):
    transform = getattr(T, name)(*ARGUMENTS.get(name, ()))
    graphs, errors = dataset(transform), []
    for at, given in enumerate(TREES):
        try:
            # Some are meant to make something else of the graph, such as a dense matrix.
            if isinstance(data := graphs[at], Data) and data.edge_index is not None:
                assert_right(data, given, undirected=name == "ToUndirected")
        except InputError as error:
            errors.append(error)
    try:
        assert_the_classifier_agrees(transform, graphs)
    except InputError as error:
        errors.append(error)
    assert all(f"The transform {name} failed" in str(error) for error in errors)
    assert not any("AssertionError." in str(error) for error in errors)
    assert not (errors and name in MUST_WORK)


@pytest.mark.parametrize(
    "steps",
    [
        [AddReverseEdges()],
        [T.VirtualNode(), AddReverseEdges()],
        [T.AddSelfLoops(), AddReverseEdges()],
        [AddSequenceEdges(7), AddReverseEdges()],
        [ChainGraph()],
        [RandomTree()],
    ],
    ids=str,
)
def test_a_later_step_keeps_the_types_of_the_earlier_ones(steps):
    before = dataset(T.Compose(steps))
    after = dataset(transform := T.Compose([T.Compose(steps), T.AddSelfLoops()]))
    layer = RGCNConv(after.num_features, 2, after.num_relations)
    for first, second in zip(before, after, strict=True):
        edges = [x for x in named_edges(first) if x[0] != x[1]]
        assert [x for x in named_edges(second) if x[0] != x[1]] == edges
        assert len(second.relation_names) == after.num_relations > second.edge_type.max()
        assert layer(second.x, second.edge_index, second.edge_type).isfinite().all()
    assert_the_classifier_agrees(transform, after)


def test_a_model_of_an_earlier_release_repairs_types_as_it_did(tmp_path):
    transform = T.Compose([AddSequenceEdges(2), T.AddSelfLoops()])
    earlier = fitted(transform, context=Spy())
    earlier._model.info.stepwise_transform = False  # As in a manifest that lacks the key.
    earlier.save(tmp_path / "model")
    model = syngraph.load(tmp_path / "model", context=Spy(), transform=transform)
    model.predict([MONKEY])
    assert model.module_.context.module.seen[1].tolist() == [1, 3, 2, 4] + [0] * 9


def test_each_reversed_edge_has_a_type_of_its_own(tmp_path):
    graphs = dataset(AddReverseEdges(), [MONKEY])
    assert graphs.num_relations == 2 * dataset(None, [MONKEY]).num_relations
    edges = named_edges(graphs[0], graphs.relations)
    assert edges[4:] == [(b, a, f"rev_{name}") for a, b, name in edges[:4]]
    assert GraphDataset.from_texts([MONKEY], like=graphs).relations == graphs.relations

    model = fitted(AddReverseEdges())
    assert model.module_.context.num_relations == dataset(AddReverseEdges()).num_relations
    model.save(tmp_path / "model")
    scores = syngraph.load(tmp_path / "model").predict_proba(TREES)
    np.testing.assert_array_equal(scores, model.predict_proba(TREES))
    with pytest.raises(InputError, match="in a Compose"):
        dataset(lambda data: AddReverseEdges()(data))[0]
    with pytest.raises(ValueError, match="relation_names"):
        AddReverseEdges()(Data(edge_index=graphs[0].edge_index))


def test_a_context_may_be_built_for_the_number_of_relations(tmp_path, notes):
    def context(num_relations):
        return RGCNConv(8, 4, num_relations)

    model = fitted(AddReverseEdges(), context=context)
    assert model.module_.context.module.num_relations == dataset(AddReverseEdges()).num_relations
    model.save(tmp_path / "model")
    scores = syngraph.load(tmp_path / "model", context=context).predict_proba(TREES)
    np.testing.assert_array_equal(scores, model.predict_proba(TREES))
    assert "has num_relations" not in notes.text
    with pytest.raises(InputError, match="RGCNConv failed"):
        fitted(None, context=RGCNConv(8, 4, 2))
    assert "has num_relations=2, but edge_type takes 6 values" in notes.text
    with pytest.raises(InputError, match="must return a torch module"):
        fitted(None, context=lambda _: None)


def test_the_names_of_relations_are_no_attribute_of_as_many_nodes():
    data = dataset(None, [MONKEY])[0].clone()
    assert len(data.relation_names) == data.num_nodes
    assert named_edges(data.subgraph(torch.tensor([3, 4]))) == [("apple", "its", "nmod:poss")]


def test_to_networkx_names_an_edge_by_its_type():
    [data] = dataset(T.Compose([AddSequenceEdges(5), AddReverseEdges()]), [MONKEY])
    for each in (data, Batch.from_data_list([data, data])[1]):
        edges = syngraph.to_networkx(each).edges
        names = [edges[pair]["relation"] for pair in [(1, 0), (0, 1), (2, 3), (4, 2)]]
        assert names == ["det", "next", "next", "rev_obj"]
    [data] = dataset(AddSequenceEdges(), [MONKEY])
    assert syngraph.to_networkx(data).edges[0, 1]["relation"] == "<unknown>"


def test_relations_name_the_types_of_a_heterogeneous_graph():
    odd = tree("a b c d e", [None, 0, 0, 0, 0], "ROOT a:b a_b _ 1")
    graphs = dataset(AddReverseEdges(), [MONKEY, odd])
    names = graphs.edge_types
    assert len(set(names)) == graphs.num_relations
    layers = GraphSAGE(-1, 2, num_layers=1)
    with warnings.catch_warnings(action="error", category=UserWarning):
        data = graphs[0].to_heterogeneous(node_type_names=["word"], edge_type_names=names)
        out = to_hetero(layers, data.metadata())(data.x_dict, data.edge_index_dict)
    assert data["nmod_poss"].edge_index.tolist() == [[4], [3]]
    assert out["word"].shape == (5, 2)
