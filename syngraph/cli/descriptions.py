"""Results, put into words and tables for a person to read."""

import platform
from pathlib import Path
from typing import TYPE_CHECKING

from syngraph.cli.terminal import aligned, shortened
from syngraph.disk.cache import cache_folder
from syngraph.presets import DEFAULT_PRESET, PRESETS, RECIPES, find_config, nearest_preset
from syngraph.wording import counted, listed

if TYPE_CHECKING:
    from syngraph.graphs.prepared import PreparedInfo
    from syngraph.metrics import Confusion, Evaluation, Figures
    from syngraph.parsing.parser import ParsedWith
    from syngraph.trained.model import ModelInfo

_MOST_LABELS_IN_MATRIX = 15


def describe_evaluation(evaluation: "Evaluation") -> str:
    rows = [
        ("label", "precision", "recall", "F1", "rows"),
        *((name, *_percentages(f), f"{f.rows:,}") for name, f in evaluation.per_label.items()),
        ("",) * 5,
        ("micro average", *_percentages(evaluation.micro), ""),
        ("macro average", *_percentages(evaluation.macro), ""),
    ]
    what = "Accuracy" if evaluation.confusion else "Exact match"
    parts = [f"{what} {_accuracy(evaluation)}", aligned(rows, numeric=range(1, 5))]
    if evaluation.confusion:
        parts.append(_confusion(evaluation.confusion))
    return "\n\n".join(parts)


def describe_training(out: Path, info: "ModelInfo", tested: "Evaluation | None") -> str:
    rows = [("model", str(out)), *_outcome(info)]
    if tested is not None:
        rows.append(("test accuracy", _accuracy(tested)))
        if info.settings.training.metric == "macro-f1":
            rows.append(("test macro-f1", f"{tested.macro.f1:.1%}"))
    return aligned(rows)


def describe_model(folder: Path, info: "ModelInfo") -> str:
    base = info.preset if info.preset in PRESETS | RECIPES else nearest_preset(info.settings)
    changed = info.settings.differences_from(find_config(base))
    return aligned(
        [
            ("model", str(folder)),
            ("preset", base if base == info.preset else f"{base}, as changed by {info.preset}"),
            ("settings", ", ".join(f"{key}={value}" for key, value in changed.items())),
            ("labels", _labels(info.labels, multi_label=info.multi_label)),
            ("parser", _parser(info.parsing)),
            *([("parameters", f"{info.parameters:,} trained")] if info.parameters else []),
            ("trained on", f"{counted(info.rows['train'], 'row')}, with seed {info.seed}"),
            *_outcome(info),
            ("made with", ", ".join(f"{name} {number}" for name, number in info.versions.items())),
        ]
    )


def describe_prepared(folder: Path, info: "PreparedInfo") -> str:
    return aligned(
        [
            ("prepared data", str(folder)),
            *(
                (name, f"{counted(split.rows, 'row')}, {split.cut_texts:,} cut")
                for name, split in info.splits.items()
            ),
            ("labels", _labels(info.leading.labels, multi_label=info.leading.multi_label)),
            ("parser", _parser(info.parsing)),
        ]
    )


def describe_installation() -> str:
    from syngraph.downloads.spacy_models import downloaded_spacy_models
    from syngraph.downloads.stanza_models import has_stanza_models
    from syngraph.runtime import Runtime, library_versions

    presets = (name + " (default)" * (name == DEFAULT_PRESET) for name in PRESETS)
    return aligned(
        [
            ("presets", ", ".join(presets)),
            ("recipes", ", ".join(RECIPES)),
            ("Python", platform.python_version()),
            *library_versions().items(),
            ("device", str(Runtime.choose().device)),
            ("cache", str(cache_folder())),
            ("spaCy downloads", ", ".join(downloaded_spacy_models()) or "none"),
            ("Stanza's English", "on disk" if has_stanza_models("en") else "not downloaded"),
        ]
    )


def _outcome(info: "ModelInfo") -> list[tuple[str, str]]:
    rows = [("epoch kept", f"{info.best_epoch} of {info.epochs}")]
    if (score := info.val_score) is not None:
        rows.append(
            (
                f"validation {info.settings.training.metric}",
                f"{score:.1%} on {counted(info.rows['val'], 'row')}",
            )
        )
    return rows


def _accuracy(evaluation: "Evaluation") -> str:
    return f"{evaluation.accuracy:.1%} on {counted(evaluation.rows, 'row')}"


def _percentages(figures: "Figures") -> list[str]:
    return [f"{value:.1%}" for value in (figures.precision, figures.recall, figures.f1)]


def _labels(labels: list[str], *, multi_label: bool) -> str:
    return listed(labels, most=30) + (" (several a text)" if multi_label else "")


def _parser(parsing: "ParsedWith") -> str:
    return f"{parsing.title}, language {parsing.lang}, at most {parsing.max_words} words"


def _confusion(confusion: "Confusion") -> str:
    labels, counts = confusion.labels, confusion.counts
    if len(labels) <= _MOST_LABELS_IN_MATRIX:
        header = ["true \\ predicted", *(shortened(label, 12) for label in labels)]
        rows = [
            [label, *map("{:,}".format, row)] for label, row in zip(labels, counts, strict=True)
        ]
        return aligned([header, *rows], numeric=range(1, len(header)))
    mistakes = [
        (true, predicted, count)
        for true, row in zip(labels, counts, strict=True)
        for predicted, count in zip(labels, row, strict=True)
        if count and predicted != true
    ]
    commonest = sorted(mistakes, key=lambda mistake: -mistake[2])[:_MOST_LABELS_IN_MATRIX]
    rows = [[true, predicted, f"{count:,}"] for true, predicted, count in commonest]
    title = "The commonest mistakes (--json has the whole confusion matrix):\n"
    return title + aligned([["true", "predicted", "rows"], *rows], numeric={2})
