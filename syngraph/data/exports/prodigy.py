"""Prodigy's ``db-out``. Each task has an ``answer``: accept, reject or ignore.

A task offers either one ``label``, which the answer is about, or options, of which ``accept``
lists the chosen.
"""

from collections import defaultdict
from collections.abc import Iterator

from syngraph.data.exports.export import Export
from syngraph.data.formats.table import Table, cell_text
from syngraph.data.labels import NO_LABEL, Answer, LeftOut, split_labels

_REFUSALS = {"reject": LeftOut.REJECTED, "ignore": LeftOut.IGNORED, "": LeftOut.UNANSWERED}


def read_prodigy(table: Table) -> Export | None:
    if "answer" not in table.columns or not {"label", "accept"} & set(table.columns):
        return None
    answers = {answer for [answer] in table.sample().select("answer")} - {""}
    if not answers or not answers <= {"accept", *_REFUSALS}:
        return None
    name = "accept" if "accept" in table.columns else "label"
    own = ("answer", "accept", "label", "options")
    return Export("Prodigy", {name: _answers(table)}, own)


def _answers(table: Table) -> Iterator[Answer]:
    """A text comes again for each label that it was offered with, and its first row gets all."""
    # The hash stands for the text, unless it was removed.
    key = "_input_hash" if "_input_hash" in table.columns else "text"
    verdicts: dict[object, dict[str, bool]] = defaultdict(dict)
    for row, (text, answer, label) in enumerate(table.select(key, "answer", "label")):
        if answer in ("accept", "reject"):
            verdicts[text or row] |= dict.fromkeys(split_labels(label, ""), answer == "accept")
    offered = {label for given in verdicts.values() for label in given}

    cells = table.select(key, "answer", "label", "accept", "config.choice_style")
    for row, (text, answer, label, chosen, style) in enumerate(cells):
        if answer not in ("accept", "reject"):
            yield _REFUSALS.get(cell_text(answer), LeftOut.UNANSWERED)
        elif chosen != "" or not label:
            nothing = (NO_LABEL,) if style == "multiple" else ()
            yield (split_labels(chosen, "") or nothing) if answer == "accept" else LeftOut.REJECTED
        elif (given := verdicts.pop(text or row, None)) is None:
            yield LeftOut.MERGED
        elif accepted := tuple(name for name, applies in given.items() if applies):
            yield accepted
        else:  # To reject one label of several does not say which is right.
            yield (NO_LABEL,) if len(given) == len(offered) else LeftOut.REJECTED
