"""A Hugging Face encoder as a model's features."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Literal, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import embedding, layer_norm, pad
from torch_geometric.data import Batch

from syngraph.config import EncoderConfig, Keep, ParsingConfig, word_norm
from syngraph.data.batching import sorted_batches
from syngraph.data.example import Example
from syngraph.data.featurizer import Featurizer, Graph
from syngraph.data.tokenization import SubwordTokenizer
from syngraph.models.backend import CPU_BATCH_TOKENS, thread_map
from syngraph.models.features.encoder_cache import CachedStates, EncoderCache
from syngraph.models.features.encoder_download import find_encoder
from syngraph.models.network import HiddenStates
from syngraph.models.runtime import Runtime
from syngraph.nn.dropout import QuickDropout
from syngraph.parsing.pipeline import chunks
from syngraph.storage.manifest import ENCODER
from syngraph.tree import Tree
from syngraph.utils.cache import CacheMode
from syngraph.utils.folder_format import json_digest

_GPU_BATCH_TOKENS, _TOKENS_AT_ONCE = 8_192, 32_768
_BREAK = -1
_TEXTS_FOR_CENTRE, _WORDS_FOR_CENTRE = 128, 32


class EncoderFeatures(nn.Module):
    """The encoder's top hidden states: a token's as they are, or a word's from its tokens.

    A word gets the mean of the tokens that overlap it, centred and layer-normalised.
    """

    centre: Tensor

    def __init__(self, folder: Path, config: EncoderConfig, keep: Keep) -> None:
        from syngraph.models.features.transformer import (
            Transformer,  # transformers is slow to import.
        )

        super().__init__()
        self.config = config
        self.transformer = Transformer(folder, config.pooling).requires_grad_(config.finetune)
        self.width = self.transformer.width * config.bands
        self.vocabulary_size = self.transformer.backend_tokenizer.get_vocab_size()
        limit = min(config.max_pieces, self.transformer.max_tokens)
        self.tokenizer = SubwordTokenizer(
            self.transformer.backend_tokenizer, limit, keep, config.prefix, config.window
        )
        self.length = self.width**0.5
        if config.over == "words":
            self.register_buffer("centre", torch.zeros(self.width))
            self.norm = nn.LayerNorm(self.width)
            self.length = word_norm(config, self.width)
        self.dropout = QuickDropout(config.dropout)

    def forward(self, graphs: Batch) -> HiddenStates:
        if "token_state" in graphs:
            tokens = HiddenStates.pad(graphs.token_state.float(), graphs.token_count)
            tokens = replace(tokens, summary=graphs.summary.float())
        elif self.config.window:
            windows = self._run(graphs.token_id, graphs.window_token_count)
            tokens = _joined(windows, graphs.token_count)
        else:
            tokens = self._run(graphs.token_id, graphs.token_count)
        if self.config.over == "pieces":
            x = self.dropout(tokens.x)
            return tokens.with_x(x, x[:, 0] if self.transformer.starts_with_cls else None)
        spans = HiddenStates.pad(graphs.token_span, graphs.word_count)
        words = spans.with_x(self.dropout(self.pool_words(tokens.x, spans.x)))
        return replace(words, summary=tokens.summary)

    @property
    def token_vectors(self) -> Tensor:
        vectors: Tensor = self.transformer.model.get_input_embeddings().weight
        return vectors

    def pool_words(self, tokens: Tensor, spans: Tensor) -> Tensor:
        """``(texts, tokens, width)``, ``(texts, words, 2)`` -> ``(texts, words, width)``"""
        # Differences of running sums take linear time, and a matrix of overlaps quadratic.
        running = pad((tokens - self.centre).cumsum(1), (0, 0, 1, 0))
        rows = (
            spans
            + running.size(1) * torch.arange(spans.size(0), device=spans.device)[:, None, None]
        )
        start, end = (embedding(rows[..., edge], running.flatten(0, 1)) for edge in (0, 1))
        means = (end - start) / (spans[..., 1:] - spans[..., :1]).clamp(min=1)
        words: Tensor = self.norm(means) * (self.length / self.width**0.5)
        return words

    def centre_on(self, trees: Sequence[Tree]) -> None:
        """Most of a state is common to all states, and would drown the rest for many updates."""
        sample = trees[:: -(-len(trees) // _TEXTS_FOR_CENTRE)]
        starts = [tree.keeping(range(min(len(tree), _WORDS_FOR_CENTRE))) for tree in sample]
        texts = [encoder_input(x.ids, x.windows) for x in self.tokenizer.encode(starts)]
        self.centre = torch.cat([states[:-1] for states in self.encode(texts)]).mean(0)

    def encode(self, texts: Sequence[np.ndarray]) -> list[Tensor]:
        """``(tokens + 1, width)`` for each ``encoder_input``: its states, and then its summary.

        Windows of one length go together.
        """
        split = [np.split(ids, np.flatnonzero(ids == _BREAK)) for ids in texts]
        windows = [part[part != _BREAK] for parts in split for part in parts]
        lengths, device = list(map(len, windows)), self._device
        size = CPU_BATCH_TOKENS if device.type == "cpu" else _GPU_BATCH_TOKENS
        states: dict[int, tuple[Tensor, Tensor]] = {}

        def encode_batch(batch: list[int]) -> None:
            ids = torch.from_numpy(np.concatenate([windows[at] for at in batch])).to(device)
            found = self._run(ids, torch.tensor([lengths[at] for at in batch]))
            assert found.summary is not None
            for at, x, summary in zip(batch, found.x.cpu(), found.summary.cpu(), strict=True):
                states[at] = x[: lengths[at]], summary

        def joined(own: range) -> Tensor:
            parts = list(map(states.pop, own))
            total = sum(len(x) for x, _ in parts)
            summary = torch.stack([len(x) / total * summary for x, summary in parts]).sum(0)
            return torch.cat([*(x for x, _ in parts), summary[None]])

        thread_map(encode_batch, sorted_batches(lengths, texts=size, words=size), device)
        return [joined(range(*x)) for x in pairwise(accumulate(map(len, split), initial=0))]

    def cached_states(self, texts: Sequence[np.ndarray], cache: CacheMode) -> CachedStates | None:
        """Those of each ``encoder_input``, if the cache has them all or may get them."""
        if cache == "off" or self.config.finetune:
            return None
        precision = torch.is_autocast_enabled(self._device.type)
        mix = self.config.layers if self.config.bands == 1 else [self.config.layers, self.width]
        fingerprint = json_digest([self.transformer.content_digest, mix, precision])
        encode = self.encode if cache == "write" else None
        return EncoderCache(fingerprint, self.width).states(texts, encode)

    def summaries(self, texts: Sequence[np.ndarray]) -> Tensor:
        """``(texts, width)``, on the CPU. Without room in the cache, few texts are held at once."""
        if (states := self.cached_states(texts, "write")) is not None:
            return torch.stack([states[at][-1].float() for at in range(len(texts))])
        parts = map(self.encode, chunks(texts, _TOKENS_AT_ONCE))
        return torch.cat([torch.stack([x[-1] for x in part]) for part in parts])

    def with_cached_states(self, graphs: Sequence[Graph], cache: CacheMode) -> Sequence[Graph]:
        if (states := self.cached_states(list(map(_input_of, graphs)), cache)) is None:
            return graphs
        return [_with_states(graph, states[at]) for at, graph in enumerate(graphs)]

    def with_states(self, graphs: Sequence[Graph]) -> Sequence[Graph]:
        return list(map(_with_states, graphs, self.encode(list(map(_input_of, graphs)))))

    def lr_factors(self) -> dict[nn.Parameter, float]:
        top, decay = self.config.rate_factor, self.config.layer_decay
        return {p: top * decay**depth for p, depth in self.transformer.depths().items()}

    def fingerprint(self) -> str:
        return self.transformer.fingerprint

    def save(self, folder: Path) -> None:
        self.transformer.save(folder / ENCODER)

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        self.transformer.train(mode and self.config.finetune)  # Frozen, it has no dropout.
        return self

    @property
    def _device(self) -> torch.device:
        return next(self.transformer.parameters()).device

    def _run(self, ids: Tensor, counts: Tensor) -> HiddenStates:
        """Outside training, rows that have the same tokens share one pass."""
        padded = HiddenStates.pad(ids + 1, counts)  # So that 0 is padding, and nothing else.
        texts, rows = padded.x, slice(None)
        if not self.training:
            texts, rows = (x.to(ids.device) for x in texts.cpu().unique(dim=0, return_inverse=True))
        layers = self.transformer((texts - 1).clamp(min=0), texts > 0)
        summary = _summary(padded.with_x(layers[-1].float()[rows]), self.transformer.pooling)
        x = mix_layers(layers, self.config.layers, self.config.bands).float()[rows]
        # The cache keeps the summary as one more row of the states.
        return replace(padded, x=x, summary=summary.repeat(1, self.config.bands))


class FrozenEncoder:
    """Hidden states for models other than ours. It shares training's cache."""

    def __init__(
        self,
        config: EncoderConfig,
        examples: Iterable[Example],
        limit: ParsingConfig,
        runtime: Runtime,
    ) -> None:
        folder = find_encoder(config.encoder)
        self.features = EncoderFeatures(folder, config, limit.keep).to(runtime.device).eval()
        self.featurizer = featurizer = Featurizer(self.features.tokenizer, limit)
        truncated = (featurizer.truncate([example])[0] for example in examples)
        self._texts = [encoder_input(x.ids, x.windows) for x in featurizer.tokenize(truncated)]
        with runtime.autocast():
            self._cached = self.features.cached_states(self._texts, "write")
        self.features.cpu()  # A loader's workers cannot share a GPU.

    def __getitem__(self, index: int) -> Tensor:
        """``(tokens, width)`` for the example at ``index``."""
        return self._states(index)[:-1]

    def means(self, index: int) -> Tensor:
        """``(2, width)``: the mean of those states, and the summary."""
        states = self._states(index)
        return torch.stack([states[:-1].mean(0), states[-1]])

    def _states(self, index: int) -> Tensor:
        if self._cached is None:
            return self.features.encode([self._texts[index]])[0]
        return self._cached[index].float()


def encoder_input(ids: np.ndarray, windows: Sequence[int] | np.ndarray) -> np.ndarray:
    """A text's token ids with a mark between its windows. It is also the cache's key."""
    return np.insert(ids, np.cumsum(windows)[:-1], _BREAK) if len(windows) > 1 else ids


def _input_of(graph: Graph) -> np.ndarray:
    return encoder_input(graph["token_id"], graph["window_token_count"])


def _joined(windows: HiddenStates, counts: Tensor) -> HiddenStates:
    """Each text's windows in a row. Its summary is their mean, weighted by their lengths."""
    assert windows.summary is not None
    rows = windows.row_index()
    tokens = HiddenStates.pad(windows.x.flatten(0, 1).index_select(0, rows), counts)
    summaries = windows.summary.index_select(0, rows // windows.mask.size(1))
    return replace(tokens, summary=HiddenStates.pad(summaries, counts).pooled())


def _summary(tokens: HiddenStates, pooling: str) -> Tensor:
    x, mask = tokens.x, tokens.mask[..., None]
    match pooling:
        case "cls":
            return x[:, 0]
        case "lasttoken":
            is_last = mask & (mask.long().cumsum(1) == mask.sum(1, keepdim=True))
            return (x * is_last).sum(1)
        case "max":  # A text without tokens gets zeros.
            return x.where(mask, x.amin(1, keepdim=True)).amax(1) * mask[:, 0]
        case _:
            return tokens.pooled()


def _with_states(graph: Graph, states: Tensor) -> Graph:
    return graph | {"token_state": states[:-1].numpy(), "summary": states[-1:].numpy()}


def mix_layers(
    states: Sequence[Tensor], layers: int | Literal["half", "all"], bands: int = 1
) -> Tensor:
    """The mean of the top ``layers`` of ``states``, which has each layer's from the bottom up.

    The last layer is fitted to the encoder's own task, and those below keep more of the words.
    They differ widely in scale, so each is normalised first. A single one stays as it is.
    With several ``bands``, the means of so many runs of those layers are concatenated.
    """
    named = {"half": -(-len(states) // 2), "all": len(states)}
    count = named[layers] if isinstance(layers, str) else layers
    # A few encoders shorten the text, or change their width, on the way up.
    top = [each for each in states[-count:] if each.shape == states[-1].shape]
    if len(top) == bands == 1:
        return top[0]
    edges = pairwise(len(top) * band // bands for band in range(bands + 1))
    means = [_normalized_mean(top[start : max(end, start + 1)]) for start, end in edges]
    return means[0] if bands == 1 else torch.cat(means, dim=-1)


def _normalized_mean(layers: Sequence[Tensor]) -> Tensor:
    first, *rest = (layer_norm(each.float(), [int(each.size(-1))]) for each in layers)
    return sum(rest, first) / len(layers)
