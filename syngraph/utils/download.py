"""Downloads: the Hugging Face hub's own client for what is on the hub, and requests for the rest.

The hub's client is imported on use, since most runs download nothing.
"""

import logging
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import requests
from filelock import FileLock
from requests.adapters import HTTPAdapter
from urllib3 import Retry

from syngraph.errors import DownloadError
from syngraph.utils.files import require_disk_space, writing
from syngraph.utils.folder_format import file_digest
from syngraph.utils.progress import progress_bar, shows_bars

log = logging.getLogger(__name__)

TIMEOUT = 30.0
"""Seconds that a server may stay silent, so a slow but steady download is never cut off."""

RETRY = Retry(
    status=4,
    status_forcelist=(429, 500, 502, 503, 504),
    backoff_factor=0.5,
    retry_after_max=60,
    raise_on_status=False,
    connect=0,
    read=False,
    other=0,
)
"""A busy server is asked again. Without a network, a download fails at once."""

_CHUNK_BYTES = 1 << 18


def fetch_once(
    target: Path,
    what: str,
    fetch: Callable[[Path], Path],
    *,
    remedy: str,
    is_done: Callable[[Path], bool] = Path.exists,
) -> Path:
    """Make sure that ``target`` exists.

    ``fetch`` gets a scratch folder and returns the file or folder that it made there.
    Only then is that moved into place, so a broken download is never used.
    """
    if is_done(target):
        return target
    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(target.with_name(f".{target.name}.lock")):
        if is_done(target):  # Another run fetched it while this one waited.
            return target
        log.info("Downloading %s to %s.", what, target.parent)
        scratch = target.with_name(f".download-{target.name}")
        shutil.rmtree(scratch, ignore_errors=True)  # A killed run may have left it.
        try:
            with writing(target):
                scratch.mkdir()
                fetch(scratch).replace(target)
        except DownloadError as error:
            raise DownloadError(f"Could not download {what}: {error}. {remedy}") from None
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
    return target


def has_checksum(path: Path, algorithm: str, accepted: Sequence[str | None]) -> bool:
    """Also true if the publisher gives no checksum."""
    return not any(accepted) or file_digest(path, algorithm) in accepted


def verify(path: Path, algorithm: str, accepted: Sequence[str | None]) -> Path:
    if not has_checksum(path, algorithm, accepted):
        raise DownloadError(f"{path.name} arrived damaged: its checksum is wrong")
    return path


def fetch_json(url: str) -> Any:
    with _get(url) as response:
        return response.json()


def fetch_file(url: str, folder: Path) -> Path:
    path = folder / Path(urlsplit(url).path).name
    with _get(url) as response:
        size = int(response.headers.get("Content-Length", 0))
        require_disk_space(folder, size, path.name)
        with (
            path.open("wb") as file,
            progress_bar(path.name, size or None, in_bytes=True) as advance,
        ):
            for chunk in response.iter_content(_CHUNK_BYTES):
                advance(file.write(chunk))
    return path


def list_hub_files(repo: str) -> list[str]:
    from huggingface_hub import constants, utils

    with _hub_client():
        # Unlike HfApi.model_info, this waits out a rate limit.
        response = utils.http_backoff(
            "GET",
            f"{constants.ENDPOINT}/api/models/{repo}",
            headers=utils.build_hf_headers(),
            timeout=TIMEOUT,
            retry_on_exceptions=(),
        )
        utils.hf_raise_for_status(response)
        return [file["rfilename"] for file in response.json()["siblings"]]


def fetch_hub_file(
    repo: str, name: str, revision: str | None = None, folder: Path | None = None
) -> Path:
    """Download into ``folder``, or else into the hub's own cache."""
    from huggingface_hub import hf_hub_download

    with _hub_client():
        return Path(
            hf_hub_download(repo, name, revision=revision, local_dir=folder, etag_timeout=TIMEOUT)
        )


def fetch_hub_folder(repo: str, revision: str | None, patterns: list[str]) -> Path:
    """The matching files of a repository, in the hub's own cache. Offline, its last copy serves."""
    from huggingface_hub import snapshot_download

    with _hub_client():
        return Path(
            snapshot_download(
                repo, revision=revision, allow_patterns=patterns, etag_timeout=TIMEOUT
            )
        )


@contextmanager
def _get(url: str) -> Iterator[requests.Response]:
    host = urlsplit(url).netloc
    try:
        with requests.Session() as session:
            for scheme in ("http://", "https://"):
                session.mount(scheme, HTTPAdapter(max_retries=RETRY))
            with session.get(url, timeout=TIMEOUT, stream=True) as response:
                response.raise_for_status()
                yield response
    except requests.JSONDecodeError:
        raise DownloadError(f"{host} did not answer with JSON") from None
    except requests.RequestException as error:
        if (answer := error.response) is not None:
            raise DownloadError(f"{host} answered {answer.status_code} {answer.reason}") from None
        raise DownloadError(
            f"{host} could not be reached, broke off, or was silent for {TIMEOUT:g} seconds"
        ) from None


@contextmanager
def _hub_client() -> Iterator[None]:
    from huggingface_hub.utils import disable_progress_bars

    try:
        with nullcontext() if shows_bars() else disable_progress_bars():
            yield
    except Exception as error:  # The types depend on the client's version and its transport.
        if isinstance(error, OSError) and error.errno:  # A disk error, not a network error.
            raise
        answer = getattr(error, "response", None) or getattr(error.__cause__, "response", None)
        if answer is None:
            cause = f"the hub could not be reached, or broke off ({type(error).__name__})"
        else:
            cause = f"the hub answered {answer.status_code} {answer.reason_phrase}"
            if answer.status_code in (401, 403, 429):
                cause += " (set HF_TOKEN for private or gated models, or for a higher rate limit)"
        raise DownloadError(cause) from None
