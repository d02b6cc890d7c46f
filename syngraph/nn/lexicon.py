"""What a text's tokens say by themselves, wherever they stand."""

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding

from syngraph.nn.states import States, Tokens

# Stored models rely on both.
_MOST_WEIGHTS = 1 << 23
_GAIN = 4.0  # A token is in few batches, so at the others' rate its weights would hardly move.


class Lexicon(nn.Module):
    """A weight for each token and label, summed over a text's ``n`` tokens and divided by ``√n``.

    A frozen encoder blurs the rare words that give a label away, and this keeps them apart.
    With so many labels that the table would outgrow the rest of a model, tokens share rows.

    Shapes:
        ``Tokens`` -> ``(texts, labels)``
    """

    def __init__(self, *, vocabulary: int, labels: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(min(vocabulary, _MOST_WEIGHTS // labels), labels))

    def forward(self, tokens: Tokens) -> Tensor:
        rows = embedding(tokens.ids % len(self.weight), self.weight)
        padded = States.from_rows(rows, tokens.counts)
        return _GAIN * padded.x.sum(1) * padded.mask.sum(1, keepdim=True).clamp(min=1).rsqrt()
