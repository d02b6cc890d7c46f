"""The layers of the default model for rows with targets: a head and a tagger."""

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, gelu
from torch_geometric.data import Batch

from syngraph.config import TargetCapsuleConfig
from syngraph.models.heads import smoothed_cross_entropy
from syngraph.models.network import HiddenStates, target_means
from syngraph.models.position_features import Distances
from syngraph.nn import ClassCapsules
from syngraph.nn.windows import ngram_conv
from syngraph.tasks.target_arrays import BIO_TAGS, IGNORED

_FINDER_WIDTH, _FINDER_WINDOW = 64, 3

# How steeply each of the shortcut's attention heads starts to fall with distance.
_SHARPNESS = 0.5, 1.0, 2.0
# Adam moves all weights at one rate, so these set how fast each part of the shortcut learns.
# Stored models rely on them.
_DISTANCE_GAIN, _CONTENT_GAIN, _LINEAR_GAIN, _HIDDEN_GAIN = 4.0, 0.3, 0.2, 0.5


class TargetCapsuleHead(ClassCapsules):
    """Class capsules that prefer words near the targets, with a bias ``b`` for each distance::

        v_i = softmax(H w_i + sum of b)^T H
        logit_i = u_i . v_i + t_i . summary + c_i

    The summary is each target's mean state and, with two, the maximum over the path between
    them, or without a tree over all words.

    The logits are averaged with a :class:`Shortcut`'s. Each of the two has a loss of its own:
    under one loss, the deeper would memorise the rows and leave the other nothing to learn.
    """

    def __init__(
        self,
        config: TargetCapsuleConfig,
        sample: HiddenStates,
        labels: int,
        targets: int,
        *,
        syntax: bool,
        multi_label: bool,
    ) -> None:
        assert sample.unmarked is not None
        super().__init__(width := sample.x.size(-1), labels, config.dropout)
        self.config, self.multi_label = config, multi_label
        self.syntax, self.pools_path = syntax, targets > 1
        self.distances = Distances(targets, syntax=syntax)
        self.distance_bias = nn.Parameter(self.distances.prior())
        self.direct = nn.Linear((targets + self.pools_path) * width, labels, bias=False)
        nn.init.zeros_(self.direct.weight)
        self.shortcut = Shortcut(config, sample.unmarked.size(-1), labels, targets, syntax=syntax)

    def biased_attention(self, hidden: HiddenStates, graphs: Batch) -> Tensor:
        """``(texts, labels, words)``"""
        bias = self.distances(hidden, graphs) @ self.distance_bias
        return self._attend(hidden.x, hidden.mask, bias[..., None])

    def logits(self, hidden: HiddenStates, graphs: Batch) -> Tensor:
        capsules, shortcut = self._both_logits(hidden, graphs)
        return capsules.lerp(shortcut, self.config.shortcut_share)

    def loss(self, hidden: HiddenStates, graphs: Batch, targets: Tensor) -> Tensor:
        capsules, shortcut = (
            smoothed_cross_entropy(logits, targets, self.config.smoothing, self.multi_label)
            for logits in self._both_logits(hidden, graphs)
        )
        return capsules.lerp(shortcut, self.config.shortcut_share)

    def _both_logits(self, hidden: HiddenStates, graphs: Batch) -> tuple[Tensor, Tensor]:
        with torch.autocast(hidden.x.device.type, enabled=False):  # Too narrow to gain from bf16.
            capsules = self.dropout(self.biased_attention(hidden, graphs) @ hidden.x)
            direct = self.direct(self.dropout(self._summary(hidden, graphs)))
            return self._classify(capsules) + direct, self.shortcut(hidden, graphs)

    def _summary(self, hidden: HiddenStates, graphs: Batch) -> Tensor:
        means, path = target_means(hidden.x, graphs), hidden.mask[..., None]
        if not self.pools_path:
            return means
        if self.syntax:
            path = HiddenStates.pad(graphs.path_distance == 0, graphs.word_count).x
        largest = hidden.x.masked_fill(~path, -torch.inf).max(1).values
        return torch.cat([means, largest.where(path.any(1), 0)], dim=1)


class Shortcut(nn.Module):
    """A shallow classifier on the features ``X`` themselves, which few rows cannot overfit.

    Each of its heads attends mostly by distance to the targets and to the path between them::

        v_k = softmax(X w_k + sum of b_k)^T X
        logits = MLP([v_1, v_2, v_3, mean state of each target])
    """

    def __init__(
        self, config: TargetCapsuleConfig, width: int, labels: int, targets: int, *, syntax: bool
    ) -> None:
        super().__init__()
        self.distances = Distances(targets, syntax=syntax, path=True)
        prior = self.distances.prior(line=0.15 / targets, tree=0.3 / targets, path=0.7)
        self.distance_bias = nn.Parameter(prior.outer(torch.tensor(_SHARPNESS)) / _DISTANCE_GAIN)
        self.attention = nn.Linear(width, len(_SHARPNESS), bias=False)
        pooled, hidden = (len(_SHARPNESS) + targets) * width, config.shortcut_width
        self.gain = _HIDDEN_GAIN if hidden else _LINEAR_GAIN
        self.layers = nn.Sequential(nn.Dropout(config.dropout))
        if hidden:
            self.layers.extend([nn.Linear(pooled, hidden), nn.GELU(), nn.Dropout(config.dropout)])
        self.output = nn.Linear(hidden or pooled, labels)
        nn.init.zeros_(self.attention.weight)
        nn.init.zeros_(self.output.weight)

    def forward(self, hidden: HiddenStates, graphs: Batch) -> Tensor:
        """``(texts, labels)``"""
        x = hidden.unmarked
        assert x is not None
        bias = self.distances(hidden, graphs) @ self.distance_bias
        scores = _CONTENT_GAIN * self.attention(x) + _DISTANCE_GAIN * bias
        weights = scores.masked_fill(~hidden.mask[..., None], torch.finfo(x.dtype).min).softmax(1)
        pooled = torch.cat([(weights.mT @ x).flatten(1), target_means(x, graphs)], dim=1)
        logits: Tensor = self.output(self.layers(self.gain * pooled))
        return logits


class SpanTagger(nn.Module):
    """A BIO tagger on the features, which know nothing of a row's target.

    Args:
        weight: That of its loss, beside the head's.
    """

    def __init__(self, width: int, weight: float) -> None:
        super().__init__()
        self.weight = weight
        self.words = nn.Linear(width, _FINDER_WIDTH)
        self.window = nn.Linear(_FINDER_WINDOW * _FINDER_WIDTH, _FINDER_WIDTH)
        self.output = nn.Linear(_FINDER_WIDTH, len(BIO_TAGS))

    def forward(self, features: HiddenStates) -> Tensor:
        """``(texts, words, tags)`` of logits."""
        windows = ngram_conv(gelu(self.words(features.x)), features.mask, self.window)
        logits: Tensor = self.output(gelu(windows))
        return logits

    def loss(self, features: HiddenStates, graphs: Batch) -> Tensor:
        """``(texts,)``: the mean over each one's words."""
        tags = HiddenStates.pad(graphs.bio_tag, graphs.word_count).x
        tags = tags.masked_fill(~features.mask, IGNORED)
        losses = cross_entropy(
            self(features).float().mT, tags, ignore_index=IGNORED, reduction="none"
        )
        return self.weight * losses.sum(1) / (tags != IGNORED).sum(1).clamp(min=1)
