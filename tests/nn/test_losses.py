import pytest
import torch

from syngraph.nn.losses import margin_loss


def test_margin_loss_worked_by_hand():
    lengths = torch.tensor([[0.6, 0.5, 0.05], [0.95, 0.1, 0.0]])
    targets = torch.tensor([[1.0, 0.0, 0.0], [1.0, 0.0, 0.0]])
    loss = margin_loss(lengths, targets, absent_weight=0.25)
    assert loss.tolist() == pytest.approx([0.3**2 + 0.25 * 0.4**2, 0])
