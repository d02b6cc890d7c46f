"""The extractor's network: a context for its words, and a head that scores spans and pairs."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy
from torch_geometric.data import Batch

from syngraph.config import SpanPairConfig, SpanSyntaxConfig
from syngraph.models.contexts import ResidualSyntaxContext
from syngraph.models.network import BaseNetwork, Features, HiddenStates
from syngraph.models.position_features import EMBEDDING_SCALE
from syngraph.nn import PairEncoder, SpanEncoder
from syngraph.nn.dense_trees import head_positions
from syngraph.nn.dropout import QuickDropout
from syngraph.storage.manifest import ModelInfo
from syngraph.tasks.base import CANDIDATES, EMBEDDING, PAIR_LOGITS, SPAN_LOGITS
from syngraph.tasks.span_arrays import LEAST_SPAN_SCORE, MOST_CANDIDATES, SHAPES

_NONE_BIAS = 4.0  # Nearly every span and pair has no label, so training starts from that.
_IGNORED = -100


class SpanContext(nn.Module):
    """Each word's features with its shape and its tag, a residual BiLSTM, then typed syntax."""

    def __init__(self, config: SpanSyntaxConfig, width: int, relations: int, tags: int) -> None:
        super().__init__()
        size = config.width
        self.words = nn.Linear(width, size)
        self.shapes = _embedding(SHAPES, size)  # An encoder may ignore letter case.
        self.tags = _embedding(tags, size) if config.syntax else None
        self.word_dropout = nn.Dropout(config.word_dropout)
        self.dropout = QuickDropout(config.dropout)
        self.norm = nn.LayerNorm(size)
        self.forwards = nn.LSTM(size, size // 2, batch_first=True)
        self.backwards = nn.LSTM(size, size - size // 2, batch_first=True)
        self.syntax = ResidualSyntaxContext(config, relations)

    def update(self, hidden: HiddenStates, graphs: Batch) -> HiddenStates:
        x = self.words(hidden.x)
        x = x * self.word_dropout(torch.ones_like(x[..., :1]))
        marks = self.shapes(graphs.word_shape)
        if self.tags is not None:
            marks = marks + self.tags(graphs.tag)
        x = x + HiddenStates.pad(marks, graphs.word_count).x
        x = x + self._recurrent(self.dropout(self.norm(x)), hidden.mask)
        return self.syntax.update(hidden.with_x(x), graphs)

    def _recurrent(self, x: Tensor, mask: Tensor) -> Tensor:
        """Each text is reversed in place, since packed sequences are far slower on a CPU."""
        positions = torch.arange(x.size(1), device=x.device)
        reverse = (mask.sum(1, keepdim=True) - 1 - positions).clamp(min=0)[..., None]
        backwards, _ = self.backwards(x.gather(1, reverse.expand_as(x)))
        forwards, _ = self.forwards(x)
        return torch.cat([forwards, backwards.gather(1, reverse.expand_as(backwards))], dim=-1)


class SpanPairHead(nn.Module):
    """It labels every span, and then every pair of the likeliest spans. Label 0 is none.

    In training, the pairs are of the true spans and of a few false ones that score highest.
    """

    def __init__(self, config: SpanPairConfig, width: int, info: ModelInfo) -> None:
        super().__init__()
        self.config, self.syntax = config, info.settings.reads_trees
        self.dropout = QuickDropout(config.dropout)
        self.spans = SpanEncoder(width, width, info.task.longest_span)
        self.span_labels = _classifier(width, len(info.labels))
        self.pairs = None
        if relations := len(info.task.relation_labels):
            self.pairs = PairEncoder(width, width)
            self.pair_labels = _classifier(width, relations)

    def outputs(self, hidden: HiddenStates, graphs: Batch) -> dict[str, Tensor]:
        heads = self._heads(hidden, graphs)
        spans, is_span, logits = self._spans(hidden, heads)
        if self.pairs is None:
            return {SPAN_LOGITS: logits}
        scores = _label_scores(logits, is_span)
        count = (scores >= LEAST_SPAN_SCORE).sum(1).max().clamp(1, MOST_CANDIDATES)
        chosen = scores.argsort(dim=1, descending=True)[:, :count]
        pair_logits = self._pairs(hidden, heads, spans, chosen)
        return {SPAN_LOGITS: logits, CANDIDATES: chosen, PAIR_LOGITS: pair_logits}

    def loss(self, hidden: HiddenStates, graphs: Batch) -> Tensor:
        """``(texts,)``"""
        heads = self._heads(hidden, graphs)
        spans, is_span, logits = self._spans(hidden, heads)
        labels = HiddenStates.pad(graphs.span_label, graphs.word_count).x
        loss = _summed_cross_entropy(logits, labels, is_span)
        if self.pairs is None:
            return loss

        ranks = _label_scores(logits.detach(), is_span) + 2 * (labels > 0).flatten(1)
        wanted = (graphs.span_count + self.config.false_spans).clamp(max=MOST_CANDIDATES)
        best, chosen = ranks.topk(min(int(wanted.max()), ranks.size(1)))
        most = (labels > 0).sum((1, 2))[:, None] + self.config.false_spans
        is_used = (best >= 0) & (torch.arange(chosen.size(1), device=best.device) < most)
        head, tail, label = HiddenStates.pad(graphs.link, graphs.link_count).x[:, None].unbind(-1)
        is_head, is_tail = (chosen[..., None] == end for end in (head, tail))
        pair_labels = ((is_head * label)[:, :, None] * is_tail[:, None]).sum(-1)
        pair_logits = self._pairs(hidden, heads, spans, chosen)
        is_pair = is_used[:, :, None] & is_used[:, None]
        return loss + _summed_cross_entropy(pair_logits, pair_labels, is_pair)

    def _heads(self, hidden: HiddenStates, graphs: Batch) -> Tensor | None:
        if not self.syntax:
            return None
        return head_positions(graphs.edge_index, hidden.row_index(), hidden.mask)

    def _spans(self, hidden: HiddenStates, heads: Tensor | None) -> tuple[Tensor, Tensor, Tensor]:
        spans, is_span = self.spans._encode(self.dropout(hidden.x), hidden.mask, heads)
        return spans, is_span, self.span_labels(spans)

    def _pairs(
        self, hidden: HiddenStates, heads: Tensor | None, spans: Tensor, chosen: Tensor
    ) -> Tensor:
        """``chosen`` has positions in ``spans.flatten(1, 2)``."""
        assert self.pairs is not None
        first, width = chosen // self.spans.max_width, chosen % self.spans.max_width
        own = spans.flatten(1, 2).gather(1, chosen[..., None].expand(-1, -1, spans.size(-1)))
        bounds = torch.stack([first, first + width], dim=-1)
        x = self.dropout(hidden.x)
        pairs = self.pairs._encode(self.dropout(own), bounds, x, hidden.mask, heads)
        logits: Tensor = self.pair_labels(self.dropout(pairs))
        return logits


class ExtractionNetwork(BaseNetwork):
    def __init__(self, features: Features, info: ModelInfo) -> None:
        context, head = info.settings.context, info.settings.head
        assert isinstance(context, SpanSyntaxConfig)
        assert isinstance(head, SpanPairConfig)
        sizes = features.width, len(info.relations), len(info.tags)
        super().__init__(features, SpanContext(context, *sizes))
        self.head = SpanPairHead(head, context.width, info)

    @property
    def output_names(self) -> list[str]:
        return [SPAN_LOGITS] if self.head.pairs is None else [SPAN_LOGITS, CANDIDATES, PAIR_LOGITS]

    def loss(self, graphs: Batch) -> Tensor:
        features = self.features(graphs)
        with _in_full_precision(features):
            return self.head.loss(self.context.update(features, graphs), graphs)

    def outputs(self, graphs: Batch, names: Sequence[str]) -> dict[str, Tensor]:
        features = self.features(graphs)
        with _in_full_precision(features):
            found = self.head.outputs(self.context.update(features, graphs), graphs)
        found[EMBEDDING] = features.pooled()
        return {name: array for name, array in found.items() if name in names}


def _in_full_precision(features: HiddenStates) -> torch.autocast:
    """These layers are narrow and their shapes seldom recur, so bf16 would make them slower."""
    return torch.autocast(features.x.device.type, enabled=False)


def _embedding(count: int, width: int) -> nn.Embedding:
    embedding = nn.Embedding(count, width)
    nn.init.normal_(embedding.weight, std=EMBEDDING_SCALE)
    return embedding


def _classifier(width: int, labels: int) -> nn.Linear:
    layer = nn.Linear(width, 1 + labels)
    nn.init.constant_(layer.bias[:1], _NONE_BIAS)
    return layer


def _label_scores(logits: Tensor, is_span: Tensor) -> Tensor:
    """``(texts, words * widths)``: the probability of each span's best label, or -1 for padding."""
    return logits.softmax(-1)[..., 1:].amax(-1).masked_fill(~is_span, -1).flatten(1)


def _summed_cross_entropy(logits: Tensor, labels: Tensor, counts: Tensor) -> Tensor:
    labels = labels.masked_fill(~counts, _IGNORED)
    return cross_entropy(logits.movedim(-1, 1), labels, reduction="none").sum((1, 2))
