"""A Hugging Face encoder as a model's features."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Self

import torch
from torch import Tensor, nn
from torch_geometric.data import Batch

from syngraph.batching import sorted_batches
from syngraph.config import EncoderFeatures, Keep
from syngraph.disk.cache import Caching
from syngraph.disk.digests import json_digest
from syngraph.features.pieces import Pieces, PieceSplitter
from syngraph.features.state_cache import StateCache, StoredStates
from syngraph.features.transformer import Transformer
from syngraph.nn.states import States
from syngraph.tree import Tree

_PIECES_AT_ONCE = 2_048
_TEXTS_FOR_CENTRE, _WORDS_FOR_CENTRE = 128, 32


class EncoderStates(nn.Module):
    """The encoder's last states: a piece's as they are, or a word's from its pieces.

    A word gets the mean of the pieces that overlap it, centred and layer-normalised.
    """

    centre: Tensor

    def __init__(self, folder: Path, settings: EncoderFeatures, keep: Keep) -> None:
        super().__init__()
        self.settings = settings
        self.transformer = Transformer(folder).requires_grad_(settings.finetune)
        self.width = self.transformer.width
        limit = min(settings.max_pieces, self.transformer.max_pieces)
        self.splitter = PieceSplitter(self.transformer.tokenizer, limit, keep)
        self.typical_length = self.width**0.5
        if settings.over == "words":
            self.register_buffer("centre", torch.zeros(self.width))
            self.norm = nn.LayerNorm(self.width)
            if settings.mean_length != "auto":
                self.typical_length = settings.mean_length
        self.dropout = nn.Dropout(settings.dropout)

    def centre_on(self, trees: Sequence[Tree]) -> None:
        """Most of a state is common to all states, and would drown the rest for many updates."""
        sample = trees[:: -(-len(trees) // _TEXTS_FOR_CENTRE)]
        starts = [tree.keeping(range(min(len(tree), _WORDS_FOR_CENTRE))) for tree in sample]
        texts = [pieces.ids for pieces in self.splitter.split(starts)]
        self.centre = torch.cat([states for _, states in self.encode(texts)]).mean(0)

    def shortened(self, trees: Sequence[Tree]) -> list[Tree]:
        return self.splitter.shortened(trees)

    def attach(
        self, trees: Sequence[Tree], *, cache: Caching = "off"
    ) -> Iterator[dict[str, object]]:
        texts = list(self.splitter.split(trees))
        stored = None if cache == "off" or self.settings.finetune else self.stored(texts, cache)
        for position, pieces in enumerate(texts):
            yield {
                "piece_id": pieces.ids,
                "piece_count": len(pieces.ids),
                "piece_range": pieces.ranges,
                **({} if stored is None else {"piece_state": stored[position]}),
            }

    def forward(self, graphs: Batch) -> States:
        if "piece_state" in graphs:
            pieces = States.from_rows(graphs.piece_state.float(), graphs.piece_count)
        else:
            pieces = self._encoded(graphs.piece_id, graphs.piece_count)
        if self.settings.over == "pieces":
            x = self.dropout(pieces.x)
            return States(x, pieces.mask, x[:, 0] if self.transformer.starts_with_cls else None)
        ranges = States.from_rows(graphs.piece_range, graphs.ptr.diff())
        return States(self.dropout(self.word_states(pieces.x, ranges.x)), ranges.mask)

    def word_states(self, pieces: Tensor, ranges: Tensor) -> Tensor:
        """``(*, pieces, width)``, ``(*, words, 2)`` -> ``(*, words, width)``"""
        positions = torch.arange(pieces.size(-2), device=pieces.device)
        own = (ranges[..., :1] <= positions) & (positions < ranges[..., 1:])
        with torch.autocast(pieces.device.type, enabled=False):
            sums = own.to(pieces.dtype) @ (pieces - self.centre)
        means = sums / own.sum(-1, keepdim=True).clamp(min=1)
        words: Tensor = self.norm(means) * (self.typical_length / self.width**0.5)
        return words

    def stored(self, texts: Sequence[Pieces], cache: Caching = "write") -> StoredStates | None:
        """The frozen states of each text from the cache, if it has them all or may get them."""
        precision = torch.is_autocast_enabled(self._device.type)
        fingerprint = json_digest([self.transformer.fingerprint, precision])
        encode = self.encode if cache == "write" else None
        return StateCache(fingerprint, self.width).states([t.ids for t in texts], encode)

    @torch.no_grad()
    def encode(self, texts: list[Tensor]) -> Iterator[tuple[int, Tensor]]:
        """Each text's position and piece states, shortest first."""
        lengths = list(map(len, texts))
        for batch in sorted_batches(lengths, texts=_PIECES_AT_ONCE, words=_PIECES_AT_ONCE):
            ids = torch.cat([texts[position] for position in batch]).to(self._device)
            counts = [lengths[position] for position in batch]
            states = self._encoded(ids, ids.new_tensor(counts))
            yield from zip(batch, states.x[states.mask].cpu().split(counts), strict=True)

    def rate_factors(self) -> dict[nn.Parameter, float]:
        top, decay = self.settings.rate_factor, self.settings.layer_decay
        return {p: top * decay**depth for p, depth in self.transformer.depths().items()}

    def fingerprint(self) -> str:
        return self.transformer.fingerprint

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        self.transformer.train(mode and self.settings.finetune)  # Frozen, it has no dropout.
        return self

    @property
    def _device(self) -> torch.device:
        return next(self.transformer.parameters()).device

    def _encoded(self, ids: Tensor, counts: Tensor) -> States:
        padded = States.from_rows(ids, counts)
        return States(self.transformer(padded.x, padded.mask).float(), padded.mask)
