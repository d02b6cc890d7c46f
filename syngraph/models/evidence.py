"""The default's head for several labels, where its training rows have one each."""

from torch import Tensor, nn
from torch.nn.functional import gelu, softplus
from torch_geometric.data import Batch

from syngraph.config import ClassCapsuleConfig
from syngraph.models.heads import smoothed_cross_entropy
from syngraph.models.network import HiddenStates
from syngraph.nn.dropout import QuickDropout

# Stored models rely on all of these.
_WIDTH, _QUIET, _FLOOR, _POWER = 256, 3.0, 1e-3, 2.0


class EvidenceHead(nn.Module):
    """A word only ever speaks for a label. Over a text's ``n`` words, with ``h = gelu(W x)``::

        logit_i = b_i + 2 log((0.001 + sum softplus(u_i . h + c_i - 3)) / sqrt(n))

    A mean would count one topic's words against another's, and so learn from rows with one label
    that a text has one.
    """

    def __init__(self, config: ClassCapsuleConfig, width: int, labels: int) -> None:
        super().__init__()
        self.smoothing = config.smoothing
        self.hidden = nn.Linear(width, _WIDTH)
        self.dropout = QuickDropout(config.dropout)
        self.evidence = nn.Linear(_WIDTH, labels)
        self.bias = nn.Parameter(self.evidence.bias.new_full((labels,), -2.0))

    def forward(self, x: Tensor) -> Tensor:
        """``(texts, words, labels)``: what each word says for each label."""
        logits = self.evidence(self.dropout(gelu(self.hidden(x))))
        return softplus(logits.to(self.bias.dtype) - _QUIET)  # Long sums need more than bf16.

    def logits(self, hidden: HiddenStates, graphs: Batch) -> Tensor:
        sums = (self(hidden.x) * hidden.mask[..., None]).sum(1)
        words = hidden.mask.sum(1, keepdim=True).clamp(min=1).to(sums.dtype)
        logits: Tensor = self.bias + _POWER * ((_FLOOR + sums) * words.rsqrt()).log()
        return logits

    def loss(self, hidden: HiddenStates, graphs: Batch, targets: Tensor) -> Tensor:
        return smoothed_cross_entropy(self.logits(hidden, graphs), targets, self.smoothing, True)

    def attention_weights(self, x: Tensor) -> Tensor:
        """``(texts, labels, words)``, for texts without padding: each word's share of the sum."""
        evidence: Tensor = self(x).mT
        return evidence / evidence.sum(2, keepdim=True)
