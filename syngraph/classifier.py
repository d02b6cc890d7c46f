"""Strings in, label names out."""

import logging
import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted
from torch import nn

from syngraph.config import Config, Keep, Metric, Precision, Weighting
from syngraph.data.checks import check_corpus, note_unknown_labels
from syngraph.data.example import Example, LabelValue, TextRow, examples_of
from syngraph.data.load import load_lists
from syngraph.data.python_labels import (
    as_label_sets,
    by_label_name,
    described_labels,
    label_columns,
    label_names,
)
from syngraph.errors import InputError
from syngraph.inference.explainer import Explainer
from syngraph.inference.explanation import DEFAULT_METHOD, Explanation, Method
from syngraph.inference.model_info import MODEL
from syngraph.inference.predictor import Prediction
from syngraph.metrics import exact_match
from syngraph.models.backend import TorchBackend
from syngraph.models.custom import CustomModules
from syngraph.models.graph_transform import Transform, record_transform, restore_transform
from syngraph.models.model import Model
from syngraph.models.network import Network
from syngraph.models.runtime import Runtime
from syngraph.parsing.parser import WORDS_ONLY, Parser
from syngraph.presets import (
    DEFAULT_PRESET,
    PRESETS,
    find_config,
    nearest_preset,
    overridden,
    setting_changes,
)
from syngraph.training.fit import fit
from syngraph.training.resolve import as_multi_label, resolve
from syngraph.utils.cache import CacheMode
from syngraph.utils.files import atomic_folder
from syngraph.utils.formatting import plural

if TYPE_CHECKING:
    from syngraph.models.inspect import Insides

log = logging.getLogger(__name__)

PathLike = str | os.PathLike[str]

_SETTING = "settings__"
_MIN_ROWS_IN_FOLD = 10


class Classifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A text classifier, as a scikit-learn estimator.

    The arguments mean what the options of ``syngraph train`` do. ``None`` leaves a value
    as the preset has it.

    Wherever a text goes, a row with targets may: ``(text, target)`` or ``(text, first, second)``.
    A target is its words, or its ``(start, end)`` in characters.

    Args:
        model: A preset, or a TOML file of settings.
        parser: As for ``--parser``, or an object with ``name``, ``version`` and ``parse``.
        label_names: A list of labels, or a dict from each to the words that describe it. They
            exist even if no row has them.
        class_weight: As for ``--class-weight``, or a weight for each of some labels.
        context: A module ``(x, edge_index)`` to train in place of the preset's context.
        head: A module ``(x, batch)`` that gives logits, in place of the preset's head.
        transform: A PyG transform of each text's graph, applied once a text, in training and in
            predicting. It gets a ``GraphDataset`` item without ``x`` and ``y``. Any ``x`` that it
            makes is joined to the features, and a ``context`` gets its other tensors by name.
        settings: Any other settings, such as ``{"head.dropout": 0.2}``. A search can name
            one alone, as ``settings__head.dropout``.

    Attributes:
        classes_: The labels in sorted order, which is that of ``predict_proba``'s columns.
            After a matrix of 0s and 1s, they are its columns.
    """

    _is_clone = False

    def __init__(
        self,
        model: PathLike = DEFAULT_PRESET,
        *,
        encoder: PathLike | None = None,
        vectors: PathLike | None = None,
        finetune: bool | None = None,
        parser: str | Parser | None = None,
        lang: str | None = None,
        max_words: int | None = None,
        keep: Keep | None = None,
        epochs: int | None = None,
        seed: int | None = None,
        multi_label: bool | None = None,
        threshold: float | None = None,
        label_names: Iterable[LabelValue] | Mapping[Any, str] | None = None,
        class_weight: Weighting | Mapping[Any, float] | None = None,
        metric: Metric | None = None,
        context: nn.Module | None = None,
        head: nn.Module | None = None,
        transform: Transform | None = None,
        settings: Mapping[str, object] | None = None,
        device: str = "auto",
        precision: Precision = "auto",
        workers: int | None = None,
    ) -> None:
        self.model = model
        self.encoder = encoder
        self.vectors = vectors
        self.finetune = finetune
        self.parser = parser
        self.lang = lang
        self.max_words = max_words
        self.keep = keep
        self.epochs = epochs
        self.seed = seed
        self.multi_label = multi_label
        self.threshold = threshold
        self.label_names = label_names
        self.class_weight = class_weight
        self.metric = metric
        self.context = context
        self.head = head
        self.transform = transform
        self.settings = settings
        self.device = device
        self.precision = precision
        self.workers = workers

    def fit(
        self,
        X: Iterable[TextRow],
        y: Iterable[Any] | None = None,
        *,
        groups: Iterable[Any] | None = None,
    ) -> Self:
        """Train on texts, each with a label, a list of labels, or a row of 0s and 1s.

        A text whose label is ``None`` or NaN is unlabelled. With ``label_names``, all may be, and
        ``y`` may be left out. Some rows are set aside to choose the best epoch. Rows that share a
        value in ``groups`` stay on one side.
        """
        columns = label_columns(y)
        label_sets = [] if y is None else as_label_sets(y, columns)
        described = described_labels(self.label_names, columns)
        names = label_names([*label_sets, tuple(described)])
        custom = CustomModules(self.context, self.head)
        labels = None if y is None else [[names[value] for value in row] for row in label_sets]
        corpus = load_lists(X, labels, groups, {names[x]: words for x, words in described.items()})
        config = self._config(custom, names, targets=corpus.num_targets)
        if record_transform(self.transform) and not config.reads_trees:
            raise InputError(
                "This model reads no trees, so a transform has nothing to change. Take a preset "
                "whose name starts with syntax, or a context that takes edge_index."
            )
        check_corpus(corpus)
        parser = None if isinstance(self.parser, str) else self.parser
        config = as_multi_label(config) if columns else config
        plan = resolve(config, corpus, self._runtime(), parser=parser)
        model = fit(plan, preset=Path(self.model).name, custom=custom, transform=self.transform)
        if not columns and not all(isinstance(value, str) for value in names):
            values = {name: value for value, name in names.items()}
            model.info.label_values = [values[name] for name in model.info.labels]
        model.info.label_columns = columns
        # A model that only split words is left free to find a parser for its explanations.
        return self._set_model(model, None if model.info.parsing.parser == WORDS_ONLY else parser)

    def predict(self, X: Iterable[TextRow]) -> np.ndarray:
        """Each text's label, or ``None`` if it is blank.

        A multi-label model gives lists, or 0s and 1s if it learned from such.
        """
        predictions = self._predictions(X)
        values = self._label_values()
        if self._model.info.label_columns:
            chosen = [dict.fromkeys(found.labels, 1.0) for found in predictions]
            return self._by_class(chosen, blank=0.0).astype(int)
        if self._model.info.settings.labels.multi_label:
            lists = ([values[name] for name in found.labels] for found in predictions)
            return np.fromiter(lists, dtype=object, count=len(predictions))
        blank = self.classes_[0] if self._is_clone else None  # scikit-learn's metrics refuse None.
        if self._is_clone and (count := sum(found.label is None for found in predictions)):
            log.warning(
                "Gave %s the first class, '%s': a clone must, since scikit-learn's metrics refuse "
                "None. Leave such rows out.",
                plural(count, "blank text"),
                blank,
            )
        labels = [blank if found.label is None else values[found.label] for found in predictions]
        return np.array(labels, dtype=object if None in labels else self.classes_.dtype)

    def predict_proba(self, X: Iterable[TextRow]) -> np.ndarray:
        """``(texts, classes)``. A row sums to 1, unless the model is multi-label.

        A blank text scores every label the same.
        """
        scores = [found.scores for found in self._predictions(X)]
        multi_label = self._model.info.multi_label
        return self._by_class(scores, blank=0.0 if multi_label else 1 / len(self.classes_))

    def raw_scores(self, X: Iterable[TextRow]) -> np.ndarray:
        """``(texts, classes)`` before calibration: each capsule's probability or length.

        A blank text scores 0 for every label.
        """
        return self._by_class([found.raw_scores for found in self._predictions(X)], blank=0.0)

    def embed(self, X: Iterable[TextRow]) -> np.ndarray:
        """``(texts, width)``: the mean of the vectors that the head reads, or else the ``[CLS]``
        state if it reads an encoder's tokens. A blank text gets zeros.
        """
        predictor, examples = self._explainer().predictor, examples_of(X)
        predictor.check_targets(examples)
        backend = TorchBackend(self.module_, self._model.info.settings, self._runtime())
        vectors = np.zeros((len(examples), self.module_.width), np.float32)
        for chunk in predictor.truncated(predictor.parse(examples)):
            read = [example for example in chunk if example.parsed.words]
            vectors[[example.row - 1 for example in read]] = backend.embed(
                predictor.featurizer(read)
            )
        return vectors

    @property
    def module_(self) -> Network:
        """The trained ``torch.nn.Module``, made of ``features``, ``context`` and ``head``.

        It is the one that predicts, so hooks on its layers fire and changes to its weights count.
        Its input is internal: run it through ``predict`` or ``embed``, or call its layers.
        """
        check_is_fitted(self)
        return self._model.network

    @property
    def notes_(self) -> list[str]:
        """What qualifies its scores, such as a label that validation could not measure."""
        check_is_fitted(self)
        return list(self._model.info.notes)

    def explain(
        self, text: TextRow, label: LabelValue | None = None, method: Method = DEFAULT_METHOD
    ) -> Explanation:
        """Which words and phrases speak for ``label``, or else for the predicted one.

        ``method`` is ``shapley`` or ``occlusion``.
        """
        explainer, values = self._explainer(), self._label_values()
        name = None if label is None else label_names([(label,)])[label]
        [found] = explainer.explain(_one_example(text), name, method)
        return replace(
            found,
            labels=tuple(values.get(str(name), name) for name in found.labels),
            scores={values.get(str(name), name): score for name, score in found.scores.items()},
            explained=values.get(str(found.explained), found.explained) if found.labels else None,
        )

    def inspect(self, text: TextRow) -> "Insides":
        """The attention and routing for one text. They are not an explanation."""
        from syngraph.models.inspect import inspect_example  # matplotlib is slow to import.

        [example] = self._explainer().predictor.parse(_one_example(text))
        return inspect_example(self._model, example, self._runtime().device)

    def score(
        self, X: Iterable[TextRow], y: Iterable[Any], sample_weight: Iterable[float] | None = None
    ) -> float:
        """Accuracy: the share of texts whose labels are all right."""
        predictions = self._predictions(X)
        label_sets = as_label_sets(y, self._model.info.label_columns)
        if len(predictions) != len(label_sets):
            raise InputError(
                f"There are {len(predictions):,} texts and {len(label_sets):,} labels."
            )
        # By stored name, so that the number 1 matches a label that a file gave as "1".
        names = label_names(label_sets) | {v: name for name, v in self._label_values().items()}
        truth = [[names[value] for value in row] for row in label_sets]
        note_unknown_labels(truth, self._model.info.labels)
        weights = None if sample_weight is None else list(sample_weight)
        return exact_match(truth, [found.labels for found in predictions], weights)

    def save(self, path: PathLike) -> None:
        """Write a model folder. It replaces an earlier model there, and nothing else."""
        check_is_fitted(self)
        with atomic_folder(Path(path), MODEL, overwrite=True) as folder:
            self._model.save(folder)

    def set_params(self, **params: Any) -> Self:
        single = {k.removeprefix(_SETTING): v for k, v in params.items() if k.startswith(_SETTING)}
        super().set_params(**{k: v for k, v in params.items() if not k.startswith(_SETTING)})
        if single:
            self.settings = {**(self.settings or {}), **single}
        return self

    def set_output(self, *, transform: str | None = None) -> Self:
        # A pipeline asks this of every step that has an attribute named transform.
        return self

    def __sklearn_clone__(self) -> Self:
        """Folds and searches run on clones, which read the cache and never predict ``None``."""
        twin: Self = super().__sklearn_clone__()
        twin._is_clone = True
        return twin

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = True
        tags.input_tags.two_d_array = False
        tags.classifier_tags.multi_label = True
        return tags

    def _config(
        self, custom: CustomModules, names: Mapping[LabelValue, str], *, targets: int
    ) -> Config:
        options = vars(self) | {
            "encoder": self.encoder and os.fspath(self.encoder),
            "vectors": self.vectors and os.fspath(self.vectors),
            "parser": self.parser if isinstance(self.parser, str) else None,
            "class_weight": by_label_name(self.class_weight, names),
        }
        changes = self.settings or {}, setting_changes(options), custom.changes()
        return overridden(find_config(self.model, targets=targets), *changes)

    def _runtime(self) -> Runtime:
        return Runtime.choose(self.device, self.precision, self.workers)

    def _set_model(self, model: Model, parser: str | Parser | None) -> Self:
        self._model, self._parser = model, parser
        self._explainers: dict[tuple[object, ...], Explainer] = {}
        self.classes_ = np.array(list(self._label_values().values()))
        self._runtime()  # A wrong device is refused now.
        return self

    def _label_values(self) -> dict[str, LabelValue]:
        """From each label's stored name to its value, in the order of ``classes_``."""
        info = self._model.info
        if info.label_columns:
            return {name: v for v, name in label_names([tuple(info.label_columns)]).items()}
        pairs = zip(info.labels, info.label_values or info.labels, strict=True)
        return dict(sorted(pairs, key=lambda pair: pair[1]))

    def _by_class(self, rows: list[dict[str, float]], *, blank: float) -> np.ndarray:
        names = list(self._label_values())
        scores = [[row.get(name, blank) for name in names] for row in rows]
        return np.array(scores).reshape(len(rows), len(names))

    def _explainer(self, cache: CacheMode = "off") -> Explainer:
        """One for each setting of the arguments that may change after ``fit``."""
        check_is_fitted(self)
        key = self.device, self.precision, self.workers, self.threshold, cache
        if key not in self._explainers:
            predictor = self._model.predictor(
                self._runtime(), parser=self._parser, threshold=self.threshold, cache=cache
            )
            self._explainers[key] = Explainer(predictor)
        return self._explainers[key]

    def _predictions(self, texts: Iterable[TextRow]) -> list[Prediction]:
        examples = examples_of(texts)
        # The rows that one fold holds out, another has trained on.
        is_fold = self._is_clone and len(examples) >= _MIN_ROWS_IN_FOLD
        return list(self._explainer("read" if is_fold else "off").predictor.predict(examples))


def _one_example(text: TextRow) -> list[Example]:
    if not isinstance(text, str | tuple):
        raise InputError(
            f"Give one string, or one tuple with its targets, and not a {type(text).__name__}. "
            "For several, use a loop."
        )
    return examples_of([text])


def load(
    path: PathLike,
    *,
    parser: str | Parser | None = None,
    context: nn.Module | None = None,
    head: nn.Module | None = None,
    transform: Transform | None = None,
    device: str = "auto",
) -> Classifier:
    """Open a model folder. No code is stored in one, and none is run from it.

    Args:
        parser: Needed only if the model was trained on CoNLL-U or with a custom parser,
            or if its parser's folder has moved.
        context: If the model was trained with a custom one, a module built the same way.
        head: Likewise.
        transform: Likewise, unless it is one of ``syngraph.transforms``, or a ``Compose`` of them.
    """
    model = Model.load(Path(path), CustomModules(context, head), transform)
    stored = model.info.settings
    preset = model.info.preset if model.info.preset in PRESETS else nearest_preset(stored)
    settings = stored.differences_from(find_config(preset, targets=model.info.num_targets))
    # So that a clone is this model again, and yet can be given other features or a tree.
    settings.pop("features.kind", None)
    settings.pop(f"features.{stored.features.kind}", None)
    if stored.parsing.parser == WORDS_ONLY and not stored.reads_trees:
        settings.pop("parsing.parser")
    classifier = Classifier(
        preset, parser=parser, context=context, head=head, settings=settings, device=device
    )
    classifier.set_params(transform=transform or restore_transform(model.info.transforms, None))
    classifier.set_params(**stored.features.model_dump(include={"vectors", "encoder"}))
    return classifier._set_model(model, parser)
