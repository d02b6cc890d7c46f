import pickle

import pytest
import torch
from torch_geometric.loader import DataLoader
from torch_geometric.nn import GCN, global_max_pool

import syngraph
from syngraph.config import EncoderConfig
from syngraph.models.features.encoder import EncoderFeatures
from syngraph.models.features.encoder_download import find_encoder
from tests.support.samples import batch_of, parsed, reviews, store_prepared
from tests.support.tiny_encoders import SMALL_BERT


@pytest.mark.xdist_group("md")
def test_a_stock_pyg_model_trains_through_pygs_own_loader(prepared):
    train, test = (
        syngraph.GraphDataset(prepared, split=split, vectors="spacy:en_core_web_md")
        for split in ("train", "test")
    )
    torch.manual_seed(0)
    gcn = GCN(train.num_features, 32, num_layers=2, out_channels=train.num_classes)
    optimizer = torch.optim.Adam(gcn.parameters(), lr=0.02)

    def logits(batch):
        return global_max_pool(gcn(batch.x, batch.edge_index), batch.batch)

    for _ in range(10):
        for batch in DataLoader(train, batch_size=16, shuffle=True):
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(logits(batch), batch.y).backward()
            optimizer.step()
    [batch] = DataLoader(test, batch_size=len(test))
    assert (logits(batch).argmax(1) == batch.y).float().mean() >= 0.9


def test_an_item_is_its_tree(prepared):
    graphs = syngraph.GraphDataset(prepared, "dev", vectors="learned")[5:]
    graph, tree = graphs[0], graphs.tree(0)
    assert (tree.text, graphs.labels[graph.y.item()]) == reviews()[165]
    assert (graph.x.shape, graph.x.dtype, graph.y.shape) == ((len(tree), 300), torch.float32, (1,))
    edges = zip(*graph.edge_index.tolist(), graph.edge_type.tolist(), strict=True)
    assert [(head, word, graphs.relations[kind]) for head, word, kind in edges] == [
        (word.head, position, word.relation)
        for position, word in enumerate(tree.rows())
        if word.head is not None
    ]
    assert torch.equal(pickle.loads(pickle.dumps(graphs))[0].x, graph.x)


@pytest.mark.parametrize("room", [True, False])
def test_x_can_come_from_an_encoder(tmp_path, monkeypatch, room):
    monkeypatch.setenv("SYNGRAPH_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("SYNGRAPH_STATES_GB", "1" if room else "0")
    store_prepared(tmp_path / "data", parsed([("unrefrigerated " * 300, "a"), *reviews()[:3]]))
    graphs = syngraph.GraphDataset(tmp_path / "data", encoder=SMALL_BERT)
    assert graphs[0].num_nodes == len(graphs[0].x) == len(graphs.tree(0)) == 300
    features = EncoderFeatures(find_encoder(SMALL_BERT), EncoderConfig(), "head").eval()
    [expected] = features(batch_of(features, [graphs.tree(2)])).x
    torch.testing.assert_close(pickle.loads(pickle.dumps(graphs))[2].x, expected, atol=0.1, rtol=0)


def test_multi_label_targets_and_a_text_without_edges(tmp_path):
    store_prepared(tmp_path, parsed([("Superb", "c|a"), ("so so", "b")]))
    graph = syngraph.GraphDataset(tmp_path, vectors="learned")[0]
    assert graph.y.tolist() == [[1, 0, 1]]
    assert (graph.edge_index.shape, graph.edge_index.dtype) == ((2, 0), torch.long)


def test_test_rows_do_not_shape_the_training_split(tmp_path):
    store_prepared(tmp_path, parsed([("so so", "b"), ("fine", "c")]), test=parsed([("new", "a|c")]))
    train, test = (syngraph.GraphDataset(tmp_path, s, vectors="learned") for s in ("train", "test"))
    assert (train.labels, train[1].y.tolist()) == (["b", "c"], [1])
    assert (test.labels, test[0].y.tolist()) == (["b", "c", "a"], [[0, 1, 1]])


def test_a_missing_split_is_named(prepared):
    with pytest.raises(
        syngraph.InputError, match="no split 'holdout', only 'train', 'val', 'test'"
    ):
        syngraph.GraphDataset(prepared, "holdout")
