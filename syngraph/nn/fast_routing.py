"""Routing with its backward pass written out.

Autograd would make the inputs' gradient four times over and add them up, and multiply in
layouts that a CPU is slow at. This adds it up in place.
"""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from syngraph.nn.squashing import squash, squash_gradient


class FastRouting(torch.autograd.Function):
    """:meth:`Routing.route` without ``leaky`` and ``amend``, and with its names.

    ``p_j`` is the pooled input ``sum_i c_ij u_i``, and ``s_j = W_j p_j`` after scaling.
    What belongs to an output has that dimension first, so that one product serves each ``W_j``.

    Shapes:
        ``u (groups, inputs, width + 1)``, ``weight (outputs, width, width + 1)``,
        ``scale (groups, 1)`` -> ``(groups, outputs, width)``
    """

    @staticmethod
    def forward(
        ctx: Any, u: Tensor, weight: Tensor, scale: Tensor, rounds: int, constant: float
    ) -> Tensor:
        outputs = len(weight)
        p = (u.sum(1) * (scale / outputs)).expand(outputs, -1, -1)
        s = p @ weight.mT
        q, kept = torch.zeros_like(p), [p, s]
        for _ in range(rounds - 1):
            v = squash(s, constant)
            q = torch.baddbmm(q, v, weight)
            c = (_by_group(q) @ u.mT).softmax(1)
            p = (c @ u).transpose(0, 1) * scale
            s = p @ weight.mT
            kept += [v, q, c, p, s]
        ctx.save_for_backward(u, weight, scale, *kept)
        ctx.constant = constant
        return squash(s, constant).transpose(0, 1)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, outer: Tensor) -> tuple[Tensor | None, ...]:
        u, weight, scale, *kept = ctx.saved_tensors
        d_weight = torch.zeros_like(weight)

        def pooled_gradient(d_v: Tensor) -> Tensor:
            s, p = kept.pop(), kept.pop()
            d_s = squash_gradient(s, d_v, ctx.constant)
            d_weight.baddbmm_(d_s.mT, p)
            return torch.bmm(d_s, weight).mul_(scale)

        d_p = pooled_gradient(outer.transpose(0, 1))
        d_q, terms = torch.zeros_like(d_p), []
        while kept:
            c, q, v = kept.pop(), kept.pop(), kept.pop()
            d_p = _by_group(d_p)
            d_logits = (d_p @ u.mT).mul_(c)
            d_logits.addcmul_(c, d_logits.sum(1, keepdim=True), value=-1)  # Through the softmax.
            terms += [(c, d_p), (d_logits, _by_group(q))]
            d_q += (d_logits @ u).transpose(0, 1)
            d_weight.baddbmm_(v.mT, d_q)
            d_p = pooled_gradient(d_q @ weight.mT)

        d_u = d_p.mean(0)[..., None].repeat(1, 1, u.size(1))
        for over_inputs, over_width in terms:
            d_u.baddbmm_(over_width.mT, over_inputs)
        return d_u.mT, d_weight, None, None, None


def _by_group(x: Tensor) -> Tensor:
    return x.transpose(0, 1).contiguous()
