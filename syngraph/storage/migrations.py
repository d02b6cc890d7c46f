"""All that syngraph knows of what earlier releases stored. No other module does.

A manifest is upgraded as it is read. Unfinished work goes on with the defaults that it began with.
"""

import logging
from dataclasses import asdict
from typing import Any

from syngraph.config import DOCUMENT_WORDS, Config, ParsingConfig
from syngraph.data.options import ReadOptions

log = logging.getLogger(__name__)

DEFAULTS_VERSION = 3
"""Checkpoints and comparisons record it, so that a later release can go on with them."""

_EARLIER_LIMIT = 400

# For each version: the settings that later ones changed, with their later and their earlier value.
_CHANGED_DEFAULTS: dict[int, dict[str, tuple[object, object]]] = {
    1: {
        "head.prototypes": (True, False),
        "head.logit_penalty": (0.1, 0),
        "head.evidence": ("auto", False),
        "labels.joined_rows": ("auto", 0.5),
        "labels.extra_share": ("auto", 0.05),
        "training.basic_splits": (False, True),
    },
    2: {
        "features.window": (128, 0),
        "features.pooling": ("auto", "mean"),
        "training.match_context": (True, False),
        "training.update_words": (5_000, 0),
    },
}
# Stored hashes leave these out while they have the value that gives the first release's behaviour.
_ADDED_SETTINGS: dict[str, object] = {
    "features.prefix": "",
    "features.window": 0,
    "features.bands": 1,
    "features.pooling": "mean",
    "context.attention_rate_factor": 1.0,
    "head.prototypes": False,
    "head.stride": 1,
    "head.evidence": False,
    "head.logit_penalty": 0.0,
    "training.finder_weight": 1.0,
    "training.group_by_length": True,
    "training.match_context": False,
    "training.update_words": 0,
}
_ADDED_READ_OPTIONS = "target_columns line_format quote split_column learn_none task".split()


def upgrade_model(manifest: dict[str, Any]) -> dict[str, Any]:
    """That of a model or an export. Before it recorded its task, it read all of a text."""
    if "task" in manifest:
        return manifest
    targets, settings = manifest.get("num_targets", 0), manifest["settings"]
    is_basic = manifest.get("split_version", 1) == 1
    training = settings["training"] | {"basic_splits": is_basic, "match_context": False}
    if settings["features"]["kind"] == "encoder":
        settings = settings | {"features": settings["features"] | {"pooling": "mean"}}
    task = {
        "kind": "target-classification" if targets else "text-classification",
        "targets": targets,
        "finds_targets": manifest.get("finds_targets", False),
    }
    return manifest | {"task": task, "settings": settings | {"training": training}}


def upgrade_prepared(manifest: dict[str, Any]) -> dict[str, Any]:
    """Where the earlier default limit cut no text, the data holds whole documents."""
    if "targets" in manifest:
        return manifest
    parsing, splits = manifest["parsing"], manifest["splits"].values()
    if parsing["max_words"] == _EARLIER_LIMIT and not any(x["cut_texts"] for x in splits):
        parsing = parsing | {"max_words": DOCUMENT_WORDS}
    targets = len(manifest["reading"].get("target_columns", ()))
    return manifest | {"parsing": parsing, "targets": targets}


def earlier_parsing(parsing: ParsingConfig) -> dict[str, object]:
    """What the key of upgraded prepared data was made from."""
    return parsing.model_dump() | {"max_words": _EARLIER_LIMIT}


def defaults_version(record: dict[str, Any]) -> int:
    """That of a checkpoint's record, or of a comparison's marker."""
    return int(record.get("defaults_version", record.get("split_version", 1)))


def with_defaults_of(version: int, config: Config) -> Config:
    """The settings that the same command gave when the work began."""
    for earlier in range(DEFAULTS_VERSION - 1, version - 1, -1):
        current, changed = config.by_key(), _CHANGED_DEFAULTS[earlier].items()
        config = config.changed({k: then for k, (now, then) in changed if current.get(k) == now})
    if version < 3 and config.parsing.max_words == DOCUMENT_WORDS:
        # It was unset, so that the limit of any prepared data stood.
        chosen = config.parsing.model_dump(exclude_unset=True, exclude={"max_words"})
        config = config.model_copy(update={"parsing": ParsingConfig(**chosen)})
    if version < DEFAULTS_VERSION:
        log.warning(
            "An earlier release began this work, so it goes on with that release's default "
            "settings. To use the current ones, start again in a new folder."
        )
    return config


def hashed_settings(config: Config) -> dict[str, object]:
    """What two runs must share to be the same. Their parser and splits are compared as data."""
    settings = config.by_key()
    if "head.prototypes" in settings:
        settings["head.prototypes"] = config.has_prototypes
    depth = type(config.context).model_fields.get("syntax_layers")
    added = _ADDED_SETTINGS | {"context.syntax_layers": depth and depth.default}
    return {
        key: value
        for key, value in settings.items()
        if key not in ("parsing.parser", "training.basic_splits")
        and (key, value) not in added.items()
    }


def hashed_splits(config: Config) -> list[int]:
    """What a comparison's hash holds of its splits."""
    return [] if config.training.basic_splits else [2]


def hashed_read_options(options: ReadOptions) -> dict[str, object]:
    given, defaults = asdict(options), asdict(ReadOptions())
    return {k: v for k, v in given.items() if k not in _ADDED_READ_OPTIONS or v != defaults[k]}
