"""Prodigy's ``db-out``. Each task has an ``answer``: accept, reject or ignore.

A task offers either one ``label``, which the answer is about, or options, of which ``accept``
lists the chosen ones.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

from syngraph.data.labels import NO_LABEL, Answer, Labels, LeftOut, normalize_label, split_labels
from syngraph.data.table import Cell, Table, cell_text
from syngraph.io.annotations.base import Annotations, majority
from syngraph.io.formats.headers import LABEL_NAMES, name_key

_VERDICTS = ("accept", "reject")


def is_prodigy(table: Table) -> bool:
    answers = [answer_in(cell) for [cell] in table.sample().select("answer") if cell]
    return 2 * sum(answer in (*_VERDICTS, "ignore") for answer in answers) > len(answers)


def read_prodigy(table: Table, label_columns: Sequence[str]) -> Annotations | None:
    if not is_prodigy(table):
        return None
    own = ("answer", "accept", "label", "options")
    # Only Prodigy writes this hash, so the answer is about whichever label column the file has.
    is_sure = table.has("_input_hash")
    others = [x for x in table.columns if is_sure and name_key(x) in LABEL_NAMES]
    offered = next(filter(table.has, ["label", *others]), "")
    name = "accept" if table.has("accept") else offered
    if name and tuple(label_columns) != ("answer",):
        return Annotations(
            "Prodigy", {name: partial(_answers, table, offered or "label")}, (*own, name)
        )
    verdicts = (answer_in(cell) for [cell] in table.select("answer"))
    given = ((x,) if x in _VERDICTS else undecided(x) for x in verdicts)
    return Annotations("Prodigy", {"answer": lambda _: given}, own) if is_sure else None


def answer_in(cell: Cell) -> str:
    return normalize_label(cell_text(cell))


def undecided(answer: str) -> LeftOut:
    return LeftOut.IGNORED if answer == "ignore" else LeftOut.UNANSWERED


def _answers(table: Table, column: str, subject: Sequence[str]) -> Iterator[Answer]:
    """A text is repeated for each label and annotator, and its first row gets all the answers."""
    leads: dict[object, Counter[str]] = defaultdict(Counter)  # Accepts minus rejects.
    choices: dict[object, list[Labels]] = defaultdict(list)
    cells = table.select("answer", column, "accept", "config.choice_style", *subject)
    for cell, label, chosen, style, *text in cells:
        if (answer := answer_in(cell)) in _VERDICTS and label and chosen == "":
            lead = 1 if answer == "accept" else -1
            leads[*text,].update(dict.fromkeys(split_labels(label, ""), lead))
        elif answer == "accept":
            nothing = (NO_LABEL,) if style == "multiple" else ()
            choices[*text,].append(split_labels(chosen, "") or nothing)
    offered = len({label for lead in leads.values() for label in lead})
    pooled = {text: _verdict(lead, offered) for text, lead in leads.items()}
    pooled |= {text: majority(given) for text, given in choices.items()}

    for cell, label, chosen, *text in table.select("answer", column, "accept", *subject):
        if (answer := answer_in(cell)) not in _VERDICTS:
            yield undecided(answer)
        elif answer == "reject" and (chosen != "" or not label):
            yield LeftOut.REJECTED
        else:
            yield pooled.pop(tuple(text), LeftOut.MERGED)


def _verdict(leads: Counter[str], offered: int) -> Answer:
    if 0 in leads.values():
        return LeftOut.TIED
    # Rejecting one of several labels does not say which is right.
    return tuple(+leads) or ((NO_LABEL,) if len(leads) == offered else LeftOut.REJECTED)
