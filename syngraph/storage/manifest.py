"""What is known of a model without loading it: its manifest, and the files of its folder."""

import logging
from typing import Protocol

from pydantic import BaseModel, model_validator

from syngraph.config import MAX_CHANGED, Config, EncoderConfig
from syngraph.data.example import LabelValue
from syngraph.data.options import ReadOptions
from syngraph.errors import InputError, option
from syngraph.parsing.parser import ParserInfo
from syngraph.parsing.segments import note_truncated
from syngraph.presets import find_config
from syngraph.storage import migrations
from syngraph.tasks.abstention import Thresholds
from syngraph.tasks.base import RELATIONS, SPANS, TaskRecord
from syngraph.tasks.classification import TextClassification
from syngraph.tasks.extraction import Extraction
from syngraph.tasks.label_space import Calibration, LabelSpace
from syngraph.tasks.registry import recorded_task
from syngraph.utils.folder_format import FolderFormat
from syngraph.utils.formatting import plural

log = logging.getLogger(__name__)

REPORT, CARD = "report.html", "README.md"
CHECKPOINT = "checkpoint/run.safetensors"
HISTORY, WEIGHTS = "history.jsonl", "weights.safetensors"
VOCABULARY, ENCODER, LABELLED = "vocabulary.json", "encoder", "labelled.json"
GRAPH, TOKENIZER, PARSER = "model.onnx", "tokenizer.json", "parser"
STUDENT = "student.safetensors"

_SPAN_THRESHOLD, _RELATION_THRESHOLD = 0.5, 0.3  # For raw scores, without validation rows.


class Epoch(BaseModel):
    """A line of the history. ``train_seconds`` leaves validation out.

    Where the validation rows lack a label, ``selection_score`` chooses the epoch. It is their
    score together with some training rows of that label.
    """

    epoch: int
    steps: int
    loss: float
    val_score: float | None
    train_seconds: float
    selection_score: float | None = None


class TransformRecord(BaseModel):
    """One of syngraph's transforms, or without ``arguments`` the name of a user's."""

    name: str
    arguments: dict[str, int] | None = None


class PrototypeSettings(BaseModel):
    """All but the weights that a few-shot classifier's scores depend on.

    Attributes:
        total, fewest, most: How many prototypes there are in all, and the bounds for one label.
        bandwidth, runner_up_weight, linear_weight: Those of the familiarity.
    """

    total: int = 2_048
    fewest: int = 4
    most: int = 32
    bandwidth: float = 0.01
    runner_up_weight: float = 0.3
    linear_weight: float = 0.5


class ModelInfo(BaseModel):
    """The manifest of a model.

    Attributes:
        label_values: What each label was in Python, where it was not a string.
        label_columns: The label of each column, if Python gave a matrix of 0s and 1s.
        stepwise_transform: Whether edge types are kept right after each step of its transform.
        parsing: How the training text was parsed. ``settings.parsing`` may truncate further.
        rows: How many rows each split had.
        unlabelled: How many other texts its prototypes had.
        folds: How many folds of the training rows took the place of validation rows, if any did.
        parameters: How many numbers training could change.
        val_score: That of ``best_epoch``, whose weights the model has, at its final thresholds.
            Epoch 0 is the few-shot classifier without further training.
        span_calibrations: An extractor's, for its ``SPANS`` and its ``RELATIONS``.
        thresholds: Those that were tuned, for calibrated scores. An extractor has those two keys.
        notes: What qualifies its scores, such as labels that could not be measured.
    """

    preset: str
    settings: Config
    seed: int
    task: TaskRecord
    labels: list[str]
    label_values: list[LabelValue] | None = None
    label_columns: list[LabelValue] | None = None
    relations: list[str]
    tags: list[str] = []
    transforms: list[TransformRecord] = []
    stepwise_transform: bool = False
    reading: ReadOptions
    parsing: ParserInfo
    data_hash: str
    rows: dict[str, int]
    unlabelled: int = 0
    prototypes: PrototypeSettings = PrototypeSettings()
    folds: int = 0
    parameters: int = 0
    epochs: int = 0
    best_epoch: int = 0
    val_score: float | None = None
    calibration: Calibration | None = None
    span_calibrations: dict[str, Calibration] = {}
    thresholds: dict[str, float] = {}
    notes: list[str] = []
    versions: dict[str, str]

    _upgrade = model_validator(mode="before")(migrations.upgrade_model)

    @property
    def multi_label(self) -> bool:
        return self.settings.labels.multi_label

    @property
    def is_calibrated(self) -> bool:
        return bool(self.calibration or self.span_calibrations)

    @property
    def has_familiarity(self) -> bool:
        return self.settings.has_prototypes and self.rows["train"] + self.unlabelled > 0

    @property
    def needs_parser(self) -> bool:
        """Prototypes that training did not improve on read no tree, and no particular words."""
        return not (self.settings.has_prototypes and self.best_epoch == 0 and not self.transforms)

    def preset_config(self, preset: str) -> Config:
        """The settings that a preset has for this model's task."""
        return find_config(preset, targets=self.task.targets, spans=self.task.extracts)

    def check_familiarity(self) -> None:
        if not self.has_familiarity:
            raise InputError(
                "This model cannot tell which texts are familiar. Train the default preset on "
                "some texts, with a frozen encoder, one label for each text and no targets."
            )

    def thresholds_in_force(
        self, min_score: float | None, min_familiarity: float | None
    ) -> Thresholds:
        """Each that is not ``None`` overrules a saved one. One that cannot apply is refused."""
        thresholds = self._saved_thresholds().overruled(min_score, min_familiarity)
        if thresholds.min_familiarity:
            self.check_familiarity()
        if thresholds.min_score and self.task.extracts:
            raise InputError(
                f"An extractor scores each span and relation. Use {option('threshold')} instead "
                f"of {option('min_score')}."
            )
        return thresholds

    def _saved_thresholds(self) -> Thresholds:
        return Thresholds()

    def label_space(self, threshold: float | None = None) -> LabelSpace:
        """``threshold`` overrules the model's own."""
        return LabelSpace(
            self.labels,
            self.settings.uses_softmax,
            self.multi_label,
            self.calibration or Calibration(),
            self.thresholds,
            self.settings.changed({"labels.threshold": threshold}).labels.fixed_threshold,
        )

    def build_task(self, threshold: float | None = None) -> TextClassification | Extraction:
        """``threshold`` overrules the model's own."""
        return self.extraction(threshold) if self.task.extracts else self.classification(threshold)

    def classification(self, threshold: float | None = None) -> TextClassification:
        """Its task, for work that only a classifier can do."""
        if self.task.extracts:
            raise InputError("This needs a classifier, and the model is an extractor.")
        return recorded_task(self.task, self.label_space(threshold))

    def extraction(self, threshold: float | None = None) -> Extraction:
        fixed = self.label_space(threshold).threshold
        spans, relations = (
            LabelSpace(
                names,
                softmax=True,
                multi_label=True,  # Each span or relation is right or wrong by itself.
                calibration=self.span_calibrations.get(kind, Calibration()),
                threshold=self.thresholds.get(kind, usual) if fixed is None else fixed,
            )
            for kind, names, usual in (
                (SPANS, self.labels, _SPAN_THRESHOLD),
                (RELATIONS, self.task.relation_labels, _RELATION_THRESHOLD),
            )
        )
        return Extraction(self.task, spans, relations)

    def note_truncated(self, count: int) -> None:
        features = self.settings.features
        by_encoder = isinstance(features, EncoderConfig) and not features.window
        note_truncated(count, self.settings.parsing, by_encoder=by_encoder)

    def note_unreadable(self, count: int, noun: str = "text") -> list[str]:
        """Warn of ``count`` texts that are mostly unknown tokens, and give the warning."""
        if isinstance(self.settings.features, EncoderConfig):
            cause = "The encoder reads most of {} as [UNK], as it may emoji or another script"
        else:
            cause = "The model has no vectors for the words of {}"
        note = (
            f"{cause.format(plural(count, noun))}, so their scores mean little. Train with "
            f"{option('lang', 'multi')}, or with an {option('encoder')} that knows them."
        )
        if count:
            log.warning("%s", note)
        return [note] if count else []


class StoredModel(Protocol):
    """A model or an export. ``labelled`` has the digests of the rows that it had labels for."""

    @property
    def info(self) -> ModelInfo: ...
    @property
    def history(self) -> list[Epoch]: ...
    @property
    def labelled(self) -> set[str]: ...


MODEL = FolderFormat(
    noun="a syngraph model",
    manifest="syngraph.json",
    content=ModelInfo,
    version=3,
    files=(WEIGHTS, VOCABULARY, LABELLED, f"{ENCODER}/*"),
    extras=(HISTORY, REPORT, CARD),
    checkpoint=CHECKPOINT,
)


class Shortcuts(BaseModel, frozen=True):
    """What an export leaves out to be faster.

    Attributes:
        max_changed: The share of the labels that they were allowed to change.
        min_margin: The student answers a text if its top label has these log-odds. It is ``None``
            if there is no student.
    """

    max_changed: float = MAX_CHANGED
    skips_parser: bool = False
    min_margin: float | None = None


class ExportInfo(ModelInfo):
    """The manifest of an export.

    Attributes:
        max_tokens: The most that any encoder reads.
        abstention: The thresholds that apply unless a user gives others.
    """

    int8: bool
    max_tokens: int | None
    abstention: Thresholds = Thresholds()
    shortcuts: Shortcuts | None = None

    def _saved_thresholds(self) -> Thresholds:
        return self.abstention


EXPORT = FolderFormat(
    noun="a syngraph export",
    manifest="syngraph-export.json",
    content=ExportInfo,
    version=3,
    files=(GRAPH, TOKENIZER, VOCABULARY, STUDENT, f"{PARSER}/**/*"),
    extras=(CARD,),
)
