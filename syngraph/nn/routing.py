"""Dynamic routing between capsules, computed without ever building the votes."""

import torch
from torch import Tensor, nn
from torch.linalg import vector_norm
from torch.nn.functional import pad

from syngraph.nn.fast_routing import FastRouting
from syngraph.nn.squashing import squash


def as_voters(capsules: Tensor, mask: Tensor) -> Tensor:
    """Capsules as :class:`Routing` takes them: each ending in a 1, for the vote's bias.

    Padding is all zeros, so that it casts no vote.

    Shapes:
        ``capsules (*, capsules, width)``, ``mask (*)`` -> ``(*, capsules, width + 1)``
    """
    return pad(capsules, (0, 1), value=1.0) * mask[..., None, None]


class Routing(nn.Module):
    """Routing by agreement (Sabour et al. 2017) with shared matrices (Zhao et al. 2018).

    Input ``u_i`` votes ``W_j u_i`` for output ``j``. Each round does::

        c_ij = softmax_j(logit_ij)
        v_j = squash(scale * sum_i c_ij W_j u_i)
        logit_ij += W_j u_i . v_j

    ``W_j`` does not depend on ``i``, so it moves out of both products::

        v_j = squash(scale * W_j sum_i c_ij u_i)
        logit_ij = u_i . q_j,  where q_j accumulates W_j^T v_j

    This is exact, and its largest tensor is ``width`` times smaller than the votes.

    Args:
        gain: How much each ``W_j`` lengthens a vector at the start of training.
        leaky: Give the softmax one more logit, fixed at zero, whose share is dropped.
        amend: Scale ``c_ij`` by the length of ``u_i``.

    Shapes:
        ``u (groups, inputs, width + 1)`` from :func:`as_voters`,
        ``scale (groups, 1, 1)`` or a number -> ``(groups, outputs, width)``
    """

    def __init__(
        self,
        *,
        outputs: int,
        width: int,
        rounds: int = 3,
        gain: float = 1.0,
        leaky: bool = False,
        amend: bool = False,
        squash_constant: float = 1.0,
    ) -> None:
        super().__init__()
        self.outputs = outputs
        self.rounds = rounds
        self.leaky = leaky
        self.amend = amend
        self.squash_constant = squash_constant
        matrices = torch.randn(outputs, width, width) * gain / width**0.5
        self.weight = nn.Parameter(pad(matrices, (0, 1)))  # The last column is the bias.

    def forward(self, u: Tensor, scale: Tensor | float = 1.0) -> Tensor:
        if self.leaky or self.amend:
            return self.route(u, scale)[0]
        scales = (u.new_ones(len(u), 1, 1) * scale)[:, 0]
        v: Tensor = FastRouting.apply(u, self.weight, scales, self.rounds, self.squash_constant)  # type: ignore[no-untyped-call]
        return v

    def route(self, u: Tensor, scale: Tensor | float = 1.0) -> tuple[Tensor, Tensor]:
        """The outputs, and the last round's ``c`` as ``(groups, outputs, inputs)``, unamended."""
        summands = u * vector_norm(u[..., :-1], dim=-1, keepdim=True) if self.amend else u

        # All logits start at zero, so one sum serves every output in the first round.
        shares = self.outputs + self.leaky
        couplings = u.new_full((), 1 / shares).expand(len(u), self.outputs, u.size(1))
        pooled = summands.sum(1, keepdim=True) / shares
        v = self._activate(pooled.expand(-1, self.outputs, -1), scale)

        q = v.new_zeros(())
        for _ in range(self.rounds - 1):
            q = q + torch.einsum("gjv,jvu->gju", v, self.weight)
            couplings = self._couplings(q @ u.mT)
            v = self._activate(couplings @ summands, scale)
        return v, couplings

    def _activate(self, pooled: Tensor, scale: Tensor | float) -> Tensor:
        s = torch.einsum("gju,jvu->gjv", pooled, self.weight)
        return squash(s * scale, self.squash_constant)

    def _couplings(self, logits: Tensor) -> Tensor:
        if self.leaky:
            return pad(logits, (0, 0, 0, 1)).softmax(1)[:, :-1]
        return logits.softmax(1)
