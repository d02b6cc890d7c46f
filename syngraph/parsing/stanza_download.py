"""Stanza's models, in Stanza's own folder and layout so that the two share them.

Stanza's downloader has no timeout and asks for its index on every call, so only its
knowledge of which files a pipeline needs is used.
"""

import json
import re
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from stanza.resources import common

from syngraph.config import MULTILINGUAL
from syngraph.errors import DownloadError, InputError, option
from syngraph.parsing.language import base_language
from syngraph.utils import download

PROCESSORS = ("tokenize", "pos", "lemma", "depparse")
"""Stanza adds ``mwt`` itself, for the languages that have multi-word tokens."""

_HUB_URL = re.compile(r"https://huggingface\.co/([^/]+/[^/]+)/resolve/([^/]+)/(.+)")
_TRADITIONAL_CHINESE = re.compile(r"zh[-_](hant|tw|hk|mo)\b", re.IGNORECASE)


class StanzaModels(NamedTuple):
    folder: Path
    lang: str
    files: list[Path]


def has_stanza_models(lang: str) -> bool:
    """Whether Stanza's own folder can parse ``lang`` without a download."""
    try:
        find_stanza_models(lang, Path(common.DEFAULT_MODEL_DIR))
    except InputError:
        return False
    return True


def find_stanza_models(lang: str, folder: Path | None = None) -> StanzaModels:
    """The models in ``folder``; or those in Stanza's own, downloaded if needed."""
    if folder is None:
        folder = Path(common.DEFAULT_MODEL_DIR)
        download.fetch_once(
            folder / "resources.json",
            f"Stanza's models for {lang}",
            partial(_download, lang, folder),
            remedy=f"Check the network, or pass {option('parser', 'stanza:FOLDER')} with models "
            "downloaded on another machine.",
            is_done=lambda _: has_stanza_models(lang),
        )
    index = _read_index(folder)
    code = _stanza_code(index, lang)
    files = [folder / code / name for name in _needed(index, code)]
    for file in files:
        if not file.is_file():
            raise InputError(f"Stanza's model {file} is missing. Download it again.")
    return StanzaModels(folder.resolve(), code, files)


def _read_index(folder: Path) -> Any:
    try:
        return json.loads((folder / "resources.json").read_bytes())
    except (OSError, ValueError):
        raise InputError(
            f"{folder} is not a folder of Stanza models: it has no readable resources.json."
        ) from None


def _stanza_code(index: Any, lang: str) -> str:
    """Stanza's own code for the language, such as ``zh-hans`` for ``zh-CN``."""
    nearest = "zh-hant" if _TRADITIONAL_CHINESE.match(lang) else base_language(lang)
    code = lang if lang in index else nearest
    entry = index.get(code)
    if isinstance(entry, dict) and "alias" in entry:
        return _stanza_code(index, entry["alias"])
    if not isinstance(entry, dict) or "depparse" not in entry:
        raise InputError(
            f"Stanza's index lists no parser for the language {lang!r}. Pass "
            f"{option('lang', MULTILINGUAL)}, which needs none, or a code such as en, de or zh."
        )
    return code


def _needed(index: Any, code: str) -> dict[str, list[str | None]]:
    """Each file that the parser reads, with its MD5s: there are two while it is being replaced."""
    defaults = dict.fromkeys(PROCESSORS, "default")
    with common.logging_level_context("ERROR", None):  # It warns whenever it adds mwt.
        chosen = common.maintain_processor_list(index, code, None, defaults)
    models = common.flatten_processor_list(common.add_dependencies(index, code, chosen))
    return {
        f"{kind}/{package}.pt": [entry.get("md5"), entry.get("alternate_md5")]
        for kind, package in sorted(models)
        # Some processors, such as the identity lemmatiser, have no file.
        if (entry := index[code].get(kind, {}).get(package)) is not None
    }


def _download(lang: str, folder: Path, scratch: Path) -> Path:
    """Put the language's models in place, and return the index that lists them."""
    release = common.DEFAULT_RESOURCES_VERSION
    try:
        old = _read_index(folder)
    except InputError:
        old = {}
    try:  # Stanza replaces models in place, so the checksums on disk may be stale.
        index = download.fetch_json(f"{common.DEFAULT_RESOURCES_URL}/resources_{release}.json")
    except DownloadError:
        if not old:
            raise
        index = old

    code = _stanza_code(index, lang)
    needed, models = _needed(index, code), folder / code
    template = common.expand_model_url(index, common.DEFAULT_MODEL_URL)
    # The missing ones come last, so that a mix of old and new models never looks complete.
    for name in sorted(needed, key=lambda name: not (models / name).exists()):
        path, md5 = models / name, needed[name]
        if not path.exists() or not (index is old or download.has_checksum(path, "md5", md5)):
            url = template.format(resources_version=release, lang=code, filename=name)
            path.parent.mkdir(parents=True, exist_ok=True)
            download.verify(_fetch_model(url, scratch), "md5", md5).replace(path)

    # Other languages keep their entries, which describe the models that they have on disk.
    merged = index | old | {key: index[key] for key in (lang, code, "url") if key in index}
    (scratch / "resources.json").write_text(json.dumps(merged), encoding="utf-8")
    return scratch / "resources.json"


def _fetch_model(url: str, scratch: Path) -> Path:
    if on_hub := _HUB_URL.fullmatch(url):
        repo, revision, name = on_hub.groups()
        return download.fetch_hub_file(repo, name, revision, scratch)
    return download.fetch_file(url, scratch)
