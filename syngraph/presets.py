"""The named models, and TOML files that describe others."""

import os
import tomllib
from pathlib import Path

import tomli_w

from syngraph.config import Config
from syngraph.errors import InputError
from syngraph.wording import suggestion

DEFAULT_PRESET = "syntax-at-capsnet"

PRESETS = {"syntax-at-capsnet": Config()}


def find_config(model: str | os.PathLike[str]) -> Config:
    """The settings of a preset, or of a TOML file."""
    name = os.fspath(model)
    if name in PRESETS:
        return PRESETS[name]
    if Path(name).is_file():
        return _read_toml(Path(name))
    raise InputError(f"{name!r} is neither a preset nor a TOML file. {suggestion(name, PRESETS)}")


def to_toml(config: Config) -> str:
    return tomli_w.dumps(config.model_dump())


def _read_toml(path: Path) -> Config:
    try:
        sections = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        changes: dict[str, object] = {}
        for section, values in sections.items():
            if isinstance(values, dict):
                changes |= {f"{section}.{name}": value for name, value in values.items()}
            else:
                changes[section] = values
        return Config().changed(changes)
    except (InputError, tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path}: {error}") from None
