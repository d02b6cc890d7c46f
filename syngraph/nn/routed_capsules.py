"""From word vectors to one capsule for each class, by dynamic routing."""

from functools import partial

import torch
from torch import Tensor, nn
from torch.linalg import vector_norm

from syngraph.nn.checks import check_sizes
from syngraph.nn.lazy import lazy
from syngraph.nn.padding import to_padded
from syngraph.nn.routing import DynamicRouting, homogeneous, squash
from syngraph.nn.windows import ngram_conv, windows


@lazy("convolution.weight")
class RoutedCapsules(nn.Module):
    """Capsule-A (Zhao et al. 2018), the head of Syntax-AT-CapsNet, at the paper's sizes::

        g_t = relu(W [x_{t-1}; x_t; x_{t+1}] + b)     n-gram convolution
        p_t = squash(W' g_t + b')                     primary capsules
        u_t = route(p_{t-1}, p_t, p_{t+1})            window capsules
        v = route(u_1, ..., u_n)                      class capsules

    It gives each class capsule's length, for :func:`margin_loss`.

    Args:
        input_norm: The typical length of a row of ``x``: 3 for ``GraphDataset``'s word vectors,
            and the root of the width for an encoder's states. The weights are initialized
            so that each squash receives vectors of length near 1. Otherwise training starts slowly.
        stride: Take the n-gram at every so many nodes. Zhao's code has 2, which halves the routing.
        orphan: Add an extra class capsule for background words. It is not in the output.
        iterations, leaky, amend, squash_constant: As for :class:`DynamicRouting`.

    Shapes:
        ``x (nodes, in_channels)``, ``batch (nodes,)`` -> ``(graphs, num_classes)``, in [0, 1)

    Example:
        lengths = RoutedCapsules(in_channels=300, num_classes=2)(data.x, data.batch)
        margin_loss(lengths, data.y).backward()
    """

    def __init__(
        self,
        in_channels: int,
        num_classes: int,
        *,
        input_norm: float = 3.0,
        ngram: int = 3,
        stride: int = 1,
        filters: int = 32,
        primary_capsules: int = 32,
        window: int = 3,
        window_capsules: int = 16,
        capsule_channels: int = 16,
        orphan: bool = False,
        iterations: int = 3,
        leaky: bool = False,
        amend: bool = False,
        squash_constant: float = 1.0,
    ) -> None:
        super().__init__()
        check_sizes(in_channels=in_channels, num_classes=num_classes, stride=stride)
        self.in_channels = in_channels
        self.num_classes = num_classes
        self.stride = stride
        self.window = window
        self.capsule_channels = capsule_channels
        self.squash_constant = squash_constant
        self._stds = 1 / (input_norm * ngram**0.5), (3 / (filters * capsule_channels)) ** 0.5

        self.convolution = nn.Linear(ngram * in_channels, filters)
        self.primary = nn.Linear(filters, primary_capsules * capsule_channels)
        routing = partial(
            DynamicRouting,
            capsule_channels,
            capsule_channels,
            iterations=iterations,
            leaky=leaky,
            amend=amend,
            squash_constant=squash_constant,
        )
        # A window's capsules add up like a random walk, and the outputs share that sum.
        pooled_norm = 2 / 3 * (window * primary_capsules) ** 0.5 / window_capsules
        self.window_routing = routing(window_capsules, gain=1 / pooled_norm)
        # The more classes, the shorter the capsules that the loss asks for before anything is
        # learned. Starting far from there, the first updates saturate the layers below.
        self.class_routing = routing(num_classes + orphan, gain=(2 / num_classes) ** 0.5)
        self.reset_parameters()

    @torch.no_grad()
    def reset_parameters(self) -> None:
        for layer, std in zip((self.convolution, self.primary), self._stds, strict=True):
            nn.init.normal_(layer.weight, std=std)
            nn.init.zeros_(layer.bias)
        # After ReLU all words share a positive mean, which a long text would add up.
        self.primary.weight -= self.primary.weight.mean(1, keepdim=True)
        self.window_routing.reset_parameters()
        self.class_routing.reset_parameters()

    def forward(self, x: Tensor, batch: Tensor | None = None, mask: Tensor | None = None) -> Tensor:
        inputs = self._class_inputs(*to_padded(x, batch, mask, self.in_channels))
        with torch.autocast(x.device.type, enabled=False):
            classes = self.class_routing._route(*inputs)
        lengths: Tensor = vector_norm(classes[:, : self.num_classes], dim=-1)
        return lengths

    def couplings(
        self, x: Tensor, batch: Tensor | None = None, mask: Tensor | None = None
    ) -> Tensor:
        """``(graphs, classes and any orphan, nodes)``, padded: where each node's capsules go."""
        x, mask = to_padded(x, batch, mask, self.in_channels)
        _, couplings = self.class_routing._route_with_couplings(*self._class_inputs(x, mask))
        by_ngram: Tensor = couplings.unflatten(2, (-1, len(self.window_routing.weight))).mean(-1)
        return by_ngram.repeat_interleave(self.stride, 2)[..., : mask.size(1)]

    def _class_inputs(self, x: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """All of a text's window capsules, and the scale of their sum."""
        ngrams = ngram_conv(x, mask, self.convolution)[:, :: self.stride].relu()
        mask = mask[:, :: self.stride]
        # The many small operations from here on would be slower in bf16.
        with torch.autocast(x.device.type, enabled=False):
            primary = self.primary(ngrams.to(self.primary.weight.dtype))
            primary = squash(
                primary.unflatten(-1, (-1, self.capsule_channels)), self.squash_constant
            )
            capsules = self._window_capsules(homogeneous(primary, mask[..., None]))
        # The sum runs over the whole text: unscaled, a long one saturates every capsule.
        positions = mask.sum(1).clamp(min=1).to(capsules.dtype)
        scale = self.num_classes / (8 * positions.sqrt())
        return homogeneous(capsules, mask[..., None]).flatten(1, 2), scale[:, None, None]

    def _window_capsules(self, primary: Tensor) -> Tensor:
        """``(graphs, nodes, capsules, channels)``, both in and out."""
        routed = self.window_routing._route(windows(primary, self.window))
        return routed.reshape(primary.size(0), -1, *routed.shape[1:])[:, : primary.size(1)]
