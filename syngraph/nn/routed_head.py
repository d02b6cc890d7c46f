"""The capsule head of Syntax-AT-CapsNet: from word states to one capsule a label."""

from functools import partial

import torch
from torch import Tensor, nn
from torch.linalg import vector_norm

from syngraph.nn.losses import margin_loss
from syngraph.nn.routing import Routing, as_voters
from syngraph.nn.squashing import squash
from syngraph.nn.states import States
from syngraph.nn.windows import convolved, windows


class RoutedCapsuleHead(nn.Module):
    """N-gram convolution, then primary, convolutional and class capsules (Zhao et al. 2018).

    A label's score is the length of its class capsule.

    Args:
        input_length: The typical length of a word's state. Weights start so that what
            enters each squash has a length near 1: much shorter or longer, the squash
            is flat, and the model predicts the majority label for epochs.
        orphan: Add a class capsule that takes background words and is never reported.

    Shapes:
        ``States (texts, words, width)`` -> ``(texts, labels)``, each in [0, 1)
    """

    competing = False

    def __init__(
        self,
        *,
        width: int,
        labels: int,
        input_length: float,
        ngram: int,
        filters: int,
        primary_capsules: int,
        window: int,
        window_capsules: int,
        capsule_width: int,
        rounds: int,
        orphan: bool,
        leaky: bool,
        amend: bool,
        squash_constant: float,
        absent_weight: float,
    ) -> None:
        super().__init__()
        self.labels = labels
        self.window = window
        self.capsule_width = capsule_width
        self.squash_constant = squash_constant
        self.absent_weight = absent_weight

        self.convolution = _linear(ngram * width, filters, std=1 / (input_length * ngram**0.5))
        self.primary = _linear(
            filters, primary_capsules * capsule_width, std=(3 / (filters * capsule_width)) ** 0.5
        )
        with torch.no_grad():
            # After ReLU all words share a positive mean, which a long text would add up.
            self.primary.weight -= self.primary.weight.mean(1, keepdim=True)
        routing = partial(
            Routing,
            width=capsule_width,
            rounds=rounds,
            leaky=leaky,
            amend=amend,
            squash_constant=squash_constant,
        )
        # A window's capsules add up like a random walk, and the outputs share that sum.
        pooled_length = 2 / 3 * (window * primary_capsules) ** 0.5 / window_capsules
        self.window_routing = routing(outputs=window_capsules, gain=1 / pooled_length)
        # The more labels, the shorter the capsules that the loss asks for before anything is
        # learned. Starting far from there, the first updates saturate the layers below.
        self.class_routing = routing(outputs=labels + orphan, gain=(2 / labels) ** 0.5)

    def forward(self, states: States) -> Tensor:
        inputs = self._class_inputs(states)
        with torch.autocast(states.x.device.type, enabled=False):
            classes = self.class_routing(*inputs)
        lengths: Tensor = vector_norm(classes[:, : self.labels], dim=-1)
        return lengths

    def logits(self, states: States) -> Tensor:
        return self.forward(states).logit(eps=1e-7)

    def loss(self, states: States, targets: Tensor) -> Tensor:
        return margin_loss(self(states), targets, absent_weight=self.absent_weight)

    def couplings(self, states: States) -> Tensor:
        """``(texts, labels and the orphan, words)``: where each word's capsules go, on average."""
        _, couplings = self.class_routing.route(*self._class_inputs(states))
        return couplings.reshape(*couplings.shape[:2], states.mask.size(1), -1).mean(-1)

    def _class_inputs(self, states: States) -> tuple[Tensor, Tensor]:
        """All of a text's window capsules as voters, and the scale of their sum."""
        mask = states.mask
        ngrams = convolved(states.x, mask, self.convolution).relu()
        # The many small operations from here on would be slower in bf16.
        with torch.autocast(ngrams.device.type, enabled=False):
            primary = self._primary_capsules(ngrams.to(self.primary.weight.dtype))
            capsules = self._window_capsules(primary, mask)
        # The sum runs over the whole text: unscaled, a long one saturates every capsule.
        words = mask.sum(1).clamp(min=1).to(capsules.dtype)
        scale = self.labels / (8 * words.sqrt())
        return as_voters(capsules, mask).flatten(1, 2), scale[:, None, None]

    def _primary_capsules(self, ngrams: Tensor) -> Tensor:
        """-> (texts, words, primary capsules, capsule width)"""
        capsules = self.primary(ngrams).unflatten(-1, (-1, self.capsule_width))
        return squash(capsules, self.squash_constant)

    def _window_capsules(self, primary: Tensor, mask: Tensor) -> Tensor:
        """-> (texts, words, window capsules, capsule width)"""
        routed: Tensor = self.window_routing(windows(as_voters(primary, mask), self.window))
        return torch.unflatten(routed, 0, (len(mask), -1))[:, : mask.size(1)]


def _linear(inputs: int, outputs: int, *, std: float) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    nn.init.normal_(layer.weight, std=std)
    nn.init.zeros_(layer.bias)
    return layer
