"""Finding and loading pretrained word vectors."""

import re
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from syngraph.errors import InputError, option
from syngraph.models.features.vector_files import Vectors, read_vector_file, require_gensim
from syngraph.parsing.language import base_language
from syngraph.parsing.spacy_download import find_spacy_model
from syngraph.utils import download
from syngraph.utils.cache import cache_folder
from syngraph.utils.formatting import did_you_mean

LEARNED = "learned"
ENGLISH_VECTORS = "spacy:en_core_web_lg"

_KEYS_THAT_ARE_NOT_WORDS = {
    "conceptnet-numberbatch-17-06-300": "/c/en/cat",
    "word2vec-ruscorpora-300": "кот_NOUN",
}


def resolve_vectors(spec: str, lang: str) -> str:
    """``spec`` without ``auto``. A missing file is refused here, before any long work."""
    if spec == "auto":
        return ENGLISH_VECTORS if base_language(lang) == "en" else LEARNED
    if spec == LEARNED or spec.startswith(("spacy:", "gensim:")) or _file(spec).is_file():
        return spec
    raise InputError(
        f"There is no vector file {spec!r}. Give a word2vec, GloVe or fastText file, "
        "gensim:NAME, spacy:NAME or learned."
    )


def open_vectors(spec: str) -> Vectors | None:
    """``None`` if the vectors are to be learned."""
    family, _, name = spec.partition(":")
    if spec == LEARNED:
        return None
    if family == "spacy":
        folder = find_spacy_model(name) / "vocab"
        changed = max((x.stat().st_ctime_ns for x in folder.glob("*")), default=0)
        return _from_spacy(name, folder, changed)
    return read_vector_file(find_gensim_vectors(name) if family == "gensim" else _file(spec))


def _file(spec: str) -> Path:
    return Path(spec).expanduser().absolute()


@lru_cache(maxsize=1)  # It takes seconds, and each fold or seed asks again.
def _from_spacy(name: str, folder: Path, changed: int) -> Vectors:
    from spacy.vocab import Vocab

    vocab = Vocab().from_disk(folder)
    if not vocab.vectors.key2row:
        raise InputError(
            f"The spaCy pipeline {name} has no table of word vectors. "
            "Name one that ends in _md or _lg, or give a vector file."
        )
    rows = {vocab.strings[key]: row for key, row in vocab.vectors.key2row.items()}
    return Vectors(rows, np.asarray(vocab.vectors.data))


def find_gensim_vectors(name: str) -> Path:
    """The vector file of a model such as ``glove-wiki-gigaword-300``, downloaded if needed."""
    if not re.fullmatch(r"\w[\w.-]*", name):
        raise InputError(f"{name!r} is not a gensim-data name like glove-wiki-gigaword-300.")
    if (cached := cache_folder() / "gensim" / f"{name}.gz").is_file():
        return cached
    require_gensim(f"gensim:{name}")
    from gensim import downloader

    if (fetched_by_gensim := Path(downloader.BASE_DIR, name, cached.name)).is_file():
        return fetched_by_gensim
    if key := _KEYS_THAT_ARE_NOT_WORDS.get(name):
        raise InputError(
            f"The keys of {name} look like {key}, and would match no word. Give "
            f"{option('vectors')} other vectors, such as spacy:NAME or a fastText file."
        )
    return download.fetch_once(
        cached,
        f"the vectors {name}",
        partial(_download, name),
        remedy=f"Check the network, or give {option('vectors')} a downloaded file.",
    )


def _download(name: str, scratch: Path) -> Path:
    from gensim import downloader

    models = download.fetch_json(downloader.DATA_LIST_URL)["models"]
    if name not in models:
        advice = did_you_mean(name, (x for x in models if x not in _KEYS_THAT_ARE_NOT_WORDS))
        raise InputError(f"gensim-data has no vectors named {name!r}. {advice}")
    path = download.fetch_file(f"{downloader.DOWNLOAD_BASE_URL}/{name}/{name}.gz", scratch)
    return download.verify(path, "md5", [models[name].get("checksum")])
