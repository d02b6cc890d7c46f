"""The table of word vectors that a model carries."""

import logging
import zlib
from collections import Counter
from collections.abc import Iterable
from itertools import islice

import numpy as np
import torch
from gensim.models import KeyedVectors

from syngraph.config import VectorFeatures
from syngraph.errors import InputError
from syngraph.features.vector_sources import LEARNED, open_vectors
from syngraph.features.word_vectors import WordVectors, spellings
from syngraph.tree import Tree

log = logging.getLogger(__name__)

_WORDS_FOR_SCALE = 20_000


def build_word_vectors(trees: Iterable[Tree], settings: VectorFeatures) -> WordVectors:
    """Vectors for the words of ``trees``, and for the commonest others of the source."""
    counts = Counter(word for tree in trees for word in tree.words)
    source = open_vectors(settings.vectors)
    if source is None:
        words = list(dict.fromkeys(word.lower() for word in counts))
        table = np.stack([_random_direction(word, settings.learned_width) for word in words])
        scale, own_words = settings.mean_length, len(words)
    else:
        found = {word: key for word in counts if (key := _key_in(source, word)) is not None}
        _report_coverage(counts, found, settings.vectors)
        # A word without a vector needs a row only if that row can be trained.
        own = list(counts if settings.finetune else found)
        common = list(islice(source.key_to_index, settings.common_words))
        words, own_words = list(dict.fromkeys([*own, *common])), len(own)
        keys = dict(zip(common, common, strict=True)) | found
        unknown = np.zeros(source.vector_size, dtype=np.float32)
        table = np.stack([source[keys[word]] if word in keys else unknown for word in words])
        scale = settings.mean_length / _mean_length(source, settings.vectors)

    trained = settings.finetune or settings.vectors == LEARNED
    return WordVectors(
        words,
        torch.from_numpy(table).float() * scale,
        trained_words=own_words if trained else 0,
        typical_length=settings.mean_length,
        dropout=settings.dropout,
    )


def _key_in(source: KeyedVectors, word: str) -> str | None:
    # Stored keys first: fastText's subwords make `in` true for any word.
    stored = (key for key in spellings(word) if key in source.key_to_index)
    return next(stored, word if word in source else None)


def _mean_length(source: KeyedVectors, name: str) -> float:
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
        raise InputError(f"{name} has a vector for none of the words. Try --vectors learned.")
    running = sum(counts[word] for word in found) / counts.total()
    log.log(
        logging.INFO if running >= 0.5 else logging.WARNING,
        "%s covers %.1f%% of the running words, and %s of the %s distinct ones.",
        name,
        100 * running,
        f"{len(found):,}",
        f"{len(counts):,}",
    )
