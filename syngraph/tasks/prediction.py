"""A classifier's answer for one row."""

from dataclasses import dataclass, field, replace
from typing import Self

from syngraph.data.example import Example


@dataclass(frozen=True)
class Prediction:
    """``labels`` has the top label first. An abstention has none, and a blank text no scores.

    Attributes:
        example: With as much of its tree as the model read.
        note: Why there is no label, or why the label is not to be trusted.
        subject: The keys that tell, in JSON, what was asked of the text.
        familiarity: How like the training texts it is, from 0 to 1, if that was measured.
        withheld: The labels that an abstention would have had.
    """

    example: Example
    labels: tuple[str, ...] = ()
    scores: dict[str, float] = field(default_factory=dict)
    raw_scores: dict[str, float] = field(default_factory=dict)
    note: str | None = None
    subject: dict[str, object] = field(default_factory=dict)
    familiarity: float | None = None
    withheld: tuple[str, ...] = ()

    @property
    def label(self) -> str | None:
        return self.labels[0] if self.labels else None

    @property
    def top(self) -> str | None:
        """The label with the best score, chosen or not."""
        return max(self.scores, key=self.scores.__getitem__, default=None)

    def with_note(self, note: str) -> Self:
        return replace(self, note=f"{self.note}; {note}" if self.note else note)

    def abstaining(self, note: str) -> Self:
        return replace(self, labels=(), withheld=self.labels or self.withheld).with_note(note)

    def to_dict(self, *, raw_scores: bool = False) -> dict[str, object]:
        """A line of ``predict --format jsonl``."""
        return {
            "row": self.example.row,
            "text": self.example.text,
            **self.subject,
            "label": self.label,
            "labels": list(self.labels),
            "scores": self.scores,
            **({} if self.familiarity is None else {"familiarity": self.familiarity}),
            **({"note": self.note} if self.note else {}),
            **({"raw_scores": self.raw_scores} if raw_scores else {}),
        }
