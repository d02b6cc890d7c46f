"""How a model is told where its targets are: each word's distances to them."""

from dataclasses import replace

import torch
from torch import Tensor, nn
from torch_geometric.data import Batch

from syngraph.config import TargetSyntaxConfig
from syngraph.models.network import HiddenStates, target_means
from syngraph.nn.dropout import QuickDropout

# The least and the most of each distance that are told apart. Stored models rely on them.
_RANGES = {"line_distance": (-16, 16), "tree_distance": (0, 12), "path_distance": (0, 3)}
EMBEDDING_SCALE = 0.3


class Distances(nn.Module):
    """Each word's distances to the targets, as one-hot vectors side by side.

    A product with them sums their embeddings, and on a CPU trains faster than a look-up.

    Args:
        path: Whether to add the distance from the path between two targets.
    """

    zeros: Tensor

    def __init__(self, targets: int, *, syntax: bool, path: bool = False) -> None:
        super().__init__()
        counts = targets, targets * syntax, (targets - 1) * syntax * path
        self.columns = {name: count for name, count in zip(_RANGES, counts, strict=True) if count}
        self._values: list[tuple[str, int]] = []
        for name, count in self.columns.items():
            least, most = _RANGES[name]
            self._values += [(name, distance) for distance in range(least, most + 1)] * count
        self.size = len(self._values)
        zeros = [at for at, (_, distance) in enumerate(self._values) if distance == 0]
        self.register_buffer("zeros", torch.tensor(zeros), persistent=False)

    def prior(self, line: float = 0.1, tree: float = 0.5, path: float = 0.0) -> Tensor:
        """``(size,)``: logarithms of weights that fall by so much with each step."""
        slopes = dict(zip(_RANGES, (line, tree, path), strict=True))
        return torch.tensor([-slopes[name] * abs(distance) for name, distance in self._values])

    def forward(self, hidden: HiddenStates, graphs: Batch) -> Tensor:
        """``(texts, words, size)``"""
        values = torch.cat([graphs[x].clamp(*_RANGES[x]) for x in self.columns], dim=1)
        ids = HiddenStates.pad(self.zeros + values, graphs.word_count).x
        return hidden.x.new_zeros(*hidden.mask.shape, self.size).scatter_(2, ids, 1.0)


class TargetPositions(nn.Module):
    """Tells the context where the targets are, since the features do not know. For a word ``w``::

        W x_w + U [mean state of each target] + sum of the embeddings of its distances

    In training, word dropout takes the whole of some ``x_w`` away.
    """

    def __init__(self, config: TargetSyntaxConfig, width: int, targets: int) -> None:
        super().__init__()
        self.distances = Distances(targets, syntax=config.syntax, path=True)
        self.words = nn.Linear(width, config.width, bias=False)
        self.targets = nn.Linear(targets * width, config.width)
        embedding = torch.randn(self.distances.size, config.width)
        self.embedding = nn.Parameter(EMBEDDING_SCALE * embedding)
        self.word_dropout = nn.Dropout(config.word_dropout)
        self.dropout = QuickDropout(config.input_dropout)

    def forward(self, hidden: HiddenStates, graphs: Batch) -> HiddenStates:
        unmarked = hidden.x * self.word_dropout(torch.ones_like(hidden.x[..., :1]))
        x = self.dropout(unmarked)
        about = self.targets(target_means(x, graphs))[:, None]
        marks = about + self.distances(hidden, graphs) @ self.embedding
        return replace(hidden, unmarked=unmarked).with_x((self.words(x) + marks).to(x.dtype))


class ProximityWeights(nn.Module):
    """Position features for a context that was made for whole texts, and expects features of length
    ``norm``. They keep their width: ``W`` is a learned weight that falls with distance.
    """

    def __init__(self, width: int, targets: int, *, syntax: bool, norm: float) -> None:
        super().__init__()
        self.distances = Distances(targets, syntax=syntax)
        self.log_weight = nn.Parameter(self.distances.prior() / targets)
        self.targets = nn.Linear(targets * width, width, bias=False)
        nn.init.zeros_(self.targets.weight)  # The same for all words, it would saturate routing.
        scale = EMBEDDING_SCALE * norm / (width * len(self.distances.zeros)) ** 0.5
        self.embedding = nn.Parameter(scale * torch.randn(self.distances.size, width))

    def forward(self, hidden: HiddenStates, graphs: Batch) -> HiddenStates:
        x, distances = hidden.x, self.distances(hidden, graphs)
        weights = (distances @ self.log_weight).exp()[..., None]
        marks = self.targets(target_means(x, graphs))[:, None] + distances @ self.embedding
        return replace(hidden, unmarked=x).with_x(weights * x + marks)
