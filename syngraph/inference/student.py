"""A linear classifier on a text's tokens, which answers the texts that it is sure of."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import chain
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from safetensors.numpy import load_file, save

from syngraph.data.tokenization import TreeTokenizer

TOKEN_KEYS = 2**20
"""A token's key is its id, which is under this. The keys of pairs of tokens lie above."""

_MIN_COMMON_SHARE = 0.5


class Ngrams(NamedTuple):
    """The distinct tokens and pairs of neighbouring tokens of some texts.

    Attributes:
        rows, keys: ``(ngrams,)``: the text of each, in order, and what it is.
        lengths, unknown: ``(texts,)``: how many tokens each has, and how many unknown ones, which
            make no n-grams.
    """

    rows: np.ndarray
    keys: np.ndarray
    lengths: np.ndarray
    unknown: np.ndarray

    @classmethod
    def of(cls, texts: Sequence[str], tokenizer: TreeTokenizer) -> Self:
        tokens = tokenizer.plain_ids(texts)
        lengths = np.array(list(map(len, tokens)), np.int64)
        ids = np.fromiter(chain(*tokens), np.int64)
        rows, known = np.arange(len(texts)).repeat(lengths), ids != tokenizer.unknown
        is_pair = (rows[:-1] == rows[1:]) & known[:-1] & known[1:]
        ids %= TOKEN_KEYS
        pairs = (ids[:-1] + 1) * TOKEN_KEYS + ids[1:]
        span = 2 * TOKEN_KEYS**2
        entries = (rows * span + ids)[known], (rows[1:] * span + pairs)[is_pair]
        own_rows, keys = np.divmod(np.unique(np.concatenate(entries)), span)
        return cls(own_rows, keys, lengths, np.bincount(rows[~known], minlength=len(texts)))

    @property
    def scales(self) -> np.ndarray:
        """``(texts,)``: what each of a text's n-grams counts for."""
        return np.asarray(self.lengths.clip(min=1) ** -0.5)

    def find(self, vocabulary: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Which are in a sorted ``vocabulary``, and where those are."""
        at = vocabulary.searchsorted(self.keys).clip(max=len(vocabulary) - 1)
        is_there = vocabulary[at] == self.keys
        return is_there, at[is_there]


@dataclass(frozen=True)
class Student:
    """A text's logits are ``bias`` plus its n-grams' weights, over the root of its length.

    Attributes:
        keys: ``(common,)``, sorted: the n-grams that several of the user's texts had.
        weights: ``(common, labels)``
        token_weights: ``(vocabulary, labels)``, from the model's embeddings. It may have no rows.
        bias: ``(labels,)``
        longest: The most tokens that a text may have for it to answer.
        slope: The softmax of its logits times this is calibrated.
    """

    keys: np.ndarray
    weights: np.ndarray
    token_weights: np.ndarray
    bias: np.ndarray
    longest: np.ndarray
    slope: np.ndarray

    def logits(self, ngrams: Ngrams) -> np.ndarray:
        """``(texts, labels)``"""
        is_common, at = ngrams.find(self.keys)
        is_token = ngrams.keys < len(self.token_weights)
        sums = np.zeros((len(ngrams.lengths), len(self.bias)))
        for rows, weights in (
            (ngrams.rows[is_common], self.weights[at]),
            (ngrams.rows[is_token], self.token_weights[ngrams.keys[is_token]]),
        ):
            texts, starts = np.unique(rows, return_index=True)
            sums[texts] += np.add.reduceat(weights.astype(np.float32), starts)
        return np.asarray(sums * ngrams.scales[:, None] + self.bias)

    def margins(self, ngrams: Ngrams, logits: np.ndarray) -> np.ndarray:
        """``(texts,)``: the top label's log-odds, or 0 if they are lower or the text is unusual."""
        is_token = ngrams.keys < TOKEN_KEYS
        is_common = ngrams.find(self.keys)[0] & is_token
        common = np.bincount(ngrams.rows[is_common], minlength=len(logits))
        tokens = ngrams.unknown + np.bincount(ngrams.rows[is_token], minlength=len(logits))
        is_usual = (common > _MIN_COMMON_SHARE * tokens) & (ngrams.lengths <= self.longest)
        ranked = np.sort(logits)
        log_odds = ranked[:, -1] - np.logaddexp.reduce(ranked[:, :-1], axis=1)
        return np.asarray(log_odds.clip(min=0) * is_usual)

    def save(self, path: Path) -> None:
        path.write_bytes(save(asdict(self)))

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls(**load_file(path))
