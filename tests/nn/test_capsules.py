import pytest
import torch

from syngraph.nn import ClassCapsules, RoutedCapsules
from tests.support import equations
from tests.support.equations import assert_same_with_gradients, randomised

SIZES = [5, 1, 3]
BATCH = torch.arange(3).repeat_interleave(torch.tensor(SIZES))
NARROW = {"filters": 5, "primary_capsules": 2, "window_capsules": 2, "capsule_channels": 4}


def nodes():
    return torch.randn(len(BATCH), 6, dtype=torch.float64, requires_grad=True)


def test_class_capsules_equal_the_formula():
    layer, x = randomised(ClassCapsules(6, 4)), nodes()
    plain = torch.stack([equations.class_capsules(layer, h)[1] for h in x.split(SIZES)])
    assert_same_with_gradients(layer(x, BATCH), plain, [x, *layer.parameters()])
    for h, weights in zip(x.split(SIZES), layer.attention_weights(x, BATCH), strict=True):
        capsules, _ = equations.class_capsules(layer, h)
        torch.testing.assert_close(weights[:, : len(h)] @ h, torch.stack(capsules))
        assert not weights[:, len(h) :].any()


def test_class_capsules_start_at_chance():
    probabilities = ClassCapsules(6, 4)(nodes().float(), BATCH).sigmoid()
    torch.testing.assert_close(probabilities, torch.full((3, 4), 0.25))


@pytest.mark.parametrize(("orphan", "stride"), [(False, 1), (True, 1), (False, 2)])
def test_routed_capsules_equal_the_formulas(orphan, stride):
    layer, x = randomised(RoutedCapsules(6, 3, orphan=orphan, stride=stride, **NARROW)), nodes()
    sizes = {"classes": 3, "channels": 4, "stride": stride}
    plain = [equations.routed_capsules(layer, h, **sizes) for h in x.split(SIZES)]
    assert_same_with_gradients(layer(x, BATCH), torch.stack(plain), [x, *layer.parameters()])


def test_the_nodes_of_one_stride_share_their_couplings():
    couplings = randomised(RoutedCapsules(6, 3, stride=2, **NARROW)).couplings(nodes(), BATCH)
    assert couplings.shape == (3, 3, 5)
    assert torch.equal(couplings[..., [0, 2]], couplings[..., [1, 3]])
    assert not torch.equal(couplings[0, :, 1], couplings[0, :, 2])
