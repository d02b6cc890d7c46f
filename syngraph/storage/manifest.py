"""What is known of a model without loading it: its manifest, and the files of its folder."""

import logging
from typing import Protocol

from pydantic import BaseModel

from syngraph.config import Config, EncoderConfig
from syngraph.data.example import LabelValue
from syngraph.data.options import ReadOptions
from syngraph.errors import InputError, by_interface, option
from syngraph.parsing.parser import ParserInfo
from syngraph.parsing.segments import note_truncated
from syngraph.presets import PRESETS, RECIPES, find_config, nearest_preset
from syngraph.tasks.calibration import Calibration, Decoder
from syngraph.tasks.pair_order import PairOrder
from syngraph.utils.folder_format import FolderFormat
from syngraph.utils.formatting import plural, quote_list

log = logging.getLogger(__name__)

REPORT, CARD = "report.html", "README.md"
CHECKPOINT = "checkpoint/run.safetensors"
HISTORY, WEIGHTS = "history.jsonl", "weights.safetensors"
VOCABULARY, ENCODER, LABELLED = "vocabulary.json", "encoder", "labelled.json"
GRAPH, TOKENIZER, PARSER = "model.onnx", "tokenizer.json", "parser"

Fact = tuple[str, str]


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


class ModelInfo(BaseModel):
    """The manifest of a model.

    Attributes:
        label_values: What each label was in Python, where it was not a string.
        label_columns: The label of each column, if Python gave a matrix of 0s and 1s.
        num_targets: How many targets each row has.
        reversed_rows: With two targets, how many training rows had the second one first.
        finds_targets: Whether it has learned which spans are targets.
        parsing: How the training text was parsed. ``settings.parsing`` may truncate further.
        rows: How many rows each split had.
        unlabelled: How many other texts its prototypes had.
        folds: How many folds of the training rows stood in for validation rows, if any did.
        parameters: How many numbers training could change.
        val_score: That of ``best_epoch``, whose weights the model has, at its final thresholds.
            Epoch 0 is the start: the prototypes alone.
        thresholds: Those that were tuned, for calibrated scores.
        notes: What qualifies its scores, such as labels that could not be measured.
    """

    preset: str
    settings: Config
    seed: int
    labels: list[str]
    label_values: list[LabelValue] | None = None
    label_columns: list[LabelValue] | None = None
    relations: list[str]
    tags: list[str] = []
    transforms: list[TransformRecord] = []
    num_targets: int = 0
    reversed_rows: int | None = None
    finds_targets: bool = False
    reading: ReadOptions
    parsing: ParserInfo
    data_hash: str
    rows: dict[str, int]
    unlabelled: int = 0
    folds: int = 0
    split_version: int = 1
    parameters: int = 0
    epochs: int = 0
    best_epoch: int = 0
    val_score: float | None = None
    calibration: Calibration | None = None
    thresholds: dict[str, float] = {}
    notes: list[str] = []
    versions: dict[str, str]

    @property
    def multi_label(self) -> bool:
        return self.settings.labels.multi_label

    @property
    def has_familiarity(self) -> bool:
        return self.settings.has_prototypes and self.rows["train"] + self.unlabelled > 0

    def check_familiarity(self) -> None:
        if not self.has_familiarity:
            raise InputError(
                "This model cannot tell which texts are familiar. That takes the default preset, "
                "trained anew on some texts, with a frozen encoder, one label each and no targets."
            )

    def pair_order(self) -> PairOrder | None:
        if self.num_targets < 2:
            return None
        return PairOrder.of(self.labels, self.rows["train"], self.reversed_rows)

    def decoder(self, threshold: float | None = None) -> Decoder:
        """``threshold`` overrules the model's own."""
        return Decoder(
            self.labels,
            self.settings.uses_softmax,
            self.multi_label,
            self.calibration or Calibration(),
            self.thresholds,
            self.settings.changed({"labels.threshold": threshold}).labels.fixed_threshold,
        )

    def check_targets(self, count: int) -> None:
        """Refuse rows that have ``count`` targets, unless the training rows had as many."""
        if count == self.num_targets:
            return
        row = ("a string", "(text, target)", "(text, first, second)")[self.num_targets]
        flags = ("Leave out", "Give one", "Give two of")[self.num_targets]
        remedy = by_interface(
            command=f'{flags} --target-column or --target (over HTTP, "targets").',
            python=f"Give each row as {row}.",
        )
        raise InputError(
            f"This model takes {plural(self.num_targets, 'target')} a row, "
            f"and these rows have {count}. {remedy}"
        )

    def note_truncated(self, count: int, *, targets: bool = True) -> None:
        """``targets`` is false where the model has yet to find them."""
        by_encoder = isinstance(self.settings.features, EncoderConfig)
        note_truncated(
            count,
            self.settings.parsing,
            by_encoder=by_encoder,
            targets=targets and self.num_targets > 0,
        )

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
    version=2,  # The first had no tags, transforms, targets or prototypes.
    files=(WEIGHTS, VOCABULARY, LABELLED, f"{ENCODER}/*"),
    extras=(HISTORY, REPORT, CARD),
    checkpoint=CHECKPOINT,
)


class ExportInfo(ModelInfo):
    """The manifest of an export. ``max_tokens`` is the most that any encoder reads."""

    int8: bool
    max_tokens: int | None


EXPORT = FolderFormat(
    noun="a syngraph export",
    manifest="syngraph-export.json",
    content=ExportInfo,
    version=1,
    files=(GRAPH, TOKENIZER, VOCABULARY, f"{PARSER}/**/*"),
    extras=(CARD,),
)


def model_facts(info: ModelInfo) -> list[Fact]:
    base = info.preset if info.preset in PRESETS | RECIPES else nearest_preset(info.settings)
    changed = info.settings.differences_from(find_config(base, targets=info.num_targets))
    thresholds = [f"{label} {value:.2f}" for label, value in info.thresholds.items()]
    others = f" and {plural(info.unlabelled, 'unlabelled text')}" * bool(info.unlabelled)
    return [
        ("preset", base if base == info.preset else f"{base}, as changed by {info.preset}"),
        ("settings", ", ".join(f"{key}={value}" for key, value in changed.items())),
        labels_fact(info.labels, multi_label=info.multi_label),
        *targets_facts(info.num_targets, info.reading, finds=info.finds_targets),
        parser_fact(info.parsing),
        *(("transform", transform.name) for transform in info.transforms),
        *([("parameters", f"{info.parameters:,} trained")] if info.parameters else []),
        ("trained on", f"{plural(info.rows['train'], 'row')}{others}, with seed {info.seed}"),
        *outcome_facts(info),
        ("scores", "calibrated" if info.calibration else "not calibrated"),
        *([("tuned thresholds", ", ".join(thresholds))] if thresholds else []),
        ("made with", ", ".join(f"{name} {number}" for name, number in info.versions.items())),
    ]


def outcome_facts(info: ModelInfo) -> list[Fact]:
    kept = f"{info.best_epoch} of {info.epochs}"
    facts = [("epoch kept", kept if info.best_epoch else "none: the prototypes alone")]
    if info.val_score is not None:
        rows = plural(info.rows["train" if info.folds else "val"], "row")
        score = f"{info.val_score:.1%} on {rows}" + f", in {info.folds} folds" * bool(info.folds)
        facts.append((f"validation {info.settings.training.metric}", score))
    return [*facts, *(("note", note) for note in info.notes)]


def labels_fact(labels: list[str], *, multi_label: bool) -> Fact:
    return "labels", quote_list(labels, most=30) + (" (multi-label)" if multi_label else "")


def targets_facts(count: int, reading: ReadOptions, *, finds: bool = False) -> list[Fact]:
    columns = f", from {quote_list(reading.target_columns)}" * bool(reading.target_columns)
    return [("targets", f"{count} a row{columns}{'; it can find them' * finds}")] if count else []


def parser_fact(parsing: ParserInfo) -> Fact:
    return "parser", f"{parsing.title}, language {parsing.lang}, at most {parsing.max_words} words"
