"""Labels given in Python: strings, numbers, lists of them, or a matrix of 0s and 1s."""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from itertools import compress
from typing import Any

import numpy as np

from syngraph.data.example import LabelValue, as_list, encodable, is_missing
from syngraph.data.labels import NO_LABEL
from syngraph.errors import InputError
from syngraph.utils.formatting import quote_list

IGNORED = -100
"""The ``y`` of a node without a label. torch's losses skip it."""


def label_columns(labels: Any) -> list[LabelValue] | None:
    """If ``labels`` is a matrix of 0s and 1s, its columns' names, or else their positions."""
    if (matrix := _indicators(labels)) is None:
        return None
    names = list(getattr(labels, "columns", []))
    named = len(set(names)) == matrix.shape[1] and all(isinstance(x, str) and x for x in names)
    return list(map(_label, names if named else range(matrix.shape[1])))


def as_label_sets(
    labels: Iterable[object], columns: Sequence[LabelValue] | None = None
) -> list[tuple[LabelValue, ...]]:
    """Each row is one label, a list, tuple or set of them, or a 0 or 1 for each of ``columns``."""
    if (matrix := _indicators(labels)) is None:
        return [tuple(dict.fromkeys(label_list(row))) for row in as_list(labels, "labels")]
    if columns is None or len(columns) != matrix.shape[1]:
        raise InputError(
            f"The labels are {matrix.shape[1]} columns of 0s and 1s, but the model did not learn "
            "from such columns. Give each text's labels as a list of their names."
        )
    return [tuple(compress(columns, row)) or (NO_LABEL,) for row in matrix]


def text_labels(texts: Sequence[Any], labels: Iterable[Any] | None) -> Iterable[Any] | None:
    """The same labels, unless they are a tag for each word, which would pass for sets of labels."""
    labels = list(labels) if isinstance(labels, Iterator) else labels
    if labels is None or _indicators(labels) is not None:
        return labels
    rows, tagged = as_list(labels, "labels"), []
    for text, row in zip(texts, rows, strict=False):
        if isinstance(row, list | tuple) or getattr(row, "ndim", 0) == 1:
            text = getattr(text, "text", text)
            words = text.split() if isinstance(text, str) else text
            if isinstance(words, Sized) and len(row) >= len(words):
                tagged.append(list(map(str, row)))
    # A few labels may match a few words by chance, but a set has no label twice.
    repeats = 2 * len(tagged) > len(rows) and any(map(has_repeats, tagged))
    if repeats or (len(tagged) == len(rows) and sum(map(len, tagged)) > 2 * len(rows)):
        raise InputError(
            "The labels look like a tag for each word, but here they must describe whole texts. "
            "To label words, use GraphDataset.from_words, or train an Extractor on spans. If they "
            "do describe whole texts, give each text's labels as a set."
        )
    return labels


def has_repeats(row: Sequence[object]) -> bool:
    return len(set(row)) < len(row)


def label_names(label_sets: Iterable[tuple[LabelValue, ...]]) -> dict[LabelValue, str]:
    """The name that each label is stored under."""
    values = dict.fromkeys(value for row in label_sets for value in row)
    if len({isinstance(value, str) for value in values if value != NO_LABEL}) > 1:
        raise InputError("The labels mix strings and numbers. Convert them to one or the other.")
    # 5.0 is what pandas makes of 5 in a column with a gap, and a file would say 5.
    return {v: str(int(v) if isinstance(v, float) and v.is_integer() else v) for v in values}


def described_labels(named: object, columns: Sequence[LabelValue] | None) -> dict[LabelValue, str]:
    """Each label with its description, from a list or a dict. The default is the label's name."""
    if named is None:
        return {}
    given = named if isinstance(named, Mapping) else dict.fromkeys(as_list(named, "label_names"))
    if any(map(is_missing, given)) or not all(isinstance(x, str | None) for x in given.values()):
        raise InputError("label_names must be a list of labels, or a dict from each to a string.")
    if columns and (others := [label for label in given if label not in columns]):
        raise InputError(f"label_names has {quote_list(others)}, for which y has no column.")
    return {_label(x): encodable((words or "").strip() or str(x)) for x, words in given.items()}


def by_label_name(weights: object, names: Mapping[LabelValue, str]) -> object:
    """If ``weights`` is a mapping, replace its labels with their stored ``names``."""
    if not isinstance(weights, Mapping):
        return weights
    return {names.get(label, str(label)): weight for label, weight in weights.items()}


def _indicators(labels: Any) -> np.ndarray | None:
    """scikit-learn's format for several labels per text, or ``None`` for any other format."""
    try:
        matrix = labels.toarray() if hasattr(labels, "toarray") else np.asarray(labels)
        is_matrix = matrix.ndim == 2 and matrix.shape[1] > 1
        return matrix.astype(bool) if is_matrix and ((matrix == 0) | (matrix == 1)).all() else None
    except (ValueError, TypeError):  # Lists of several lengths, or pandas' missing value.
        return None


def label_list(row: object) -> list[LabelValue]:
    if isinstance(row, set | frozenset):
        row = sorted(row, key=str)
    values = row if isinstance(row, list | tuple | np.ndarray) else [row]
    return [_label(value) for value in values if not is_missing(value)]


def _label(value: Any) -> LabelValue:
    value = value.item() if getattr(value, "ndim", None) == 0 else value  # NumPy's, or torch's.
    if not isinstance(value, LabelValue):
        raise InputError(f"A label must be a string or a number, not {type(value).__name__}.")
    return encodable(value) if isinstance(value, str) else value
