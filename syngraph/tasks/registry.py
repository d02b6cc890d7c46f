"""The task that a corpus or a stored model has."""

from syngraph.data.corpus import Corpus
from syngraph.tasks.base import TaskRecord
from syngraph.tasks.classification import TextClassification
from syngraph.tasks.extraction import Extraction
from syngraph.tasks.label_space import LabelSpace
from syngraph.tasks.target_classification import TargetClassification

_TASKS = {"text-classification": TextClassification, "target-classification": TargetClassification}


def task_for_rows(targets: int) -> type[TextClassification]:
    """The task of rows that have so many targets."""
    return TargetClassification if targets else TextClassification


def task_for(corpus: Corpus) -> type[TextClassification] | type[Extraction]:
    return Extraction if corpus.has_spans else task_for_rows(corpus.num_targets)


def recorded_task(record: TaskRecord, labels: LabelSpace) -> TextClassification:
    return _TASKS[record.kind](record, labels)
