"""The results of training, evaluation and comparison, as tables for a person to read."""

from itertools import islice
from pathlib import Path

from syngraph.cli.terminal import format_table, text_width
from syngraph.evaluation.bootstrap import Difference
from syngraph.evaluation.diff import ChangedRow, MetricChange, ModelDiff
from syngraph.evaluation.evaluate import Evaluation
from syngraph.evaluation.extraction import ExtractionEvaluation
from syngraph.evaluation.leaderboard import Comparison
from syngraph.storage.facts import outcome_facts
from syngraph.storage.manifest import REPORT, ModelInfo
from syngraph.tasks.metrics import Confusion, Metrics, PrecisionRecall
from syngraph.tasks.span_metrics import Scores
from syngraph.utils.formatting import ellipsize, ellipsize_middle, plural, points, printable

_MAX_LABELS_IN_MATRIX, _ROWS_SHOWN = 15, 10


def describe_training(
    out: Path,
    info: ModelInfo,
    tested: Evaluation | ExtractionEvaluation | None,
    mistakes: Path | None = None,
) -> str:
    rows = [("model", str(out)), *outcome_facts(info)]
    if isinstance(tested, ExtractionEvaluation):
        count = plural(tested.metrics.rows, "row")
        rows += [(f"test {name}", f"{x:.1%} on {count}") for name, x in tested.headline.items()]
    elif tested is not None:
        rows.append(("test accuracy", _accuracy(tested.metrics)))
        if tested.seen:
            rows.append(("", tested.about_seen()))
        if info.settings.training.metric == "macro-f1":
            rows.append(("test macro-f1", f"{tested.metrics.macro.f1:.1%}"))
    if (out / REPORT).is_file():
        rows.append(("report", str(out / REPORT)))
    if mistakes:
        rows.append(("mistakes", f"{mistakes} (this page quotes your texts)"))
    return format_table(rows)


def describe_evaluation(evaluation: Evaluation | ExtractionEvaluation) -> str:
    if isinstance(evaluation, ExtractionEvaluation):
        return _describe_extraction(evaluation)
    metrics = evaluation.metrics
    counts = {label: of.rows for label, of in metrics.per_label.items()}
    headline = f"{metrics.accuracy_name.capitalize()} {_accuracy(metrics)}"
    if evaluation.seen:
        headline += f". {evaluation.about_seen()}"
    if evaluation.abstention:
        headline += f"\n{evaluation.about_abstention()}"
    parts = [headline, _by_label(metrics, counts, "label", "rows")]
    if metrics.confusion and len(metrics.per_label) <= _MAX_LABELS_IN_MATRIX:
        parts.append(_confusion(metrics.confusion))
    elif evaluation.mistakes:
        parts.append(_most_common_mistakes(evaluation))
    return "\n\n".join([*parts, _coverage(evaluation)])


def _describe_extraction(evaluation: ExtractionEvaluation) -> str:
    figures = " and ".join(f"{name} {value:.1%}" for name, value in evaluation.headline.items())
    parts = [f"Strict {figures} on {plural(evaluation.metrics.rows, 'row')}"]
    for kind in evaluation.kinds:
        scores, wrong = evaluation.metrics.of(kind), evaluation.mistake_counts(kind)
        counts = {label: of.count for label, of in scores.per_label.items()}
        parts.append(_by_label(scores, counts, kind, "count"))
        parts.append(", ".join(f"{count:,} {status}" for status, count in wrong.items()) + ".")
    mistakes = (
        (str(each.document.row), x.status, x.fact.describe(each.document.text), each.text)
        for each in evaluation.mistakes
        for x in each.outcomes
        if x.status and x.kind == evaluation.kind
    )
    if first := list(islice(mistakes, _ROWS_SHOWN)):
        rows = [(*x[:2], ellipsize(x[2], 50), ellipsize(x[3], text_width() - 20)) for x in first]
        table = format_table([("row", "mistake", "", "sentence"), *rows], numeric={0})
        parts.append(f"The first mistakes (--report FILE.html shows more):\n{table}")
    return "\n\n".join(parts)


def _by_label(metrics: Metrics | Scores, counts: dict[str, int], noun: str, counted: str) -> str:
    rows = [
        (noun, "precision", "recall", "F1", counted),
        *((name, *_percentages(x), f"{counts[name]:,}") for name, x in metrics.per_label.items()),
        ("",) * 5,
        ("micro average", *_percentages(metrics.micro), ""),
        ("macro average", *_percentages(metrics.macro), ""),
    ]
    return format_table(rows, numeric=range(1, 5))


def _accuracy(metrics: Metrics) -> str:
    return f"{metrics.accuracy:.1%} on {plural(metrics.rows, 'row')}"


def _percentages(of: PrecisionRecall) -> list[str]:
    return [f"{value:.1%}" for value in (of.precision, of.recall, of.f1)]


def _confusion(confusion: Confusion) -> str:
    labels, counts = confusion.labels, confusion.counts
    header = ["true \\ predicted", *(ellipsize_middle(label, 13) for label in labels)]
    rows = [[label, *map("{:,}".format, row)] for label, row in zip(labels, counts, strict=True)]
    return format_table([header, *rows], numeric=range(1, len(header)))


def _most_common_mistakes(evaluation: Evaluation) -> str:
    mistakes = evaluation.most_common_mistakes(_MAX_LABELS_IN_MATRIX)
    rows = [(", ".join(true), ", ".join(found), f"{count:,}") for true, found, count in mistakes]
    table = format_table([("true", "predicted", "rows"), *rows], numeric={2})
    return f"The most common mistakes:\n{table}"


def _coverage(evaluation: Evaluation) -> str:
    header = ("--min-score", "answered", evaluation.metrics.accuracy_name)
    rows = [
        (f"{line.min_score:g}", f"{line.coverage:.1%}", f"{line.accuracy:.1%}")
        for line in evaluation.coverage
    ]
    error = f"Calibration error {evaluation.calibration_error:.3f}"
    return f"{error}\n\n{format_table([header, *rows], numeric={1, 2})}"


def describe_diff(diff: ModelDiff) -> str:
    header = (f"on {plural(diff.rows, 'row')}", "old", "new", "points", "95% interval", "")
    overall = [(name, *_change_cells(change)) for name, change in diff.figures.items()]
    labels = [(f"F1 of {name}", *_change_cells(change)) for name, change in diff.per_label.items()]
    table = format_table([header, *overall, ("",) * 6, *labels], numeric=range(1, 5))
    parts = [diff.verdict, table]
    for change in ("broken", "fixed", "still wrong"):
        if rows := [row for row in diff.changed if row.change == change]:
            parts.append(_changed_rows(change, rows))
    return "\n\n".join(parts if diff.changed else [*parts, "No row changed."])


def _difference(of: Difference) -> tuple[str, str, str]:
    return points(of.difference), f"{points(of.low)} to {points(of.high)}", of.verdict


def _change_cells(of: MetricChange) -> tuple[str, ...]:
    return f"{of.old:.1%}", f"{of.new:.1%}", *_difference(of)


def _changed_rows(change: str, rows: list[ChangedRow]) -> str:
    shown = [
        (str(x.row), *map(", ".join, (x.truth, x.old, x.new)), _about(x))
        for x in rows[:_ROWS_SHOWN]
    ]
    rest = f" (the first {_ROWS_SHOWN}; --json has them all)" if len(rows) > _ROWS_SHOWN else ""
    table = format_table([("row", "true", "old", "new", "text"), *shown], numeric={0})
    return f"{plural(len(rows), 'row')} {change}{rest}:\n{table}"


def _about(row: ChangedRow) -> str:
    note = f"({row.note}) " if row.note else ""
    subject = "".join(f"[{target}] " for target in row.targets)
    return note + ellipsize(subject + row.text, text_width())


def describe_comparison(comparison: Comparison) -> str:
    rows = [
        ("model", "mean", "std. dev.", "seconds to fit", "against the best", "95% interval", "")
    ]
    for model in comparison.models:
        spread = "" if model.spread is None else f"{100 * model.spread:.1f}"
        against = _difference(gap) if (gap := comparison.against_best(model)) else ("", "", "")
        rows.append((model.name, f"{model.mean:.1%}", spread, f"{model.seconds:,.0f}", *against))
    verdicts = "\n".join(map(printable, [*comparison.verdicts(), *comparison.notes]))
    return f"{comparison.basis}\n\n{format_table(rows, numeric=range(1, 6))}\n\n{verdicts}".rstrip()
