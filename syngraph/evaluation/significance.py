"""The paired bootstrap, for predictions that a user made."""

from collections.abc import Callable, Iterable, Mapping
from itertools import chain, compress
from typing import Any, TypeVar, get_args

from syngraph.config import Metric
from syngraph.data.example import LabelValue, as_rows
from syngraph.data.python_labels import (
    IGNORED,
    as_label_sets,
    has_repeats,
    label_columns,
    label_names,
)
from syngraph.errors import InputError
from syngraph.evaluation.bootstrap import Difference, PairedBootstrap
from syngraph.evaluation.scoring import Answers, scoring_for
from syngraph.io.documents import documents_of
from syngraph.tasks.extracted import ExtractedDocument
from syngraph.tree import is_spacy
from syngraph.utils.formatting import did_you_mean, plural

Result = TypeVar("Result")
Arguments = Mapping[str, list[Any]]


def significance(
    truth: Iterable[Any],
    predicted_a: Iterable[Any],
    predicted_b: Iterable[Any],
    *,
    metric: Metric | None = None,
    groups: Iterable[Any] | None = None,
) -> Difference:
    """Test whether two models differ on the same rows, with the paired bootstrap of ``compare``.

    Each row is a label, a set of labels, 0s and 1s, a list with a label for each word, or a
    document as for ``Extractor.fit``. Documents are judged on their relations, or on their spans if
    the true ones have no relations. A true label of ``None`` or -100 is skipped.

    The result has ``difference``, which is a's score minus b's, and its 95% interval from ``low``
    to ``high``. It also has ``significant``, and a ``verdict`` on a, such as ``"better"``. The
    interval covers the choice of rows, and not the seed.

    Args:
        metric: ``accuracy``, ``macro-f1`` or ``micro-f1``. The default is accuracy, and micro F1
            for documents.
        groups: Rows with the same value are drawn together. For the words of a batch, pass
            ``data.batch``, since the mistakes in one sentence are related.

    Example:
        result = syngraph.significance(labels, labels, ["positive"] * len(labels))
        print(result.verdict, result.difference, result.low, result.high)
    """
    if metric not in (None, *get_args(Metric)):
        advice = did_you_mean(str(metric), get_args(Metric))
        raise InputError(f"There is no metric {metric!r}. {advice}")
    given = {"truth": truth, "predicted_a": predicted_a, "predicted_b": predicted_b}
    rows = _each(_rows, given)
    count = len(rows["truth"])
    keys = list(range(count)) if groups is None else _each(_rows, {"groups": groups})["groups"]
    if not count:
        raise InputError("truth has no rows.")
    for name, values in {**rows, "groups": keys}.items():
        if len(values) != count:
            raise InputError(f"truth has {plural(count, 'row')}, and {name} has {len(values):,}.")

    if isinstance(rows["truth"][0], Mapping) or is_spacy(rows["truth"][0]):
        answers, metric = _facts(rows), metric or "micro-f1"
    else:
        if _are_word_labels(rows):
            keys = [key for key, words in zip(keys, rows["truth"], strict=True) for _ in words]
            rows = {name: list(chain(*values)) for name, values in rows.items()}
        scored = [label not in (None, IGNORED) for label in rows["truth"]]
        keys = list(compress(keys, scored))
        answers = _label_sets({name: list(compress(x, scored)) for name, x in rows.items()})
    if not keys:
        raise InputError("truth has no labels.")
    numbers = {key: at for at, key in enumerate(dict.fromkeys(map(str, keys)))}
    true, first, second = answers
    bootstrap = PairedBootstrap(
        true, {"a": [first], "b": [second]}, [numbers[str(x)] for x in keys]
    )
    return bootstrap.difference("a", "b", metric or "accuracy")


def _each(read: Callable[[Any], Result], arguments: Mapping[str, Any]) -> dict[str, Result]:
    """An error names the argument."""
    results = {}
    for name, values in arguments.items():
        try:
            results[name] = read(values)
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
    return results


def _rows(values: Any) -> list[Any]:
    """As plain Python, from lists, arrays, tensors and pandas' tables."""
    values = values.toarray() if hasattr(values, "toarray") else values
    values = values.to_numpy() if hasattr(values, "to_numpy") else values
    rows = as_rows(values, "rows")
    rows = [row.to_dict() if isinstance(row, ExtractedDocument) else row for row in rows]
    return [row.tolist() if hasattr(row, "tolist") else row for row in rows]


def _facts(rows: Arguments) -> list[Answers]:
    documents = _each(documents_of, rows)
    for name, own in documents.items():
        for ours, true in zip(own, documents["truth"], strict=True):
            if ours.text != true.text:
                raise InputError(f"Document {ours.row} has another text in {name} than in truth.")
    scoring = scoring_for(documents["truth"])
    return [list(map(scoring.truth, own)) for own in documents.values()]


def _are_word_labels(rows: Arguments) -> bool:
    """Unlike sets of labels, they repeat within a row."""
    every = list(chain(*rows.values()))
    if not all(isinstance(row, list | tuple) for row in every) or label_columns(rows["truth"]):
        return False
    if not any(has_repeats(list(map(str, row))) for row in every):
        return False
    for name, values in rows.items():
        for number, (row, true) in enumerate(zip(values, rows["truth"], strict=True), start=1):
            if len(row) != len(true):
                words = plural(len(true), "label")
                raise InputError(f"Row {number} has {words} in truth, and {len(row)} in {name}.")
    return True


def _label_sets(rows: Arguments) -> list[Answers]:
    columns = label_columns(rows["truth"])

    def read(values: list[Any]) -> list[tuple[LabelValue, ...]]:
        if len(label_columns(values) or ()) != len(columns or ()):
            raise InputError("Give it the shape of truth, with as many columns of 0s and 1s.")
        return as_label_sets(values, columns)

    sets = _each(read, rows)
    true = set(chain(*sets["truth"]))
    for name, own in sets.items():
        if any(isinstance(x, float) and x % 1 and x not in true for x in chain(*own)):
            raise InputError(f"{name} has scores. Give the predicted labels instead.")
    names = _each(lambda own: label_names([*sets["truth"], *own]), sets)
    return [[[names[name][x] for x in row] for row in own] for name, own in sets.items()]
