import random

import networkx as nx
import pytest
import torch
from torch.nn.functional import silu
from torch_geometric.data import Batch, Data

from syngraph.nn import PairEncoder, SpanEncoder

GAPS = (0, 1, 2, 3, 4, 6, 9, 14, 22)


def random_tree(nodes, seed):
    draw = random.Random(seed)
    order = draw.sample(range(nodes), nodes)
    heads = {order[at]: order[draw.randrange(max(0, at - 2), at)] for at in range(1, nodes)}
    edges = torch.tensor([list(heads.values()), list(heads)], dtype=torch.long)
    x = torch.randn(nodes, 6, generator=torch.Generator().manual_seed(seed))
    return Data(x=x, edge_index=edges), heads


TREES = [random_tree(nodes, seed) for seed, nodes in enumerate((7, 1, 30))]
BATCH = Batch.from_data_list([data for data, _ in TREES])


@pytest.mark.parametrize("syntax", [True, False])
def test_each_span_follows_the_equation(syntax):
    layer = SpanEncoder(6, 5, max_width=4)
    found, is_span = layer(BATCH.x, BATCH.edge_index if syntax else None, BATCH.batch)
    for graph, (data, heads) in enumerate(TREES):
        first, last, mean, head = layer.words(data.x).chunk(4, dim=-1)
        spans = [(i, j) for i in range(len(first)) for j in range(i, min(i + 4, len(first)))]
        assert is_span[graph].nonzero().tolist() == [[i, j - i] for i, j in spans]
        for i, j in spans:
            total = first[i] + last[j] + mean[i : j + 1].mean(0) + layer.widths.weight[j - i]
            exits = [at for at in range(i, j + 1) if not i <= heads.get(at, -1) <= j]
            if syntax:
                total = total + head[exits[-1]] + layer.exits.weight[min(len(exits), 3) - 1]
            torch.testing.assert_close(found[graph, i, j - i], silu(total), atol=1e-5, rtol=1e-5)


@pytest.mark.parametrize("syntax", [True, False])
def test_each_pair_follows_the_equation(syntax):
    layer, spans = PairEncoder(6, 5), torch.randn(3, 3, 6)
    bounds = [[(0, 1), (5, 6), (1, 1)], [(0, 0)] * 3, [(28, 29), (2, 5), (6, 6)]]
    edges = BATCH.edge_index if syntax else None
    found = layer(spans, torch.tensor(bounds), BATCH.x, edges, BATCH.batch)

    def smooth_max(x, nodes):
        return torch.cat([torch.zeros(1, 5), x[list(nodes)]]).logsumexp(0)

    def bucket(gap):
        return sum(gap >= start for start in GAPS)

    for graph, (data, heads) in enumerate(TREES):
        tree = nx.Graph(heads.items())
        tree.add_nodes_from(range(data.num_nodes))
        [root] = set(tree) - set(heads)
        depths = nx.shortest_path_length(tree, root)
        head, tail, left, right = layer.spans(spans[graph]).chunk(4, dim=-1)
        in_line, in_tree = layer.words(data.x).chunk(2, dim=-1)
        for a, (a0, a1) in enumerate(bounds[graph]):
            for b, (b0, b1) in enumerate(bounds[graph]):
                between = range(min(a1, b1) + 1, max(a0, b0))
                gap = len(GAPS) + bucket(b0 - a1 - 1) - bucket(a0 - b1 - 1)
                total = head[a] + tail[b] + layer.product(left[a] * right[b])
                total += layer.between(smooth_max(in_line, between)) + layer.gaps.weight[gap]
                if syntax:
                    tops = [min(range(i, j + 1), key=depths.get) for i, j in ((a0, a1), (b0, b1))]
                    path = nx.shortest_path(tree, *tops)
                    levels = max(-4, min(4, depths[tops[0]] - depths[tops[1]]))
                    total += layer.path(smooth_max(in_tree, path))
                    total += layer.steps.weight[min(len(path) - 1, 8)]
                    total += layer.levels.weight[levels + 4]
                torch.testing.assert_close(found[graph, a, b], silu(total), atol=1e-5, rtol=1e-5)


def test_a_wrong_shape_is_named():
    layer, bounds = PairEncoder(6, 5), torch.zeros(3, 2, 2, dtype=torch.long)
    with pytest.raises(ValueError, match=r"spans must have shape \(3, spans, 6\)"):
        layer(torch.zeros(3, 2, 4), bounds, BATCH.x, batch=BATCH.batch)
    with pytest.raises(ValueError, match=r"bounds must have shape \(3, 4, 2\)"):
        layer(torch.zeros(3, 4, 6), bounds, BATCH.x, batch=BATCH.batch)
    with pytest.raises(ValueError, match="max_width must be 1 or more"):
        SpanEncoder(6, 5, max_width=0)
