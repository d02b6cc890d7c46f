"""What a PyG user expects of any layer."""

import copy
import pickle
from functools import partial

import pytest
import torch
from torch import nn
from torch_geometric.nn import Sequential
from torch_geometric.utils import to_dense_batch

from syngraph.nn import (
    ClassCapsules,
    DynamicRouting,
    PairEncoder,
    RoutedCapsules,
    SelfAttention,
    SpanEncoder,
    SyntaxConv,
    TypedSyntaxConv,
)
from tests.support.equations import randomised

BATCH = torch.tensor([0, 0, 0, 0, 0, 1, 2, 2, 2])
OVER_GRAPHS = {
    "SelfAttention": partial(SelfAttention, 6),
    "ClassCapsules": partial(ClassCapsules, 6, 3),
    "DynamicRouting": partial(DynamicRouting, 6, 4, 3),
    "RoutedCapsules": partial(RoutedCapsules, 6, 3, primary_capsules=4, window_capsules=4),
}
LAYERS = OVER_GRAPHS | {
    "ClassCapsules, random": partial(ClassCapsules, 6, 3, zero_init=False),
    "SyntaxConv": partial(SyntaxConv, 6, num_layers=3),
    "TypedSyntaxConv": partial(TypedSyntaxConv, 6, 5),
    "TypedSyntaxConv, no tree": partial(TypedSyntaxConv, 6, None),
}


@pytest.fixture(params=OVER_GRAPHS)
def layer(request):
    return randomised(OVER_GRAPHS[request.param]())


@pytest.fixture
def x(layer):
    return torch.randn(len(BATCH), 6, dtype=torch.float64)


def test_a_batch_vector_and_a_padding_mask_agree(layer, x):
    padded, mask = to_dense_batch(x, BATCH)
    padded[~mask] = 100 * torch.randn_like(padded[~mask])
    found = layer(padded, mask=mask)
    by_node = isinstance(layer, SelfAttention)
    torch.testing.assert_close(found[mask] if by_node else found, layer(x, BATCH))


def test_without_a_batch_vector_or_a_mask_every_node_counts(layer, x):
    expected = layer(x, torch.zeros_like(BATCH))
    torch.testing.assert_close(layer(x), expected)
    torch.testing.assert_close(layer(x[None]).view_as(expected), expected)


def test_it_works_inside_a_pyg_sequential(layer, x):
    linear = nn.Linear(6, 6).double()
    model = Sequential("x, batch", [(linear, "x -> x"), (layer, "x, batch -> x")])
    torch.testing.assert_close(model(x, BATCH), layer(linear(x), BATCH))


@pytest.mark.parametrize(
    ("shape", "arguments", "message"),
    [
        ((9, 5), {"batch": BATCH}, r"in_channels is 6, but it has \(9, 5\)"),
        ((6,), {}, r"x must have shape \(nodes, 6\).*has \(6,\)"),
        ((9, 6), {"batch": BATCH[:4]}, r"batch must have shape \(9,\), but it has \(4,\)"),
        ((2, 4, 6), {"mask": torch.ones(4, 2)}, r"mask must have shape \(2, 4\).*\(4, 2\)"),
        ((2, 4, 6), {"batch": BATCH}, r"\(2, 4, 6\), which goes with mask="),
        ((9, 6), {"mask": BATCH > 0}, r"\(9, 6\), which goes with batch="),
        ((9, 6), {"batch": BATCH.flip(0)}, "batch must be sorted"),
    ],
    ids=range(7),
)
def test_a_wrong_shape_is_named(layer, shape, arguments, message):
    with pytest.raises(ValueError, match=message):
        layer(torch.zeros(shape, dtype=torch.float64), **arguments)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (partial(SyntaxConv, 6, direction="up"), "direction must be one of.*not 'up'"),
        (partial(SyntaxConv, 6, num_layers=0), "num_layers must be 1 or more"),
        (partial(DynamicRouting, 6, iterations=0), "iterations must be 1 or more"),
    ],
)
def test_a_wrong_argument_is_named(make, message):
    with pytest.raises(ValueError, match=message):
        make()


@pytest.mark.parametrize("name", LAYERS)
def test_reset_parameters_forgets_training_and_starts_as_a_new_layer_does(name):
    torch.manual_seed(0)
    new = LAYERS[name]()
    untouched, trained = copy.deepcopy(new), copy.deepcopy(new)
    with torch.no_grad():
        for parameter in trained.parameters():
            parameter += 10
    for each in (untouched, trained):
        torch.manual_seed(1)
        each.reset_parameters()
    torch.testing.assert_close(trained.state_dict(), untouched.state_dict(), rtol=0, atol=0)
    for (key, reset), start in zip(trained.named_parameters(), new.parameters(), strict=True):
        # Constants come back, and what is random is drawn anew at about its first size.
        assert torch.equal(reset, start) == (len(start.unique()) == 1), key
        assert start.norm() / 4 <= reset.norm() <= 4 * start.norm(), key


EDGES = torch.tensor([[0, 0, 6], [1, 2, 7]])
SPANS = torch.randn(3, 2, 6), torch.zeros(3, 2, 2, dtype=torch.long)
LAZY = LAYERS | {
    "SpanEncoder": partial(SpanEncoder, 6, 4),
    "PairEncoder": partial(PairEncoder, 6, 4),
}


def output(layer, x):
    match layer:
        case TypedSyntaxConv():
            return layer(x, EDGES, EDGES[1] % 5)
        case SyntaxConv():
            return layer(x=x, edge_index=EDGES)
        case SpanEncoder():
            return layer(x, EDGES, BATCH)[0]
        case PairEncoder():
            return layer(*SPANS, x, EDGES, BATCH)
    return layer(x, BATCH)


@pytest.mark.parametrize("name", LAZY)
def test_a_lazy_layer_becomes_the_layer_of_its_inputs_width(name):
    make, x = LAZY[name], torch.randn(len(BATCH), 6)
    unsized = make.func(-1, *make.args[1:], **make.keywords)
    lazy, loaded = copy.deepcopy(unsized), pickle.loads(pickle.dumps(unsized))
    optimizer = torch.optim.SGD(lazy.eval().parameters(), lr=1)
    torch.manual_seed(0)
    with torch.inference_mode():
        output(lazy, x)
    torch.manual_seed(0)
    sized = make().eval()
    assert (repr(lazy), unsized.in_channels) == (repr(sized), -1)
    torch.testing.assert_close(lazy.state_dict(), sized.state_dict())

    output(lazy, x).square().sum().backward()
    optimizer.step()
    assert not output(lazy, x).equal(output(sized, x))
    loaded.load_state_dict(lazy.state_dict())
    assert output(loaded.eval(), x).equal(output(lazy, x))
