import pytest
import torch

from syngraph.nn.attention import SelfAttention
from tests.support import equations


@pytest.mark.parametrize("width", [8, 7])
def test_equals_the_formula_and_ignores_padding(width):
    torch.manual_seed(0)
    layer = SelfAttention(width=width, heads=2).double()
    x = torch.randn(2, 5, width, dtype=torch.float64)
    attended = layer(x, torch.arange(5) < torch.tensor([[5], [3]]))
    torch.testing.assert_close(attended[0], equations.attention(layer, x[0]))
    torch.testing.assert_close(attended[1, :3], equations.attention(layer, x[1, :3]))


def test_the_weights_on_request_are_those_that_it_uses():
    torch.manual_seed(0)
    layer = SelfAttention(width=8, heads=2).double()
    x, mask = torch.randn(1, 5, 8, dtype=torch.float64), torch.arange(5)[None] < 3
    values = (x @ layer.query_key_value.weight.chunk(3)[2].T).chunk(2, dim=-1)
    heads = [weights @ v for weights, v in zip(layer.weights(x, mask)[0], values, strict=True)]
    torch.testing.assert_close(layer(x, mask), x + layer.output(torch.cat(heads, dim=-1)))
