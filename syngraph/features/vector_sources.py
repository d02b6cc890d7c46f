"""From the value of ``--vectors`` to gensim's ``KeyedVectors``."""

from functools import lru_cache
from pathlib import Path

import numpy as np
from gensim.models import KeyedVectors

from syngraph.downloads.gensim_data import find_gensim_vectors
from syngraph.downloads.spacy_models import find_spacy_model
from syngraph.errors import InputError
from syngraph.features.vector_files import read_vector_file

LEARNED = "learned"
ENGLISH_VECTORS = "spacy:en_core_web_lg"


def resolve_vectors(spec: str, lang: str) -> str:
    """``spec`` without ``auto``. A missing file is refused here, before any long work."""
    if spec == "auto":
        return ENGLISH_VECTORS if lang == "en" else LEARNED
    if spec == LEARNED or spec.startswith(("spacy:", "gensim:")) or _file(spec).is_file():
        return spec
    raise InputError(
        f"There is no vector file {spec!r}. Give a word2vec, GloVe or fastText file, "
        "gensim:NAME, spacy:NAME or learned."
    )


def open_vectors(spec: str) -> KeyedVectors | None:
    """``None`` if the vectors are to be learned."""
    family, _, name = spec.partition(":")
    if spec == LEARNED:
        return None
    if family == "spacy":
        folder = find_spacy_model(name) / "vocab"
        return _from_spacy(
            name, folder, max((x.stat().st_ctime_ns for x in folder.glob("*")), default=0)
        )
    return read_vector_file(find_gensim_vectors(name) if family == "gensim" else _file(spec))


def _file(spec: str) -> Path:
    return Path(spec).expanduser().absolute()


@lru_cache(maxsize=1)  # It takes seconds, and each fold or seed asks again.
def _from_spacy(name: str, folder: Path, changed: int) -> KeyedVectors:
    from spacy.vocab import Vocab

    vocab = Vocab().from_disk(folder)
    if not vocab.vectors.key2row:
        raise InputError(
            f"The spaCy pipeline {name} has no table of word vectors. "
            "Name one that ends in _md or _lg, or give a vector file."
        )
    keyed = KeyedVectors(vocab.vectors.shape[1])
    keyed.vectors = np.asarray(vocab.vectors.data)
    # Several words may share a row, so only the lookup by key is filled in.
    keyed.key_to_index = {vocab.strings[key]: row for key, row in vocab.vectors.key2row.items()}
    return keyed
