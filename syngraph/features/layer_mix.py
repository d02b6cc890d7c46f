"""One state for a piece, from several of an encoder's layers."""

from collections.abc import Sequence
from typing import Literal

from torch import Tensor
from torch.nn.functional import layer_norm


def mixed_layers(states: Sequence[Tensor], layers: int | Literal["half"]) -> Tensor:
    """The mean of the top ``layers`` of ``states``, which has each layer's from the bottom up.

    The last layer is fitted to the encoder's own task, and those below keep more of the words.
    They differ widely in scale, so each is normalised first. A single one stays as it is.
    """
    count = -(-len(states) // 2) if layers == "half" else layers
    # A few encoders shorten the text, or change their width, on the way up.
    top = [each for each in states[-count:] if each.shape == states[-1].shape]
    if len(top) == 1:
        return top[0]
    first, *rest = (layer_norm(each.float(), each.shape[-1:]) for each in top)
    return sum(rest, first) / len(top)
