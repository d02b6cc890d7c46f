"""spaCy pipelines: a folder, an installed package, or a download into the cache."""

import asyncio
import importlib.util
import os
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

from syngraph.config import MULTILINGUAL
from syngraph.errors import DownloadError, InputError, option
from syngraph.parsing.language import base_language
from syngraph.utils import download
from syngraph.utils.cache import cache_folder

if TYPE_CHECKING:
    from rattler import RepoDataRecord

_PIPELINE_NAME = re.compile(r"[a-z]{2,3}_\w+", re.ASCII)
_RELEASES = "https://github.com/explosion/spacy-models"


def find_spacy_model(name: str) -> Path:
    """The folder of a pipeline, given its name or a path. It is downloaded if needed."""
    if folder := _pipeline_in(Path(name).expanduser()):
        return folder.resolve()
    if not _PIPELINE_NAME.fullmatch(name):
        raise InputError(
            f"{name!r} is neither a folder with a spaCy pipeline nor a name like en_core_web_sm."
        )
    remedy = f"Check the name and the network, or run: python -m spacy download {name}"
    if not name.startswith("en_"):
        remedy = f"For a language without a parser, pass {option('lang', MULTILINGUAL)}. {remedy}"
    return _installed(name) or download.fetch_once(
        _downloads() / name,
        f"the spaCy model {name}",
        lambda scratch: _download(name, scratch),
        remedy=remedy,
    )


def small_spacy_model(lang: str) -> str:
    code = base_language(lang)
    code = "nb" if code == "no" else code  # Its Norwegian is Bokmål.
    return f"{code}_core_{'web' if code in ('en', 'zh') else 'news'}_sm"


def downloaded_spacy_models() -> list[str]:
    return sorted(config.parent.name for config in _downloads().glob("*/config.cfg"))


def _series() -> str:
    """Pipelines are built for one series of spaCy, such as 3.8."""
    return ".".join(version("spacy").split(".")[:2])


def _downloads() -> Path:
    return cache_folder() / f"spacy-{_series()}"


def _pipeline_in(folder: Path) -> Path | None:
    """A package keeps its pipeline one level down, in ``NAME-VERSION``."""
    for candidate in (folder, *sorted(folder.glob("*-[0-9]*"), reverse=True)):
        if (candidate / "config.cfg").is_file() and (candidate / "meta.json").is_file():
            return candidate
    return None


def _installed(name: str) -> Path | None:
    package = importlib.util.find_spec(name)
    return _pipeline_in(Path(package.origin).parent) if package and package.origin else None


def _download(name: str, scratch: Path) -> Path:
    """From spaCy's own releases, or from conda-forge where a network blocks those."""
    causes = []
    for source in (_from_releases, _from_conda_forge):
        try:
            return source(name, scratch)
        except DownloadError as error:
            causes.append(str(error))
        except (LookupError, TypeError, ValueError) as error:
            causes.append(f"an index had an unexpected format ({error!r})")
    raise DownloadError("; ".join(causes))


def _from_releases(name: str, scratch: Path) -> Path:
    """The wheel that ``spacy download`` would install."""
    repo = os.environ.get("SYNGRAPH_SPACY_URL", _RELEASES).rstrip("/")
    compatible = download.fetch_json(f"{repo}/raw/master/compatibility.json")["spacy"]
    if name not in compatible.get(_series(), {}):
        raise DownloadError(f"spaCy {_series()} has no official pipeline of that name")
    release = f"{name}-{compatible[_series()][name][0]}"
    meta = download.fetch_json(f"{repo}/raw/master/meta/{release}.json")
    url = f"{repo}/releases/download/{release}/{release}-py3-none-any.whl"
    wheel = download.verify(download.fetch_file(url, scratch), "sha256", [meta["checksum_whl"]])
    shutil.unpack_archive(wheel, scratch / "wheel", "zip")
    return _unpacked(scratch / "wheel" / name, wheel)


def _from_conda_forge(name: str, scratch: Path) -> Path:
    from rattler.package_streaming import extract

    # In a thread of its own, because a notebook already runs an event loop in this one.
    with ThreadPoolExecutor(1) as thread:
        record = thread.submit(asyncio.run, _conda_record(name, scratch)).result()
    archive = download.fetch_file(record.url, scratch)
    download.verify(archive, "sha256", [record.sha256.hex() if record.sha256 else None])
    extract(archive, scratch / "conda")
    return _unpacked(scratch / "conda" / "site-packages" / name, archive)


def _unpacked(package: Path, archive: Path) -> Path:
    if folder := _pipeline_in(package):
        return folder
    raise DownloadError(f"{archive.name} holds no pipeline")


async def _conda_record(name: str, scratch: Path) -> "RepoDataRecord":
    from rattler import Gateway
    from rattler.exceptions import GatewayError
    from rattler.networking import Client, RetryMiddleware

    channel = os.environ.get("SYNGRAPH_CONDA_CHANNEL", "conda-forge")
    client = Client([RetryMiddleware()])
    query = Gateway(cache_dir=scratch / "index", client=client).query(
        [channel], ["noarch"], [f"spacy-model-{name} {_series()}.*"], recursive=False
    )
    try:
        # This limit covers the whole index, which is large where a mirror does not shard it.
        found = await asyncio.wait_for(query, 4 * download.TIMEOUT)
    except (GatewayError, TimeoutError):
        raise DownloadError(f"the index of {channel} could not be read") from None
    records = [record for source in found for record in source]
    if not records:
        raise DownloadError(f"{channel} has no build of it for spaCy {_series()}")
    return max(records, key=lambda record: (record.version, record.build_number))
