"""The named models, the recipes that ship with them, and TOML files that describe others."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path

import tomli_w

from syngraph.config import (
    DOCUMENT_WORDS,
    ClassCapsuleConfig,
    CnnConfig,
    Config,
    EncoderConfig,
    FusedConfig,
    LabelConfig,
    LinearConfig,
    NoContextConfig,
    ParsingConfig,
    RecurrentConfig,
    RoutedConfig,
    SpanPairConfig,
    SpanSyntaxConfig,
    TargetCapsuleConfig,
    TargetSyntaxConfig,
    TrainingConfig,
    TypedSyntaxConfig,
    VectorConfig,
)
from syngraph.errors import InputError
from syngraph.utils.formatting import did_you_mean

_BOTH = FusedConfig()
_ATTENTION = FusedConfig(syntax=False)
_SYNTAX = FusedConfig(attention=False)
_NEITHER = FusedConfig(attention=False, syntax=False)

_FOUR_EPOCHS = TrainingConfig(
    auto_epochs=4, batch_size=24, schedule="linear", warmup=0.1, weight_decay=0.01, clip=1.0
)

_BERT = Config(
    parsing=ParsingConfig(max_words=1_000),  # More than fit, so that the tokens decide.
    features=EncoderConfig(
        auto_english="google-bert/bert-base-uncased",
        auto_multilingual="google-bert/bert-base-multilingual-cased",
        finetune=True,
        dropout=0.0,
        over="pieces",
        rate_factor=1.0,
    ),
    context=NoContextConfig(),
    head=LinearConfig(),
    training=_FOUR_EPOCHS.model_copy(update={"learning_rate": 5e-5, "min_steps": 100}),
)


def _variant(context: FusedConfig, head: RoutedConfig | CnnConfig) -> Config:
    """One of Jia and Wang's eight models, which all train alike."""
    return Config(
        features=VectorConfig(finetune="auto"),
        context=context,
        head=head,
        training=TrainingConfig(averaging=0.25, patience=2),
    )


DEFAULT_PRESET = "syntax-bert-capsule"
DEFAULT_ENCODER = EncoderConfig(layers="half", window=128, rate_factor=0.02)
WHOLE_DOCUMENTS = ParsingConfig(max_words=DOCUMENT_WORDS)

PRESETS = {
    "syntax-bert-capsule": Config(
        parsing=WHOLE_DOCUMENTS,
        features=DEFAULT_ENCODER,
        context=TypedSyntaxConfig(),
        head=ClassCapsuleConfig(smoothing=0.1, lexicon=True, prototypes=True, evidence="auto"),
        labels=LabelConfig(joined_rows="auto", extra_share="auto"),
        training=_FOUR_EPOCHS.model_copy(
            update={"learning_rate": 0.0025, "max_steps": 10_000, "update_words": 5_000}
        ),
    ),
    "syntax-at-capsnet": _variant(_BOTH, RoutedConfig()),
    "at-capsnet": _variant(_ATTENTION, RoutedConfig()),
    "syntax-capsnet": _variant(_SYNTAX, RoutedConfig()),
    "capsule-a": _variant(_NEITHER, RoutedConfig()),
    "syntax-at-cnn": _variant(_BOTH, CnnConfig()),
    "at-cnn": _variant(_ATTENTION, CnnConfig()),
    "syntax-cnn": _variant(_SYNTAX, CnnConfig()),
    "textcnn": _variant(_NEITHER, CnnConfig()),
    "bert-capsule": _BERT.model_copy(
        update={"head": ClassCapsuleConfig(loss="hinge", dropout=0.45)}
    ),
    "rnn-capsule": Config(
        context=RecurrentConfig(),
        head=ClassCapsuleConfig(loss="hinge", dropout=0.5, logit_penalty=0.1),
    ),
    "bert": _BERT,
}

_ONE_TARGET = Config(
    parsing=WHOLE_DOCUMENTS,
    features=DEFAULT_ENCODER,
    context=TargetSyntaxConfig(),
    head=TargetCapsuleConfig(),
    training=_FOUR_EPOCHS,
).changed(
    {
        "features.dropout": 0,
        "training.auto_epochs": 5,
        "training.min_steps": 250,
        "training.max_steps": 10_000,
        "training.batch_size": 32,
        "training.learning_rate": 0.003,
        "training.averaging": 0.25,
    }
)
# A relation depends on what its two targets are, which the lower layers know best.
_TWO_TARGETS = _ONE_TARGET.changed(
    {
        "features.layers": "all",
        "context.word_dropout": 0.1,
        "head.shortcut_width": 256,
        "training.auto_epochs": 8,
        "training.min_steps": 500,
    }
)
_EXTRACTOR = Config(
    parsing=WHOLE_DOCUMENTS,
    features=DEFAULT_ENCODER,
    context=SpanSyntaxConfig(),
    head=SpanPairConfig(),
    training=_FOUR_EPOCHS,
).changed(
    {
        "features.layers": "all",
        "features.bands": 2,
        "features.dropout": 0.4,
        "features.auto_english": "distilbert/distilroberta-base",
        "training.auto_epochs": 28,
        "training.patience": 28,
        "training.min_steps": 500,
        "training.max_steps": 10_000,
        "training.batch_size": 16,
        "training.learning_rate": 0.005,
        "training.weight_decay": 0.1,
        "training.averaging": 0.25,
        "training.metric": "micro-f1",
        "training.class_weight": "none",
    }
)
RECIPES = {path.stem: path for path in sorted(Path(__file__).parent.glob("recipes/*.toml"))}

_OPTIONS = {
    "features": ("encoder", "vectors", "finetune"),
    "parsing": ("parser", "lang", "max_words", "keep"),
    "training": ("epochs", "seed", "class_weight", "metric"),
    "labels": ("multi_label", "threshold"),
}


def find_config(model: str | os.PathLike[str], *, targets: int = 0, spans: bool = False) -> Config:
    """The settings of a preset, of a recipe, or of a TOML file.

    They are for rows with so many ``targets``, or for documents with ``spans``. What a file sets
    overrules what its preset takes for those, and its ``[extraction.*]`` tables apply to spans.
    """
    name = os.fspath(model)
    if name == DEFAULT_PRESET and spans:
        return _EXTRACTOR
    if name in PRESETS:
        return _with_targets(name, targets) if targets else PRESETS[name]
    if (path := RECIPES.get(name, Path(name))).is_file():
        return _read_toml(path, targets, spans)
    advice = did_you_mean(name, PRESETS | RECIPES)
    raise InputError(f"{name!r} is not a preset, a recipe or a TOML file. {advice}")


def overridden(config: Config, *changes: Mapping[str, object]) -> Config:
    """``config`` with a user's changes, of which later ones win, and with what they imply.

    Naming vectors or an encoder makes them the features. A rate that was meant for an
    encoder, and is far too low for the other layers alone, goes when its fine-tuning does.
    """
    asked = {key: value for each in changes for key, value in each.items() if value is not None}
    named = [kind for kind in ("vectors", "encoder") if f"features.{kind}" in asked]
    if len(named) > 1:
        raise InputError("A model reads either word vectors or an encoder. Name only one.")
    changed = config.changed({"features.kind": named[0] if named else None, **asked})
    if config.tunes_encoder and not changed.tunes_encoder:
        rate = asked.get("training.learning_rate", TrainingConfig().learning_rate)
        return changed.changed({"training.learning_rate": rate})
    return changed


def nearest_preset(config: Config) -> str:
    if isinstance(config.head, SpanPairConfig):
        return DEFAULT_PRESET
    return min(PRESETS, key=lambda name: len(config.differences_from(PRESETS[name])))


def to_toml(config: Config) -> str:
    return tomli_w.dumps(config.model_dump())


def _with_targets(preset: str, targets: int) -> Config:
    """A target is made of words, so the presets that read subwords read words instead."""
    if preset == DEFAULT_PRESET:
        return _ONE_TARGET if targets == 1 else _TWO_TARGETS
    config = PRESETS[preset]
    return config if config.reads_words else config.changed({"features.over": "words"})


def _read_toml(path: Path, targets: int, spans: bool) -> Config:
    try:
        sections = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        base = str(sections.pop("preset", DEFAULT_PRESET))
        if base not in PRESETS | RECIPES:
            raise InputError(
                f"There is no preset {base!r}. {did_you_mean(base, PRESETS | RECIPES)}"
            )
        for_spans = sections.pop("extraction", {})
        changes = _by_key(sections) | (_by_key(for_spans) if spans else {})
        # What a file merely repeats is no choice, so prepared data may still overrule it.
        config = find_config(base, targets=targets, spans=spans)
        repeated = [f"parsing.{k}" for k, v in config.parsing if changes.get(f"parsing.{k}") == v]
        return overridden(config, {k: v for k, v in changes.items() if k not in repeated})
    except (InputError, tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path}: {error}") from None


def _by_key(sections: object) -> dict[str, object]:
    if not isinstance(sections, dict):
        raise InputError("extraction must be a table, such as [extraction.features].")
    changes: dict[str, object] = {}
    for section, values in sections.items():
        if isinstance(values, dict):
            changes |= {f"{section}.{name}": value for name, value in values.items()}
        else:
            changes[section] = values
    return changes


def setting_changes(options: Mapping[str, object]) -> dict[str, object]:
    """The settings that a command's options, or a ``Classifier``'s arguments, stand for."""
    return {f"{section}.{x}": options.get(x) for section, names in _OPTIONS.items() for x in names}
