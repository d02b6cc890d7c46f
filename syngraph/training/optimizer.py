"""AdamW, its learning rates by layer and by step, and a running mean of the weights."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import torch
from torch import Tensor, nn
from torch.optim.lr_scheduler import LambdaLR
from torch.optim.swa_utils import AveragedModel

from syngraph.config import TrainingConfig
from syngraph.models.network import BaseNetwork

# There, the fused step of torch 2.11 and 2.12 ignores found_inf (pytorch/pytorch#186360).
_DEVICES_WITHOUT_FOUND_INF = {"mps"}


class Optimizer:
    """All that turns gradients into an update, for a run of ``steps`` updates."""

    def __init__(self, network: BaseNetwork, settings: TrainingConfig, *, steps: int) -> None:
        self._named = {name: p for name, p in network.named_parameters() if p.requires_grad}
        self.parameters = list(self._named.values())
        # A user's batch normalisation learns in the forward pass, before a step can be judged.
        norms = (m for m in network.modules() if getattr(m, "track_running_stats", False))
        self.statistics = [buffer for norm in norms for buffer in norm.buffers()]
        self._settings, self._steps = settings, steps
        factors = network.lr_factors()
        groups: dict[tuple[float, float], list[nn.Parameter]] = defaultdict(list)
        for parameter in self.parameters:
            decay = settings.weight_decay if parameter.dim() > 1 else 0.0  # Not biases or norms.
            groups[settings.learning_rate * factors.get(parameter, 1.0), decay].append(parameter)
        self.adam = torch.optim.AdamW(
            [{"params": x, "lr": lr, "weight_decay": decay} for (lr, decay), x in groups.items()],
            fused=True,
        )
        self.schedule = LambdaLR(self.adam, self._lr_share)
        # Only what is trained: a frozen encoder or table needs no copy.
        self._trained = nn.ParameterList(self.parameters)
        self._average = (
            AveragedModel(self._trained, multi_avg_fn=self._update_means)
            if settings.averaging
            else None
        )

    def step(self, loss: Tensor) -> Tensor:
        """Update, unless ``loss`` or a gradient is not finite. Gives whether it did.

        Except on MPS, the device decides, so nothing waits for it. The schedule and the mean go on
        either way.
        """
        norm = nn.utils.get_total_norm([p.grad for p in self.parameters if p.grad is not None])
        is_finite = (loss + norm).isfinite()
        if self._settings.clip:
            nn.utils.clip_grads_with_norm_(self.parameters, self._settings.clip, norm)
        if loss.device.type in _DEVICES_WITHOUT_FOUND_INF and not is_finite:
            self.adam.zero_grad()  # A step leaves alone what has no gradient.
        self.adam.found_inf = (~is_finite).float()  # type: ignore[attr-defined]
        self.adam.step()
        self.adam.zero_grad()
        self.schedule.step()
        if self._average is not None:
            self._average.update_parameters(self._trained)
        return is_finite

    def averages(self) -> dict[str, Tensor]:
        """The running mean of each weight, if one is kept."""
        means = self._average.module.parameters() if self._average else ()
        return {name: mean.data for name, mean in zip(self._named, means, strict=False)}

    @contextmanager
    def averaged(self) -> Iterator[None]:
        """The network has the means for its weights, and then its own again."""
        weights = {name: p.data for name, p in self._named.items()}
        try:
            for name, mean in self.averages().items():
                self._named[name].data = mean
            yield
        finally:
            for name, weight in weights.items():
                self._named[name].data = weight

    def state(self) -> dict[str, Tensor]:
        states = self.adam.state_dict()["state"].items()
        return {f"{at}.{name}": value for at, state in states for name, value in state.items()}

    def restore(
        self, state: Mapping[str, Tensor], averages: Mapping[str, Tensor], step: int
    ) -> None:
        """To the :meth:`state` and the :meth:`averages` that it had after ``step`` updates."""
        by_parameter: dict[int, dict[str, Tensor]] = defaultdict(dict)
        for key, value in state.items():
            at, _, name = key.partition(".")
            by_parameter[int(at)][name] = value
        self.adam.load_state_dict(self.adam.state_dict() | {"state": by_parameter})
        self.schedule = LambdaLR(self.adam, self._lr_share, last_epoch=step - 1)
        for name, mean in self.averages().items():
            mean.copy_(averages[name])
        if self._average is not None:
            self._average.n_averaged.fill_(step)

    def _lr_share(self, step: int) -> float:
        """``step`` counts from 0, and none gets a rate of zero."""
        warm = round(self._settings.warmup * self._steps)
        if step < warm:
            return (step + 1) / warm
        linear = self._settings.schedule == "linear"
        return (self._steps - step) / max(1, self._steps - warm) if linear else 1.0

    def _update_means(
        self, means: Sequence[Tensor], weights: Sequence[Tensor], step: Tensor | int
    ) -> None:
        """Polynomial-decay averaging (Shamir and Zhang 2013).

        It looks back over about ``averaging`` of the updates so far, however long the run.
        """
        share = 1 / (1 + self._settings.averaging * step)
        for mean, weight in zip(means, weights, strict=True):
            mean.lerp_(weight, share)
