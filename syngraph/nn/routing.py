"""Dynamic routing between capsules, computed without ever building the votes."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable
from torch.linalg import vector_norm
from torch.nn.functional import pad

from syngraph.nn.checks import check_sizes
from syngraph.nn.lazy import lazy
from syngraph.nn.padding import to_padded


def squash(x: Tensor, constant: float = 1.0) -> Tensor:
    """The capsules' nonlinearity (Sabour et al. 2017), over the last dimension::

        x |x| / (constant + |x|^2)

    It keeps the direction, and gives a length below 1.
    """
    # Unlike the root of a sum of squares, vector_norm has a finite gradient at zero.
    length: Tensor = vector_norm(x, dim=-1, keepdim=True)
    return x * (length / (constant + length.square()))


def homogeneous(capsules: Tensor, mask: Tensor) -> Tensor:
    """Each capsule with a 1 appended for its vote's bias. Padding is zeros, and casts no vote."""
    return pad(capsules, (0, 1), value=1.0) * mask[..., None]


@lazy("weight", bias_columns=1)
class DynamicRouting(nn.Module):
    """Routing by agreement (Sabour et al. 2017) with shared matrices (Zhao et al. 2018).

    Each node ``u_i`` of a graph is an input capsule, and votes ``W_j u_i + b_j`` for each of
    ``num_capsules`` outputs. An iteration does::

        c_ij = softmax_j(logit_ij)
        v_j = squash(sum_i c_ij vote_ij)
        logit_ij += vote_ij . v_j

    ``W_j`` does not depend on ``i``, so it moves out of both products and the votes are never
    built. Without ``leaky`` and ``amend`` there is no second derivative.

    Args:
        leaky: Give the softmax one more logit, fixed at zero, whose share is dropped.
        amend: Scale ``c_ij`` by the length of ``u_i``.
        gain: How much each ``W_j`` lengthens a vector at the start of training.

    Shapes:
        ``x (nodes, in_channels)``, ``batch (nodes,)`` -> ``(graphs, num_capsules, out_channels)``

    Example:
        capsules = DynamicRouting(in_channels=300)(squash(data.x), data.batch)
    """

    def __init__(
        self,
        in_channels: int,
        out_channels: int = 16,
        num_capsules: int = 16,
        *,
        iterations: int = 3,
        leaky: bool = False,
        amend: bool = False,
        squash_constant: float = 1.0,
        gain: float = 1.0,
    ) -> None:
        super().__init__()
        check_sizes(in_channels=in_channels, iterations=iterations)
        self.in_channels = in_channels
        self.iterations = iterations
        self.leaky = leaky
        self.amend = amend
        self.squash_constant = squash_constant
        self.gain = gain
        # The last column is the bias.
        self.weight = nn.Parameter(torch.empty(num_capsules, out_channels, in_channels + 1))
        self.reset_parameters()

    @torch.no_grad()
    def reset_parameters(self) -> None:
        matrices = torch.randn(self.weight[..., :-1].shape) * self.gain / self.in_channels**0.5
        self.weight.copy_(pad(matrices, (0, 1)))

    def forward(self, x: Tensor, batch: Tensor | None = None, mask: Tensor | None = None) -> Tensor:
        return self._route(homogeneous(*to_padded(x, batch, mask, self.in_channels)))

    def _route(self, u: Tensor, scale: Tensor | float = 1.0) -> Tensor:
        """From :func:`homogeneous` inputs. ``scale (groups, 1, 1)`` multiplies each sum."""
        if self.leaky or self.amend or torch.onnx.is_in_onnx_export():
            return self._route_with_couplings(u, scale)[0]
        scales = (u.new_ones(len(u), 1, 1) * scale)[:, 0]
        arguments = u, self.weight, scales, self.iterations, self.squash_constant
        v: Tensor = _FastRouting.apply(*arguments)  # type: ignore[no-untyped-call]
        return v

    def _route_with_couplings(self, u: Tensor, scale: Tensor | float) -> tuple[Tensor, Tensor]:
        """The outputs, and the last ``c`` as ``(groups, outputs, inputs)``, unamended::

        v_j = squash(scale * W_j sum_i c_ij u_i)
        logit_ij = u_i . q_j,  where q_j accumulates W_j^T v_j
        """
        summands = u * vector_norm(u[..., :-1], dim=-1, keepdim=True) if self.amend else u

        # All logits start at zero, so one sum serves every output in the first iteration.
        outputs = len(self.weight)
        share = u.new_full((), 1 / (outputs + self.leaky))
        couplings = share.expand(u.size(0), outputs, u.size(1))
        pooled = summands.sum(1, keepdim=True) / (outputs + self.leaky)
        v = self._activate(pooled.expand(-1, outputs, -1), scale)

        q = v.new_zeros(())
        for _ in range(self.iterations - 1):
            q = q + torch.einsum("gjv,jvu->gju", v, self.weight)
            couplings = pad(q @ u.mT, (0, 0, 0, int(self.leaky))).softmax(1)[:, :outputs]
            v = self._activate(couplings @ summands, scale)
        return v, couplings

    def _activate(self, pooled: Tensor, scale: Tensor | float) -> Tensor:
        s = torch.einsum("gju,jvu->gjv", pooled, self.weight)
        return squash(s * scale, self.squash_constant)


class _FastRouting(torch.autograd.Function):
    """Routing without ``leaky`` and ``amend``, with its backward pass written out.

    Autograd would make the inputs' gradient four times over and add them up, and multiply in
    layouts that a CPU is slow at. This adds it up in place.

    ``p_j`` is the pooled input ``sum_i c_ij u_i``, and ``s_j = W_j p_j`` after scaling.
    What belongs to an output has that dimension first, so that one product serves each ``W_j``.

    Shapes:
        ``u (groups, inputs, in + 1)``, ``weight (outputs, out, in + 1)``,
        ``scale (groups, 1)`` -> ``(groups, outputs, out)``
    """

    @staticmethod
    def forward(
        ctx: Any, u: Tensor, weight: Tensor, scale: Tensor, iterations: int, constant: float
    ) -> Tensor:
        outputs = len(weight)
        p = (u.sum(1) * (scale / outputs)).expand(outputs, -1, -1)
        s = p @ weight.mT
        q, kept = torch.zeros_like(p), [p, s]
        for _ in range(iterations - 1):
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
            d_s = _squash_gradient(s, d_v, ctx.constant)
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


def _squash_gradient(s: Tensor, outer: Tensor, constant: float) -> Tensor:
    """The gradient at ``s``, from the ``outer`` one at ``squash(s)``."""
    length: Tensor = vector_norm(s, dim=-1, keepdim=True)
    below = constant + length.square()
    slope = (2 * constant - below) / (below.square() * length.clamp(min=1e-12))
    return (outer * (length / below)).addcmul_(s, (s * outer).sum(-1, keepdim=True) * slope)
