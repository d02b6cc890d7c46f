"""The word vectors of gensim-data.

gensim's downloader goes online on every call, has no timeout, and runs a script that
it fetches, so only its addresses and its folder are used.
"""

import re
from functools import partial
from pathlib import Path

from gensim import downloader

from syngraph.disk.cache import cache_folder
from syngraph.downloads import http
from syngraph.errors import InputError
from syngraph.wording import suggestion


def find_gensim_vectors(name: str) -> Path:
    """The vector file of a model such as ``glove-wiki-gigaword-300``, downloaded if need be."""
    if not re.fullmatch(r"\w[\w.-]*", name):
        raise InputError(f"{name!r} is not a gensim-data name like glove-wiki-gigaword-300.")
    fetched_by_gensim = Path(downloader.BASE_DIR, name, f"{name}.gz")
    if fetched_by_gensim.is_file():
        return fetched_by_gensim
    return http.fetch_once(
        cache_folder() / "gensim" / f"{name}.gz",
        f"the vectors {name}",
        partial(_download, name),
        remedy="Check the network, or pass --vectors with a file fetched elsewhere.",
    )


def _download(name: str, scratch: Path) -> Path:
    models = http.fetch_json(downloader.DATA_LIST_URL)["models"]
    if name not in models:
        raise InputError(f"gensim-data has no vectors named {name!r}. {suggestion(name, models)}")
    path = scratch / f"{name}.gz"
    url = f"{downloader.DOWNLOAD_BASE_URL}/{name}/{path.name}"
    http.fetch_file(url, path, md5=[models[name].get("checksum")])
    return path
