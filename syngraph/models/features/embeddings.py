"""Word vectors as a model's features."""

import hashlib
import json
import logging
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import embedding, pad
from torch_geometric.data import Batch

from syngraph.config import VectorConfig, word_norm
from syngraph.data.featurizer import Graph
from syngraph.data.tokenization import WordTokenizer, spellings
from syngraph.errors import InputError, option
from syngraph.models.features.vector_download import LEARNED, open_vectors
from syngraph.models.features.vector_files import Vectors
from syngraph.models.network import HiddenStates
from syngraph.storage.manifest import VOCABULARY
from syngraph.tree import Tree
from syngraph.utils.cache import CacheMode
from syngraph.utils.folder_format import json_digest

log = logging.getLogger(__name__)

_WORDS_FOR_SCALE = 20_000


class WordEmbeddings(nn.Module):
    """Looks each word up in a table. An unknown word gets the zero vector.

    Args:
        rows: Each word's row of ``table``, counted from 1. Words may share a row.
        table: ``(rows, width)``.
        trained_rows: How many of the first rows training may move.
    """

    table: Tensor

    def __init__(
        self, config: VectorConfig, table: Tensor, rows: dict[str, int], trained_rows: int
    ) -> None:
        super().__init__()
        self.tokenizer = WordTokenizer(rows)
        self.width = table.size(1)
        self.length = word_norm(config, self.width)
        self.vocabulary_size = 1 + len(table)
        self.trained_rows = trained_rows
        self.register_buffer("table", pad(table, (0, 0, 1, 0)))  # Row 0 is the unknown word.
        # Training moves a separate shift, so the optimiser never walks the rows that no
        # training text can reach, which are most of them.
        shift = torch.zeros(1 + trained_rows, self.width)
        self.shift = nn.Parameter(shift) if trained_rows else None
        self.dropout = nn.Dropout(config.dropout)

    @classmethod
    def build(cls, trees: Iterable[Tree], config: VectorConfig) -> Self:
        """Vectors for the words of ``trees``, and for the commonest others of the source."""
        counts = Counter(word for tree in trees for word in tree.words)
        source, table = open_vectors(config.vectors), _Table()
        if source is None:
            for word in map(str.lower, counts):
                table.add(word, _random_direction(word, config.learned_width))
            trained_rows, source_length = len(table.vectors), 1.0
        else:
            found = {word: key for word in counts if (key := _key_in(source, word)) is not None}
            _report_coverage(counts, found, config.vectors)
            if config.finetune:  # Each word moves alone, even one that starts without a vector.
                unknown = np.zeros(source.vector_size, dtype=np.float32)
                for word in counts:
                    table.add(word, source[found[word]] if word in found else unknown)
            trained_rows = len(table.vectors)
            common = {key: key for key in _commonest(source, config.common_vectors)}
            for word, key in (found | common).items():
                table.add(word, source[key], shared_as=source.key_to_index.get(key))
            source_length = _mean_length(source, config.vectors)

        vectors = torch.from_numpy(np.stack(table.vectors)).float()
        scale = word_norm(config, vectors.size(1)) / source_length
        return cls(config, vectors * scale, table.rows, trained_rows)

    @property
    def token_vectors(self) -> Tensor:
        return self.table

    def forward(self, graphs: Batch) -> HiddenStates:
        return HiddenStates.pad(self.dropout(self.look_up(graphs.token_id)), graphs.word_count)

    def look_up(self, ids: Tensor) -> Tensor:
        x = embedding(ids, self.table)
        if self.shift is not None:
            x = x + embedding(ids * (ids <= self.trained_rows), self.shift, padding_idx=0)
        return x

    def with_cached_states(self, graphs: Sequence[Graph], cache: CacheMode) -> Sequence[Graph]:
        return graphs

    def with_states(self, graphs: Sequence[Graph]) -> Sequence[Graph]:
        return graphs

    def lr_factors(self) -> dict[nn.Parameter, float]:
        return {}

    def fingerprint(self) -> str:
        table = hashlib.sha256(self.table.cpu().numpy().data)
        return json_digest([self.tokenizer.rows, table.hexdigest()])

    def save(self, folder: Path) -> None:
        vocabulary = {"trained_rows": self.trained_rows, "rows": self.tokenizer.rows}
        (folder / VOCABULARY).write_bytes(json.dumps(vocabulary).encode())


class _Table:
    """Rows are counted from 1, since row 0 is the unknown word's."""

    def __init__(self) -> None:
        self.rows: dict[str, int] = {}
        self.vectors: list[np.ndarray] = []
        self._shared: dict[int, int] = {}

    def add(self, word: str, vector: np.ndarray, shared_as: int | None = None) -> None:
        """Words added with the same ``shared_as`` get one row between them."""
        if word not in self.rows:
            row = len(self.vectors) + 1
            self.rows[word] = row if shared_as is None else self._shared.setdefault(shared_as, row)
            if self.rows[word] == row:
                self.vectors.append(vector)


def _commonest(source: Vectors, vectors: int) -> Iterator[str]:
    """Every word that has one of the first ``vectors`` vectors: spaCy's words share them."""
    kept = set(islice(dict.fromkeys(source.key_to_index.values()), vectors))
    return (key for key, row in source.key_to_index.items() if row in kept)


def _key_in(source: Vectors, word: str) -> str | None:
    # Stored keys first: fastText's subwords make `in` true for any word.
    stored = (key for key in spellings(word) if key in source.key_to_index)
    return next(stored, word if word in source else None)


def _mean_length(source: Vectors, name: str) -> float:
    """Taken from the source alone, so that a word has one vector whatever the corpus."""
    rows = list(islice(source.key_to_index.values(), _WORDS_FOR_SCALE))
    length = float(np.linalg.norm(source.vectors[rows], axis=1).mean())
    if not 0 < length < np.inf:
        raise InputError(f"The vectors of {name} are all zero, or not finite.")
    return length


def _random_direction(word: str, width: int) -> np.ndarray:
    """Seeded by the word, for the same reason."""
    vector = np.random.default_rng(zlib.crc32(word.encode())).standard_normal(width, np.float32)
    return np.asarray(vector / np.linalg.norm(vector))


def _report_coverage(counts: Counter[str], found: dict[str, str], name: str) -> None:
    if not found:
        raise InputError(
            f"{name} has a vector for none of the words. Try {option('vectors', LEARNED)}."
        )
    running = sum(counts[word] for word in found) / counts.total()
    log.log(
        logging.INFO if running >= 0.5 else logging.WARNING,
        "%s covers %.1f%% of the running words, and %s of the %s distinct ones.",
        name,
        100 * running,
        f"{len(found):,}",
        f"{len(counts):,}",
    )
