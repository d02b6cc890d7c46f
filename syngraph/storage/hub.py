"""Models and exports on the Hugging Face hub, which users name as ``hf://OWNER/NAME``."""

import os
import re
from pathlib import Path

from syngraph.errors import DownloadError, InputError
from syngraph.storage.manifest import EXPORT, MODEL
from syngraph.utils.download import fetch_hub_folder

_SCHEME = re.compile(r"hf:[/\\]+")  # pathlib leaves only one slash.
_ADDRESS = re.compile(r"(?P<repo>\w[\w.-]*/\w[\w.-]*)(@(?P<revision>\w[\w./-]*))?/?", re.ASCII)
_FILES = [
    name.replace("**/", "")  # In the hub's patterns, a star also matches slashes.
    for kind in (MODEL, EXPORT)
    for name in (kind.manifest, *kind.files, *kind.extras)
]


def find_model(name: str | os.PathLike[str]) -> Path:
    """The folder of a model or an export. One from the hub is kept in the hub's own cache."""
    if not (scheme := _SCHEME.match(name := os.fspath(name))):
        return Path(name)
    if not (address := _ADDRESS.fullmatch(name[scheme.end() :].replace("\\", "/"))):
        raise InputError(f"{name} is not of the form hf://OWNER/NAME or hf://OWNER/NAME@REVISION.")
    try:
        folder = fetch_hub_folder(address["repo"], address["revision"], _FILES)
    except DownloadError as error:
        raise DownloadError(
            f"Could not download {name}: {error}. Check the name and the network."
        ) from None
    if not (MODEL.found_in(folder) or EXPORT.found_in(folder)):
        raise InputError(
            f"{name} is not a syngraph model or export. To train on it as an encoder, pass "
            f"--encoder {address['repo']} to syngraph train."
        )
    return folder


def model_name(folder: Path) -> str:
    """What pages call a model. In the hub's cache, its folder is named after a commit."""
    folder = folder.resolve()
    kind, *repo = folder.parent.parent.name.split("--")
    return "/".join(repo) if (kind, folder.parent.name) == ("models", "snapshots") else folder.name
