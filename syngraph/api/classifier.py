"""The scikit-learn estimator."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted
from torch import nn

from syngraph.api.base import Predicting, one_example
from syngraph.api.estimator import Estimator, PathLike, stored_arguments
from syngraph.config import Config, Keep, Metric, Precision, Weighting
from syngraph.data.checks import check_corpus
from syngraph.data.example import LabelValue, TextRow, as_list, examples_of
from syngraph.data.python_labels import (
    as_label_sets,
    by_label_name,
    described_labels,
    label_columns,
    label_names,
    text_labels,
)
from syngraph.errors import InputError
from syngraph.io.corpus import load_lists
from syngraph.models.custom import ContextFactory, CustomModules
from syngraph.models.graph_transform import Transform, record_transform, restore_transform
from syngraph.models.model import Model
from syngraph.parsing.parser import CONLLU_TREES, WORDS_ONLY, Parser
from syngraph.presets import (
    DEFAULT_PRESET,
    find_config,
    overridden,
)
from syngraph.storage.manifest import ModelInfo
from syngraph.tasks.abstention import Thresholds
from syngraph.tasks.base import EMBEDDING
from syngraph.training.fit import fit
from syngraph.training.resolve import as_multi_label, resolve

if TYPE_CHECKING:
    from syngraph.models.inspect import Insides


class Classifier(Predicting, ClassifierMixin, Estimator):  # type: ignore[misc]
    """A text classifier, as a scikit-learn estimator.

    The arguments have the same meaning as the options of ``syngraph train``. An argument that is
    ``None`` keeps the preset's value.

    In place of a text, every method accepts a row with targets: ``(text, target)`` or
    ``(text, first, second)``. A target is its words, or its ``(start, end)`` in characters.

    A text may also be a parsed spaCy ``Doc``, a ``Tree`` or a networkx graph. A model that is
    trained on those uses their trees, and needs a ``parser`` only for raw text.

    Args:
        model: A preset, or a TOML file of settings.
        parser: A value of ``--parser``, a loaded spaCy pipeline, or an object with ``name``,
            ``version`` and ``parse``.
        label_names: A list of labels, or a dict from each label to a description. The model can
            predict these labels even if no row has them.
        min_score, min_familiarity: A text that is under either one gets no label. They apply when
            predicting, so ``export`` keeps them and ``save`` does not.
        class_weight: A value of ``--class-weight``, or a dict from labels to weights.
        context: A module that takes ``(x, edge_index)``. It replaces the preset's context. It
            may also be a function that takes the number of relations and returns the module.
        head: A module that takes ``(x, batch)`` and returns logits. It replaces the preset's head.
        transform: A PyG transform, applied once to each text's graph in training and prediction.
            It receives a ``GraphDataset`` item without ``x`` and ``y``. If it adds an ``x``, that
            is concatenated to the features. A ``context`` receives its other tensors by name.
        settings: Any other settings, such as ``{"head.dropout": 0.2}``. In a parameter search,
            name a single setting as ``settings__head.dropout``.

    Attributes:
        classes_: The sorted labels, in the order of ``predict_proba``'s columns. If ``y`` was a
            matrix of 0s and 1s, they are its columns.
    """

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
        min_score: float | None = None,
        min_familiarity: float | None = None,
        label_names: Iterable[LabelValue] | Mapping[Any, str] | None = None,
        class_weight: Weighting | Mapping[Any, float] | None = None,
        metric: Metric | None = None,
        context: nn.Module | ContextFactory | None = None,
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
        self.min_score = min_score
        self.min_familiarity = min_familiarity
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

        A text whose label is ``None`` or NaN is unlabelled. With ``label_names``, you can leave
        out ``y``. Some rows are held out to choose the best epoch. Rows with the same value in
        ``groups`` stay in the same split.
        """
        y = text_labels(X := as_list(X, "texts"), y)
        Thresholds().overruled(self.min_score, self.min_familiarity)  # A wrong one fails early.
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
                "This model reads no trees, so a transform has no effect. Choose a preset "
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
        # A model that only split words is left free to find a parser for its explanations. One
        # whose texts brought their trees has no other parser for raw text.
        kept = {WORDS_ONLY: None, CONLLU_TREES: self.parser}.get(model.info.parsing.parser, parser)
        return self._set_model(model, kept)

    def embed(self, X: Iterable[TextRow]) -> np.ndarray:
        """The encoder's vector for each text, with shape ``(texts, width)``.

        Use it for clustering and search. A model on word vectors returns the mean input of its
        head. The mean features of any targets are appended. A blank text gets zeros.
        """
        predictor = self._predictor()
        blank = np.zeros(self._model.classifier.embedding_width, np.float32)
        return predictor.output(EMBEDDING, examples_of(X), blank)

    def inspect(self, text: TextRow) -> "Insides":
        """The attention and routing for one text. They are not an explanation."""
        from syngraph.models.inspect import inspect_example  # matplotlib is slow to import.

        [example] = self._explainer().predictor.instances(one_example(text))
        return inspect_example(self._model, example, self._runtime().device)

    def set_output(self, *, transform: str | None = None) -> Self:
        # A pipeline asks this of every step that has an attribute named transform.
        return self

    def __sklearn_clone__(self) -> Self:
        """Folds and searches run on clones, which read the cache and give blank texts a label."""
        twin: Self = super().__sklearn_clone__()
        twin._is_clone = True
        return twin

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = True
        tags.input_tags.two_d_array = False
        tags.classifier_tags.multi_label = True
        if any(isinstance(column, str) for column in self._two_columns()):
            # Scorers take two names for binary classes in any dtype, but only of a classifier.
            tags.estimator_type = None
        return tags

    def _config(
        self, custom: CustomModules, names: Mapping[LabelValue, str], *, targets: int
    ) -> Config:
        arguments = self._setting_changes(class_weight=by_label_name(self.class_weight, names))
        changes = self.settings or {}, arguments, custom.changes()
        return overridden(find_config(self.model, targets=targets), *changes)

    def _two_columns(self) -> list[LabelValue]:
        """The columns of ``y``, if it was a matrix with exactly two."""
        columns = self._model.info.label_columns if self.__sklearn_is_fitted__() else None
        return columns if columns and len(columns) == 2 else []

    def _set_model(self, model: Model, parser: str | Parser | None) -> Self:
        super()._set_model(model, parser)
        # scikit-learn's scorers take two numbers for a binary problem, and would keep only one
        # column of predict_proba. They do not if the numbers are objects.
        dtype = object if self._two_columns() else None
        self.classes_ = np.array(list(self._label_values().values()), dtype)
        return self

    @property
    def _info(self) -> ModelInfo:
        check_is_fitted(self)
        return self._model.info

    _explainer = Estimator._explainer  # Predicting comes first, and only declares it.


def classifier_of(
    model: Model,
    parser: str | Parser | None,
    custom: CustomModules,
    transform: Transform | None,
    device: str,
) -> Classifier:
    classifier = Classifier(
        **stored_arguments(model.info),
        parser=parser,
        context=custom.context,
        head=custom.head,
        transform=transform or restore_transform(model.info.transforms, None),
        device=device,
    )
    return classifier._set_model(model, parser)
