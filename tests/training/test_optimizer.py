import math

import pytest
import torch

from syngraph.presets import PRESETS, find_config
from syngraph.training.fit import build_model
from syngraph.training.optimizer import Optimizer
from tests.support.samples import QUICK, parsed, plan_for, reviews
from tests.support.tiny_encoders import SMALL_BERT


def test_learning_rates_warm_up_decay_and_fall_by_layer():
    config = find_config("bert-capsule-mr").changed({"features.encoder": SMALL_BERT})
    network = build_model(plan_for(config, train=parsed(reviews()))).network
    optimizer = Optimizer(network, config.training, steps=20)
    groups = {p: group for group in optimizer.adam.param_groups for p in group["params"]}
    head, bert = network.head.probability, network.features.transformer.model
    assert (groups[head.weight]["weight_decay"], groups[head.bias]["weight_decay"]) == (0.01, 0)

    watched = [
        head.weight,
        *(next(part.parameters()) for part in (*bert.encoder.layer[::-1], bert.embeddings)),
    ]
    for share in [0.5, 1, *(left / 18 for left in range(18, 0, -1))]:
        expected = [5e-5 * share * decay for decay in (1, 1, 0.95, 0.95**2)]
        assert [groups[p]["lr"] for p in watched] == pytest.approx(expected)
        head.weight.grad = torch.full_like(head.weight, 9.0)
        optimizer.step(torch.zeros(()))
    # Adam's mean of the gradients shows that each was clipped to a length of 1.
    assert optimizer.adam.state[head.weight]["exp_avg"].norm() == pytest.approx(1 - 0.9**20, 1e-4)


def test_attention_alone_learns_at_its_own_rate():
    changes = {"features.vectors": "learned", "context.attention_rate_factor": 0.25}
    config = PRESETS["syntax-at-capsnet"].changed(changes | {"training.warmup": 0})
    network = build_model(plan_for(config, train=parsed(reviews()[:9]))).network
    groups = Optimizer(network, config.training, steps=9).adam.param_groups
    rates = {
        p: group["lr"] / config.training.learning_rate for group in groups for p in group["params"]
    }
    for name, parameter in network.named_parameters():
        assert rates[parameter] == (0.25 if name.startswith("context.attention.") else 1), name


def after(values, span):
    """A weight that has taken each of ``values``, and the optimizer that saw it do so."""
    changes = {"features.vectors": "learned", "training.averaging": span}
    config = PRESETS["syntax-cnn"].changed(QUICK | changes)
    network = build_model(plan_for(config, train=parsed(reviews()[:9]))).network
    network.head.output.weight.requires_grad_(False)
    weight, optimizer = network.head.output.bias, Optimizer(network, config.training, steps=99)
    for value in values:
        torch.nn.init.constant_(weight, value)
        optimizer.step(torch.zeros(()))  # Without gradients, only the average moves.
    return weight, optimizer


def test_in_the_average_each_update_counts_as_a_polynomial_of_its_number():
    values = torch.randn(40, generator=torch.Generator().manual_seed(0)).tolist()
    shares = [math.comb(step + 3, 3) for step in range(len(values))]
    expected = sum(map(math.prod, zip(shares, values, strict=True))) / sum(shares)
    averages = after(values, span=0.25)[1].averages()
    assert averages["head.output.bias"].tolist() == pytest.approx([expected] * 2, abs=1e-6)
    assert "head.output.weight" not in averages


@pytest.mark.parametrize(("span", "mean"), [(0.5, 3), (0, 4)])
def test_the_average_stands_in_for_the_weights_and_gives_them_back(span, mean):
    weight, optimizer = after([1, 4], span)
    with pytest.raises(KeyboardInterrupt), optimizer.averaged():  # noqa: PT012
        assert weight.tolist() == pytest.approx([mean] * 2)
        raise KeyboardInterrupt
    assert weight.tolist() == [4, 4]
