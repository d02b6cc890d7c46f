"""An extractor's answer for one document."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from syngraph.data.example import Example


class FoundSpan(NamedTuple):
    """``start`` and ``end`` count characters, and the end is excluded."""

    start: int
    end: int
    label: str
    text: str
    score: float


class FoundRelation(NamedTuple):
    """``head`` and ``tail`` are positions in the document's ``spans``."""

    head: int
    tail: int
    label: str
    score: float


@dataclass(frozen=True)
class ExtractedDocument:
    """What an extractor found in a text. In a notebook, it draws itself.

    Attributes:
        spans: In the order of the text. Each has ``start``, ``end``, ``label``, ``text`` and
            ``score``.
        relations: Each has ``head`` and ``tail``, which are positions in ``spans``, and a
            ``label`` and a ``score``.
        note: Why the result may be incomplete, or is not to be trusted.
    """

    example: Example
    spans: tuple[FoundSpan, ...] = ()
    relations: tuple[FoundRelation, ...] = ()
    note: str | None = None
    span_labels: tuple[str, ...] = ()

    @property
    def text(self) -> str:
        return self.example.text

    def with_note(self, note: str) -> Self:
        return replace(self, note=f"{self.note}; {note}" if self.note else note)

    def to_dict(self) -> dict[str, object]:
        """A line of ``predict --format jsonl``. ``fit`` accepts it as a document."""
        return {
            "row": self.example.row,
            "text": self.text,
            "spans": [span._asdict() for span in self.spans],
            "relations": [relation._asdict() for relation in self.relations],
            **({"note": self.note} if self.note else {}),
        }
