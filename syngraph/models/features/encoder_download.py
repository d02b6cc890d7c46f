"""Hugging Face encoders: a folder, or a download into the hub library's own cache."""

import json
import logging
from collections.abc import Collection
from fnmatch import fnmatch
from functools import cache
from pathlib import Path
from typing import Any

from huggingface_hub import errors, try_to_load_from_cache

from syngraph.config import EncoderConfig
from syngraph.errors import DownloadError, InputError, option
from syngraph.parsing.language import base_language
from syngraph.utils import download

log = logging.getLogger(__name__)

_TOKENIZER = ("tokenizer.json", "vocab.txt", "vocab.json", "*.model")
_DESCRIPTIONS = ("config.json", "tokenizer_config.json", "*_tokens*.json", "merges.txt")
_POOLING = "1_Pooling/config.json"
# Older versions of sentence-transformers write a flag for each mode, and not its name.
_POOLING_FLAGS = {
    "pooling_mode_cls_token": "cls",
    "pooling_mode_lasttoken": "lasttoken",
    "pooling_mode_max_tokens": "max",
    "pooling_mode_mean_tokens": "mean",
}
# Best first: the shards, then the file that shows them to be complete.
_WEIGHTS = (
    ("model.safetensors",),
    ("model-*-of-*.safetensors", "model.safetensors.index.json"),
    ("pytorch_model.bin",),
    ("pytorch_model-*-of-*.bin", "pytorch_model.bin.index.json"),
)


def find_encoder(name: str) -> Path:
    """The folder of a new model's encoder, given its name or a path. It may be downloaded."""
    folder = _locate(name)
    config = _checked_config(name, folder)
    if _is_causal(config):
        _warn_once(
            f"{name} is a causal language model, so no token sees those after it. "
            "A bidirectional encoder of its size usually classifies better."
        )
    if _custom_classes(config):
        _warn_once(f"{name} has custom code, which is never run. transformers' code is used.")
    return folder


def weight_files(folder: Path) -> list[Path]:
    return [folder / name for name in _weights(_names_in(folder))]


def read_pooling(folder: Path) -> str:
    """How the encoder was trained to pool a text: ``cls``, ``lasttoken``, ``max`` or ``mean``.

    The mean is also used for a combination of modes, or for a weighted mean.
    """
    if not (path := folder / _POOLING).is_file():
        return "mean"
    try:
        config = dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError):
        raise ValueError(f"its {_POOLING} is not a JSON object.") from None
    named = config.get("pooling_mode")
    modes = [x for flag, x in _POOLING_FLAGS.items() if config.get(flag) or named in (x, [x])]
    return modes[0] if len(modes) == 1 else "mean"


def _locate(name: str) -> Path:
    if (folder := Path(name).expanduser()).is_dir():
        _check_complete(name, _names_in(folder))
        return folder.absolute()
    try:
        config = try_to_load_from_cache(name, "config.json")
    except errors.HFValidationError:
        raise InputError(
            f"{name!r} is neither a folder nor a Hugging Face name like intfloat/e5-small-v2."
        ) from None
    if isinstance(config, str) and _missing(_names_in(Path(config).parent)) is None:
        return Path(config).parent
    try:
        return _download(name)
    except DownloadError as error:
        raise DownloadError(
            f"Could not download the encoder {name}: {error}. "
            f"Check the name and the network, or give {option('encoder')} a folder."
        ) from None


def _download(name: str) -> Path:
    files = [file for file in download.list_hub_files(name) if "/" not in file or file == _POOLING]
    _check_complete(name, files)
    _checked_config(name, download.fetch_hub_file(name, "config.json").parent)
    log.info("Downloading the encoder %s.", name)
    # The weights come last, so that a folder which has them is complete.
    for file in (*_matching(files, (_POOLING, *_DESCRIPTIONS, *_TOKENIZER)), *_weights(files)):
        path = download.fetch_hub_file(name, file)
    return path.parent


def _checked_config(name: str, folder: Path) -> dict[str, Any]:
    """Refuse a model that transformers would silently load as another architecture."""
    import transformers

    refusal = f"{name} cannot be used as an encoder:"
    try:
        config = dict(json.loads((folder / "config.json").read_bytes()))
    except (ValueError, TypeError):
        raise InputError(f"{refusal} its config.json is not a JSON object.") from None
    # Listing the names in transformers is slow, and most encoders have no custom classes.
    if (custom := _custom_classes(config)) and not custom <= set(dir(transformers)):
        raise InputError(
            f"{refusal} it needs custom code, which syngraph never runs. Choose another."
        )
    is_relative = config.get("position_embedding_type") in ("relative_key", "relative_key_query")
    if is_relative and config.get("model_type") != "modernbert":  # It has never read that key.
        raise InputError(
            f"{refusal} transformers would ignore its relative position embeddings. Choose another."
        )
    return config


def _custom_classes(config: dict[str, Any]) -> set[str]:
    """The classes that the repository's own code defines. It lists them as ``module.Class``."""
    return {str(path).rpartition(".")[2] for path in (config.get("auto_map") or {}).values()}


def _is_causal(config: dict[str, Any]) -> bool:
    from transformers.models.auto import modeling_auto as auto

    if config.get("use_bidirectional_attention") or config.get("is_causal") is False:
        return False
    bidirectional = {*auto.MODEL_FOR_MASKED_LM_MAPPING_NAMES, "xlnet", "bert-generation"}
    decoders = auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES.keys() - bidirectional
    return bool(config.get("is_decoder")) or str(config.get("model_type")) in decoders


@cache  # Once, though each fold and seed looks the encoder up.
def _warn_once(message: str) -> None:
    log.warning("%s", message)


def _check_complete(name: str, files: Collection[str]) -> None:
    if missing := _missing(files):
        raise InputError(
            f"{name} is not a complete encoder: it has no {missing}. "
            "Both the model and its tokenizer must have been saved with save_pretrained."
        )


def _missing(files: Collection[str]) -> str | None:
    needed = {
        "config.json": "config.json" in files,
        "weights": _weights(files),
        # Without these, transformers would load a tokenizer that gives only [UNK].
        "tokenizer files": _matching(files, _TOKENIZER),
    }
    return next((what for what, found in needed.items() if not found), None)


def _weights(files: Collection[str]) -> list[str]:
    return next((_matching(files, form) for form in _WEIGHTS if form[-1] in files), [])


def _matching(files: Collection[str], patterns: Collection[str]) -> list[str]:
    return [file for pattern in patterns for file in sorted(files) if fnmatch(file, pattern)]


def _names_in(folder: Path) -> list[str]:
    return [path.name for path in folder.iterdir() if path.is_file()]


def resolve_encoder(config: EncoderConfig, lang: str) -> EncoderConfig:
    if config.encoder == "auto":
        name = config.auto_english if base_language(lang) == "en" else config.auto_multilingual
        config = config.model_copy(update={"encoder": name})
    find_encoder(config.encoder)
    return config
