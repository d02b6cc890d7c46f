"""What a tool's reader finds in a table, and how several annotators' answers become one."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from syngraph.data.labels import Answer, Labels, LeftOut

Question = Callable[[Sequence[str]], Iterator[Answer]]
"""Each row's answer, given the text and target columns. Only rows that agree in them merge."""


@dataclass(frozen=True)
class Annotations:
    """What the columns of an annotation tool's table mean.

    Attributes:
        questions: The reader of each question, by the name that ``--label-column`` takes.
        reserved: The tool's own columns, which are never guessed to be the text or the label.
        aliases: Other names for the questions.
        imported: Questions known to be imported fields, which are the label only on request.
        may_be_imported: Whether other questions may be imported fields too, whatever their name.
        left_out: For each row that must be skipped whichever column has the labels, the reason.
    """

    tool: str | None = None
    questions: Mapping[str, Question] = field(default_factory=dict)
    reserved: Collection[str] = ()
    aliases: Mapping[str, str] = field(default_factory=dict)
    imported: Collection[str] = ()
    may_be_imported: bool = False
    left_out: Mapping[int, LeftOut] = field(default_factory=dict)


def majority(answers: Sequence[Labels]) -> Answer:
    """The labels that were given most often. A tie decides nothing."""
    match Counter(map(frozenset, answers)).most_common(2):
        case []:
            return LeftOut.UNANSWERED
        case [(_, most), (_, next_most)] if most == next_most:
            return LeftOut.TIED
        case ranked:
            return next(answer for answer in answers if set(answer) == ranked[0][0])
