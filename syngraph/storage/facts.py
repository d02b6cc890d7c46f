"""Descriptions of a model or of prepared data, as lines for people to read."""

from syngraph.parsing.parser import ParserInfo
from syngraph.presets import PRESETS, RECIPES, nearest_preset
from syngraph.storage.manifest import ExportInfo, ModelInfo
from syngraph.tasks.registry import task_for_rows
from syngraph.utils.formatting import plural, quote_list

Fact = tuple[str, str]


def model_facts(info: ModelInfo) -> list[Fact]:
    base = info.preset if info.preset in PRESETS | RECIPES else nearest_preset(info.settings)
    task = info.build_task()
    changed = info.settings.differences_from(info.preset_config(base))
    thresholds = [f"{label} {value:.2f}" for label, value in info.thresholds.items()]
    others = f" and {plural(info.unlabelled, 'unlabelled text')}" if info.unlabelled else ""
    return [
        ("preset", base if base == info.preset else f"{base}, as changed by {info.preset}"),
        ("settings", ", ".join(f"{key}={value}" for key, value in changed.items())),
        labels_fact(info.labels, multi_label=info.multi_label),
        *task_for_rows(info.task.targets).row_facts(info.task.targets, info.reading.target_columns),
        *task.facts(),
        parser_fact(info.parsing),
        *(("transform", transform.name) for transform in info.transforms),
        *([("parameters", f"{info.parameters:,} trained")] if info.parameters else []),
        ("trained on", f"{plural(info.rows['train'], 'row')}{others}, with seed {info.seed}"),
        *outcome_facts(info),
        (
            "scores",
            "calibrated" if info.is_calibrated else "not calibrated",
        ),
        *([("tuned thresholds", ", ".join(thresholds))] if thresholds else []),
        ("made with", ", ".join(f"{name} {number}" for name, number in info.versions.items())),
    ]


def export_facts(info: ExportInfo) -> list[Fact]:
    thresholds = [(name.replace("_", "-"), f"{x:g}") for name, x in info.abstention if x]
    return [("weights", "int8" if info.int8 else "float32"), *thresholds, *model_facts(info)]


def outcome_facts(info: ModelInfo) -> list[Fact]:
    if info.best_epoch:
        facts = [("epoch kept", f"{info.best_epoch} of {info.epochs}")]
    else:
        why = " (further training did not improve it)" if info.epochs or info.folds else ""
        facts = [("classifier", f"few-shot{why}")]
    if info.val_score is not None:
        rows = plural(info.rows["train" if info.folds else "val"], "row")
        folds = f", cross-validated in {info.folds} folds" if info.folds else ""
        score = f"{info.val_score:.1%} on {rows}{folds}"
        facts.append((f"validation {info.settings.training.metric}", score))
    return [*facts, *(("note", note) for note in info.notes)]


def labels_fact(labels: list[str], *, multi_label: bool) -> Fact:
    return "labels", quote_list(labels, most=30) + (" (multi-label)" if multi_label else "")


def parser_fact(parsing: ParserInfo) -> Fact:
    return (
        "parser",
        f"{parsing.title}, language {parsing.lang}, at most {parsing.max_words:,} words",
    )
