"""The capsules' nonlinearity."""

from torch import Tensor
from torch.linalg import vector_norm


def squash(s: Tensor, constant: float = 1.0) -> Tensor:
    """``s |s| / (constant + |s|^2)`` over the last dimension: a length below 1."""
    # Unlike the root of a sum of squares, vector_norm has a finite gradient at zero.
    length: Tensor = vector_norm(s, dim=-1, keepdim=True)
    return s * (length / (constant + length.square()))


def squash_gradient(s: Tensor, outer: Tensor, constant: float) -> Tensor:
    """The gradient at ``s``, from the ``outer`` one at ``squash(s)``."""
    length: Tensor = vector_norm(s, dim=-1, keepdim=True)
    below = constant + length.square()
    slope = (2 * constant - below) / (below.square() * length.clamp(min=1e-12))
    return (outer * (length / below)).addcmul_(s, (s * outer).sum(-1, keepdim=True) * slope)
