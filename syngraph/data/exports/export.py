"""What a tool's reader finds in a table, and how several annotators' answers become one."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from syngraph.data.labels import Answer, Labels, LeftOut


@dataclass(frozen=True)
class Export:
    """A table as a tool meant it.

    Attributes:
        questions: The answer in each row, by the name that ``--label-column`` takes. None is
            worked out until it is asked for.
        reserved: The tool's own columns, which are never guessed to be the text or the label.
        column: The one that holds all the questions, and so may stand for the only one.
    """

    tool: str | None = None
    questions: Mapping[str, Iterator[Answer]] = field(default_factory=dict)
    reserved: Collection[str] = ()
    column: str | None = None


def majority(answers: Sequence[Labels]) -> Answer:
    """The labels that were given most often. A tie decides nothing."""
    match Counter(map(frozenset, answers)).most_common(2):
        case []:
            return LeftOut.UNANSWERED
        case [(_, most), (_, next_most)] if most == next_most:
            return LeftOut.TIED
        case ranked:
            return next(answer for answer in answers if set(answer) == ranked[0][0])
