"""The contract of a task, and what a model's manifest records of one."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import ClassVar, Generic, Literal, TypeVar

from pydantic import BaseModel

from syngraph.data.example import Example
from syngraph.data.featurizer import Featurizer, Graph
from syngraph.tasks.label_space import LabelSpace

Answer = TypeVar("Answer")

# What a back end can be asked for. Each is an array for each graph.
LOGITS, FAMILIARITY, TAG_LOGITS, EMBEDDING = "logits", "familiarity", "tag_logits", "embedding"
SPAN_LOGITS, CANDIDATES, PAIR_LOGITS = "span_logits", "candidates", "pair_logits"
ENCODER_STATES = "token_state", "summary"

SPANS, RELATIONS = "spans", "relations"
"""The two kinds of thing that an extractor finds."""


class TaskRecord(BaseModel, frozen=True):
    """What the training rows have shown of the task.

    Attributes:
        targets: How many each row has.
        context: How many sentences are read before the targets, and after them. ``None`` is all.
        finds_targets: Whether the model has learned which spans are targets.
        targets_in_text: Whether every training target was in its text, and none was a category.
        pair_counts: With two targets, how many rows had them in text order, and how many reversed.
        longest_span: The most words that an extracted span has.
        signatures: The labels of each kind of relation: its head's, its own and its tail's.
        nestings: The labels of each kind of nested span: the inner one's and the outer one's.
    """

    kind: Literal["text-classification", "target-classification", "extraction"] = (
        "text-classification"
    )
    targets: int = 0
    context: tuple[int, int] | None = None
    finds_targets: bool = False
    targets_in_text: bool = False
    pair_counts: tuple[int, int] | None = None
    longest_span: int = 0
    signatures: list[tuple[str, str, str]] = []
    nestings: list[tuple[str, str]] = []

    @property
    def extracts(self) -> bool:
        return self.kind == "extraction"

    @property
    def main_kind(self) -> str:
        """What an extractor is judged by."""
        return RELATIONS if self.signatures else SPANS

    @property
    def relation_labels(self) -> list[str]:
        return sorted({label for _, label, _ in self.signatures})


@dataclass(frozen=True)
class Task(ABC, Generic[Answer]):
    """A document becomes instances, the network scores each, and their answers are merged.

    An instance is an ``Example`` whose ``extent`` is the stretch to read, so all offsets stay
    those of the document.
    """

    record: TaskRecord
    labels: LabelSpace
    why_no_shortcuts: ClassVar[str | None] = "they are only for labelling whole texts"
    """Why an export can neither skip the parser nor let a linear model answer, if it cannot."""
    least_to_hold_out: ClassVar[int] = 100
    """With fewer training instances, none are held out for validation."""

    @property
    @abstractmethod
    def outputs(self) -> tuple[str, ...]:
        """What ``decode`` needs of the back end."""

    @abstractmethod
    def instances(self, document: Example) -> list[Example]:
        """One or more. It is an error if the document is not of the kind that the task takes."""

    @abstractmethod
    def encode(self, instances: Sequence[Example], featurizer: Featurizer) -> list[Graph]:
        """For parsed instances that have words."""

    @abstractmethod
    def decode(self, instances: Sequence[Example], outputs: Sequence[Graph]) -> Iterable[Answer]:
        """An instance without words has an empty dict for its outputs."""

    @abstractmethod
    def merge(self, document: Example, answers: Sequence[Answer]) -> Answer:
        """The document's answer, from those of its instances."""

    @abstractmethod
    def score(self, truth: Sequence[Example], answers: Sequence[Answer]) -> BaseModel:
        """Metrics, for documents that have the right answers."""
