"""AdamW, and how its learning rate varies with the layer and the step."""

from collections import defaultdict

import torch
from torch import nn

from syngraph.config import Training
from syngraph.model import Network


class Optimizer:
    """All that turns gradients into an update, for a run of ``steps`` updates."""

    def __init__(self, network: Network, settings: Training, *, steps: int) -> None:
        self.parameters = [p for p in network.parameters() if p.requires_grad]
        self.clip = settings.clip
        factors = network.features.rate_factors()
        groups: dict[tuple[float, float], list[nn.Parameter]] = defaultdict(list)
        for parameter in self.parameters:
            decay = settings.weight_decay if parameter.dim() > 1 else 0.0  # Not biases or norms.
            groups[settings.learning_rate * factors.get(parameter, 1.0), decay].append(parameter)
        self.adam = torch.optim.AdamW(
            [
                {"params": group, "lr": rate, "weight_decay": decay}
                for (rate, decay), group in groups.items()
            ],
            fused=True,
        )
        self.schedule = torch.optim.lr_scheduler.LambdaLR(
            self.adam, lambda step: rate_share(step, steps, settings)
        )

    def update(self) -> None:
        if self.clip:
            nn.utils.clip_grad_norm_(self.parameters, self.clip)
        self.adam.step()
        self.adam.zero_grad()
        self.schedule.step()


def rate_share(step: int, steps: int, settings: Training) -> float:
    """The share of the learning rate at ``step``, counted from 0. No step gets none."""
    warm = round(settings.warmup * steps)
    if step < warm:
        return (step + 1) / warm
    return (steps - step) / max(1, steps - warm) if settings.schedule == "linear" else 1.0
