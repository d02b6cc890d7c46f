"""Which rows are learned from, which serve as unlabelled texts, and which are skipped."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from syngraph.data.arrow_examples import Examples
from syngraph.data.checks import text_key
from syngraph.data.example import Example, is_blank
from syngraph.data.labels import LeftOut
from syngraph.errors import InputError, option
from syngraph.utils.formatting import plural, quote_list

log = logging.getLogger(__name__)

_NO_TEXT, _NO_LABEL, _NO_TARGET = "with no text", "with no label", "with a blank target"
_UNLABELLED = (_NO_LABEL, LeftOut.UNANSWERED.value)


def sort_rows(
    examples: Sequence[Example],
    name: str,
    left_out: Mapping[int, LeftOut],
    *,
    keeps_unlabelled: bool,
    may_lack: bool,
    advice: str = "",
) -> tuple[Sequence[Example], Sequence[Example]]:
    """Those with a text and a label, and those that are yet to get a label. The rest are named.

    Args:
        may_lack: Whether it is no error if no row has a label.
        advice: On rows without one.
    """
    others: dict[str, list[int]] = defaultdict(list)
    for example in examples:
        if is_blank(example.text):
            others[_NO_TEXT].append(example.row)
        elif not example.labels:
            why = left_out[example.row].value if example.row in left_out else _NO_LABEL
            others[why].append(example.row)
        elif example.has_blank_target:
            others[_NO_TARGET].append(example.row)
    has_labels = sum(map(len, others.values())) < len(examples)
    if not has_labels and not (may_lack and keeps_unlabelled):
        counts = ", ".join(f"{plural(len(rows), 'row')} {why}" for why, rows in others.items())
        raise InputError(
            f"{name} has no row with both a text and a label. It has {counts or 'none'}."
            + start_without_labels() * (keeps_unlabelled and _NO_LABEL in others)
        )
    kept: set[int] = set()
    for why, rows in others.items():
        count, remedy = plural(len(rows), "row"), advice * (why == _NO_LABEL)
        which = f"{count} {why}: row {quote_list(rows, 5)}.{remedy}"
        if not keeps_unlabelled or why not in _UNLABELLED:
            log.warning("%s: skipped %s", name, which)
            continue
        kept.update(rows)
        if has_labels:
            log.warning("%s: took as unlabelled %s", name, which)
        else:
            log.warning("%s: found no labels, and took %s as unlabelled.", name, count)
    if not others:
        return examples, ()
    unusable = {row for rows in others.values() for row in rows}
    return (
        Examples.spill(e for e in examples if e.row not in unusable),
        Examples.spill(e.with_tree(None) for e in examples if e.row in kept),
    )


def new_texts(unlabelled: Sequence[Example], labelled: Sequence[Example]) -> Sequence[Example]:
    """Each text once, unless it has a label: a sheet that was filled in repeats rows of another."""

    def first_copies() -> Iterator[Example]:
        seen = {hash(text_key(example.text)) for example in labelled}  # Texts may not fit memory.
        for example in unlabelled:
            if (key := hash(text_key(example.text))) not in seen:
                seen.add(key)
                yield example

    return Examples.spill(first_copies()) if unlabelled else ()


def start_without_labels() -> str:
    return f" To start without labelled rows, name the labels with {option('label_names')}."
