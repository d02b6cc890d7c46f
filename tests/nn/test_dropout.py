import pytest
import torch

from syngraph.nn.dropout import QuickDropout


def test_quick_dropout_drops_its_share_and_keeps_the_mean():
    torch.manual_seed(0)
    dropped = QuickDropout(0.2)(torch.ones(20_001, 4))
    assert dropped.unique().tolist() == [0, 1.25]
    assert dropped.mean(0).tolist() == pytest.approx([1] * 4, abs=0.02)
    assert QuickDropout(0.2)(torch.ones(3)).shape == (3,)
