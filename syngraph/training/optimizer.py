"""AdamW, and how its learning rate varies with the layer and the step."""

from collections import defaultdict
from collections.abc import Mapping

import torch
from torch import Tensor, nn

from syngraph.config import Training
from syngraph.model import Network
from syngraph.training.averaging import AveragedWeights


class Optimizer:
    """All that turns gradients into an update, for a run of ``steps`` updates."""

    def __init__(self, network: Network, settings: Training, *, steps: int) -> None:
        self.parameters = [p for p in network.parameters() if p.requires_grad]
        self.average = AveragedWeights(network, settings.averaging)
        self._settings, self._steps = settings, steps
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
        self._full_rates = [rate for rate, _ in groups]
        self._go_to(0)

    def update(self) -> None:
        if self._settings.clip:
            nn.utils.clip_grad_norm_(self.parameters, self._settings.clip)
        self.adam.step()
        self.adam.zero_grad()
        self.average.update(self._step)
        self._go_to(self._step + 1)

    def state(self) -> dict[str, Tensor]:
        by_parameter = self.adam.state_dict()["state"].items()
        return {f"{at}.{name}": value for at, own in by_parameter for name, value in own.items()}

    def restore(self, state: Mapping[str, Tensor], *, step: int) -> None:
        """To the :meth:`state` that it had after ``step`` updates."""
        by_parameter: dict[int, dict[str, Tensor]] = defaultdict(dict)
        for key, value in state.items():
            at, _, name = key.partition(".")
            by_parameter[int(at)][name] = value
        self.adam.load_state_dict(self.adam.state_dict() | {"state": by_parameter})
        self._go_to(step)

    def _go_to(self, step: int) -> None:
        self._step = step
        for group, rate in zip(self.adam.param_groups, self._full_rates, strict=True):
            group["lr"] = rate * rate_share(step, self._steps, self._settings)


def rate_share(step: int, steps: int, settings: Training) -> float:
    """The share of the learning rate at ``step``, counted from 0. No step gets none."""
    warm = round(settings.warmup * steps)
    if step < warm:
        return (step + 1) / warm
    return (steps - step) / max(1, steps - warm) if settings.schedule == "linear" else 1.0
