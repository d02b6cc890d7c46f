"""Checks of a corpus before training: its labels, conflicting copies, and shared rows."""

import logging
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from hashlib import blake2b
from itertools import combinations

from syngraph.data.corpus import Corpus
from syngraph.data.example import Example, count_targets, has_spans
from syngraph.data.labels import NO_LABEL
from syngraph.data.targets import plain_spelling
from syngraph.errors import InputError, by_interface, option
from syngraph.utils.formatting import plural, quote_list
from syngraph.utils.limits import check_label_count, wrong_column

log = logging.getLogger(__name__)

_CONFLICTS_SHOWN = 20


def text_key(text: str) -> str:
    """Texts with the same key are copies of one another."""
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())


def row_digest(example: Example) -> str:
    """A short hash of what a label is about: the text, and the words of any targets."""
    parts = example.text, *(target.text for target in example.targets)
    return blake2b("\n".join(map(text_key, parts)).encode(), digest_size=8).hexdigest()


def subject_key(example: Example) -> bytes:
    """Rows with the same key label the same thing. It tells a target's occurrences apart."""
    parts = [plain_spelling(example.text)]
    for words, start, _ in example.targets:
        place = None if start is None else len(plain_spelling(example.text[:start]))
        parts.append(f"{place} {plain_spelling(words)}")
    return blake2b("\n".join(parts).encode(), digest_size=16).digest()


def answer_key(example: Example) -> frozenset[object]:
    """Copies of a text with the same key have the same labels, spans and relations."""
    spans = [(plain_spelling(example.text[a:b]), label) for a, b, label in example.spans or ()]
    relations = [(spans[head], spans[tail], label) for head, tail, label in example.relations]
    return frozenset([*example.labels, *spans, *relations])


def check_corpus(corpus: Corpus) -> None:
    """Refuse training rows that nothing can be learned from, and note what skews a score."""
    if "train" not in (splits := corpus.splits):
        raise InputError(f"{corpus.name} has no train split. Add a file such as train.csv.")
    if len({count_targets(rows) for rows in splits.values() if rows}) > 1:
        raise InputError(
            f"The splits of {corpus.name} differ in their targets. "
            "Give --target-column to syngraph preprocess."
        )
    if len({has_spans(rows) for rows in splits.values() if rows}) > 1:
        raise InputError(f"Only some splits of {corpus.name} have spans. Annotate all alike.")
    if corpus.has_spans:
        _check_spans(corpus)
    else:
        _check_labels(splits["train"], corpus.label_names)
    _note_conflicts(splits["train"])
    texts = {name: [text_key(example.text) for example in rows] for name, rows in splits.items()}
    groups = {name: [e.group for e in rows if e.group is not None] for name, rows in splits.items()}
    for first, second in combinations(splits, 2):
        for what, keys in (("text", texts), ("group", groups)):
            if shared := sum(map(set(keys[first]).__contains__, keys[second])):
                rows = plural(shared, f"{second} row")
                log.warning("The %s of %s is also in %s.", what, rows, first)


def note_unknown_labels(truth: Iterable[Sequence[str]], known: Sequence[str]) -> None:
    unknown = Counter(label for labels in truth for label in labels if label not in known)
    if unknown:
        shown = ", ".join(f"{name!r} ({plural(n, 'row')})" for name, n in unknown.most_common(8))
        log.warning(
            "The training rows lack %s, whose rows count as wrong: %s.",
            plural(len(unknown), "label"),
            shown,
        )


def _check_labels(examples: Sequence[Example], named: Collection[str]) -> None:
    counts = Counter(label for example in examples for label in example.labels)
    check_label_count(labels := {*counts, *named}, "The training data")
    if named:
        _check_names(counts, named)
    if len(labels) < 2:
        raise InputError(
            f"Every training row has the label {quote_list(counts)}, but a classifier needs two "
            f"or more. Add rows, or check {by_interface(command='--label-column', python='y')}."
        )
    rare = [label for label, count in counts.items() if count == 1 and label not in named]
    if len(examples) >= 10 and len(rare) > 0.8 * counts.total():
        raise InputError(
            f"Nearly every training row has a label of its own ({quote_list(rare, 3)}). "
            + wrong_column()
        )
    if rare:
        log.warning("Only one training row has each of the labels %s.", quote_list(rare))


def _check_spans(corpus: Corpus) -> None:
    if corpus.label_names:
        raise InputError(f"An extractor learns only from spans. Omit {option('label_names')}.")
    labels = {label for example in corpus.splits["train"] for label in example.all_labels}
    check_label_count(labels, "The training data")
    if not labels:
        raise InputError("No training document has a span, so there is nothing to learn.")


def _check_names(found: Collection[str], named: Collection[str]) -> None:
    """A name and a row's label that differ by mistake would become two labels."""
    without_rows = [label for label in named if label not in found]
    unnamed = sorted(label for label in found if label not in named and label != NO_LABEL)
    if len({*found, *named}) < 2:
        remedy = by_interface(command="Give each a line of its own", python="Name them all")
        raise InputError(
            f"Only the label {quote_list(named)} is named, but a classifier needs two or more. "
            f"{remedy}."
        )
    if len(unnamed) > 1 and len(without_rows) == len(named) > 1:
        form = by_interface(
            command=f"a line such as '{unnamed[0]}: {without_rows[0]}'",
            python="a dict from each label to its description",
        )
        raise InputError(
            f"The rows have the labels {quote_list(unnamed, 5)}, but none of the named labels "
            f"{quote_list(named, 5)}. To describe a label, write {form}. To add labels, also name "
            "those of the rows. If these are not labels, choose another label column."
        )
    if unnamed:
        log.warning("Some rows have labels that were not named: %s.", quote_list(unnamed))
    if found and without_rows:
        log.info("No row has %s, so only the name is used for each.", quote_list(without_rows))


def _note_conflicts(examples: Sequence[Example]) -> None:
    copies: dict[bytes, dict[int, frozenset[object]]] = defaultdict(dict)
    for example in examples:
        copies[subject_key(example)][example.row] = answer_key(example)
    if conflicts := [rows for rows in copies.values() if len(set(rows.values())) > 1]:
        shown = [f"rows {quote_list(rows)}" for rows in conflicts[:_CONFLICTS_SHOWN]]
        if more := len(conflicts) - len(shown):
            shown.append(f"and {more:,} more")
        log.warning(
            "Copies of %s have different labels: %s. All are used, so fix any that are wrong.",
            plural(len(conflicts), "training text"),
            "; ".join(shown),
        )
