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
