"""Text classification: labels for a whole document."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from syngraph.config import (
    Config,
    SpanPairConfig,
    SpanSyntaxConfig,
    TargetCapsuleConfig,
    TargetSyntaxConfig,
)
from syngraph.data.example import Example, is_blank
from syngraph.data.featurizer import Featurizer, Graph
from syngraph.errors import InputError, by_interface
from syngraph.tasks.base import FAMILIARITY, LOGITS, Task, TaskRecord
from syngraph.tasks.prediction import Prediction
from syngraph.utils.formatting import plural

if TYPE_CHECKING:
    from syngraph.tasks.metrics import Metrics


@dataclass(frozen=True)
class TextClassification(Task[Prediction]):
    """A document is one instance."""

    outputs = (LOGITS,)
    subject_columns: ClassVar[tuple[str, ...]] = ()
    """The headings of ``subject_cells``."""

    @staticmethod
    def adapt(config: Config) -> Config:
        """Change the settings that do not apply to this task, or refuse them."""
        for slot in (config.context, config.head):
            if isinstance(slot, TargetSyntaxConfig | TargetCapsuleConfig):
                remedy = by_interface(
                    command="Name their --target-column", python="Give each as (text, target)"
                )
                raise InputError(
                    f"{slot.kind} is for rows with targets, and these have none. {remedy}."
                )
        refuse_span_slots(config)
        return config

    @staticmethod
    def learn(rows: Sequence[Example], config: Config) -> TaskRecord:
        return TaskRecord()

    @staticmethod
    def count_instances(rows: Sequence[Example]) -> int:
        return len(rows)

    @staticmethod
    def annotations(instance: Example) -> Graph:
        """The arrays that say what is asked, which a user's transform or layers get too."""
        return {}

    def check_target_count(self, count: int) -> None:
        if count != (wanted := self.record.targets):
            row = ("a string", "(text, target)", "(text, first, second)")[wanted]
            flags = ("Leave out", "Give one", "Give two of")[wanted]
            remedy = by_interface(
                command=f'{flags} --target-column or --target (over HTTP, "targets").',
                python=f"Give each row as {row}.",
            )
            raise InputError(
                f"This model takes {plural(wanted, 'target')} a row, and these rows have "
                f"{count}. {remedy}"
            )

    def instances(self, document: Example) -> list[Example]:
        if not is_blank(document.text):
            self.check_target_count(len(document.targets))
        return [document]

    def graphs(self, instances: Sequence[Example], featurizer: Featurizer) -> list[Graph]:
        return featurizer(instances)

    def training_graphs(self, instances: Sequence[Example], featurizer: Featurizer) -> list[Graph]:
        """One for each instance, with its ``y``. Any that only teach something else follow."""
        pairs = zip(instances, self.graphs(instances, featurizer), strict=True)
        return [graph | {"y": self.labels.encode(each.labels)} for each, graph in pairs]

    def encode(self, instances: Sequence[Example], featurizer: Featurizer) -> list[Graph]:
        return self.graphs(instances, featurizer)

    def logits(self, instances: Sequence[Example], outputs: Sequence[Graph]) -> np.ndarray:
        """``(instances, labels)``. Those of an instance without words are 0."""
        zeros = np.zeros(len(self.labels.names))
        rows = np.array([each.get(LOGITS, zeros) for each in outputs], np.float64)
        return rows.reshape(len(outputs), len(zeros))

    def decode(
        self, instances: Sequence[Example], outputs: Sequence[Graph]
    ) -> Iterator[Prediction]:
        space, has_words = self.labels, np.array([bool(each) for each in outputs])
        raw = space.raw_scores(self.logits(instances, outputs)) * has_words[:, None]
        scores = space.scores(raw)
        for instance, found, labels, *rows in zip(
            instances, outputs, space.choose(scores), scores.tolist(), raw.tolist(), strict=True
        ):
            subject = self.subject(instance)
            if reason := self._why_unanswered(instance, labels):
                yield Prediction(instance, note=reason, subject=subject)
            else:
                calibrated, plain = (dict(zip(space.names, row, strict=True)) for row in rows)
                familiarity = float(found[FAMILIARITY]) if FAMILIARITY in found else None
                yield Prediction(instance, labels, calibrated, plain, None, subject, familiarity)

    def merge(self, document: Example, answers: Sequence[Prediction]) -> Prediction:
        [answer] = answers
        return answer

    def score(self, truth: Sequence[Example], answers: Sequence[Prediction]) -> "Metrics":
        from syngraph.tasks.metrics import compute_metrics  # An export may lack scikit-learn.

        predicted = [answer.labels for answer in answers]
        return compute_metrics([row.labels for row in truth], predicted, self.labels.names)

    @staticmethod
    def subject(example: Example) -> dict[str, object]:
        """The keys that tell, in JSON, what is asked of the text."""
        return {}

    @staticmethod
    def subject_cells(example: Example) -> list[str]:
        """The cells that tell, in a table, what is asked of the text."""
        return []

    def usage(self) -> tuple[str, str]:
        """For a model card: what the model labels, and an example row in Python."""
        return "a text", '"a new text"'

    @staticmethod
    def row_facts(count: int, columns: Sequence[str]) -> list[tuple[str, str]]:
        """What a description says of rows that have ``count`` targets, read from ``columns``."""
        return []

    def facts(self) -> list[tuple[str, str]]:
        """What a model's description says of its task."""
        return []

    def _why_unanswered(self, instance: Example, labels: Sequence[str]) -> str | None:
        return "blank text" if is_blank(instance.text) else None


def refuse_span_slots(config: Config) -> None:
    for slot in (config.context, config.head):
        if isinstance(slot, SpanSyntaxConfig | SpanPairConfig):
            raise InputError(f"{slot.kind} is for documents with spans, and these rows have none.")
