"""Prodigy's ``db-out``. Each task has an ``answer``: accept, reject or ignore.

A task offers either one ``label``, which the answer is about, or options, of which ``accept``
lists the chosen.
"""

from collections import defaultdict
from collections.abc import Iterator

from syngraph.data.exports.export import Export
from syngraph.data.formats.table import Cell, Table, cell_text
from syngraph.data.labels import NO_LABEL, Answer, LeftOut, spelling_key, split_labels


def read_prodigy(table: Table) -> Export | None:
    if not table.has("answer") or not (table.has("label") or table.has("accept")):
        return None
    answers = [_answer(cell) for [cell] in table.sample().select("answer") if cell]
    if 2 * sum(answer in ("accept", "reject", "ignore") for answer in answers) <= len(answers):
        return None
    name = "accept" if table.has("accept") else "label"
    return Export("Prodigy", {name: _answers(table)}, ("answer", "accept", "label", "options"))


def _answer(cell: Cell) -> str:
    return spelling_key(cell_text(cell))


def _answers(table: Table) -> Iterator[Answer]:
    """A text comes again for each label that it was offered with, and its first row gets all."""
    # The hash stands for the text, unless it was removed.
    key = "_input_hash" if table.has("_input_hash") else "text"
    verdicts: dict[object, dict[str, bool]] = defaultdict(dict)
    for row, (text, cell, label) in enumerate(table.select(key, "answer", "label")):
        if (answer := _answer(cell)) in ("accept", "reject"):
            verdicts[text or row] |= dict.fromkeys(split_labels(label, ""), answer == "accept")
    offered = {label for given in verdicts.values() for label in given}

    cells = table.select(key, "answer", "label", "accept", "config.choice_style")
    for row, (text, cell, label, chosen, style) in enumerate(cells):
        if (answer := _answer(cell)) not in ("accept", "reject"):
            yield LeftOut.IGNORED if answer == "ignore" else LeftOut.UNANSWERED
        elif chosen != "" or not label:
            nothing = (NO_LABEL,) if style == "multiple" else ()
            yield (split_labels(chosen, "") or nothing) if answer == "accept" else LeftOut.REJECTED
        elif (given := verdicts.pop(text or row, None)) is None:
            yield LeftOut.MERGED
        elif accepted := tuple(name for name, applies in given.items() if applies):
            yield accepted
        else:  # To reject one label of several does not say which is right.
            yield (NO_LABEL,) if len(given) == len(offered) else LeftOut.REJECTED
