"""The estimator that finds spans and relations."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Self

from syngraph.api.estimator import Estimator, PathLike, stored_arguments
from syngraph.api.extracting import Extracting
from syngraph.config import Precision
from syngraph.data.checks import check_corpus
from syngraph.io.documents import load_documents
from syngraph.models.model import Model
from syngraph.parsing.parser import Parser
from syngraph.presets import DEFAULT_PRESET, find_config, overridden
from syngraph.training.fit import fit
from syngraph.training.resolve import resolve


class Extractor(Estimator, Extracting):
    """It finds labelled spans in texts, and the relations between them.

    The arguments have the same meaning as those of ``Classifier``.

    Args:
        model: The default preset, ``more-accurate``, or a TOML file of settings.
        threshold: The score that a span or a relation needs. It replaces the tuned thresholds.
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
        epochs: int | None = None,
        seed: int | None = None,
        threshold: float | None = None,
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
        self.epochs = epochs
        self.seed = seed
        self.threshold = threshold
        self.settings = settings
        self.device = device
        self.precision = precision
        self.workers = workers

    def fit(
        self, documents: Iterable[Any], y: None = None, *, groups: Iterable[Any] | None = None
    ) -> Self:
        """Train on spaCy ``Doc``s, or on dicts with ``text``, ``spans`` and any ``relations``.

        Some documents are held out to choose the epoch and the thresholds. Documents with the
        same value in ``groups`` stay in the same split.
        """
        changes = self.settings or {}, self._setting_changes()
        config = overridden(find_config(self.model, spans=True), *changes)
        check_corpus(corpus := load_documents(documents, groups))
        parser = None if isinstance(self.parser, str) else self.parser
        plan = resolve(config, corpus, self._runtime(), parser=parser)
        return self._set_model(fit(plan, preset=Path(self.model).name), parser)


def extractor_of(model: Model, parser: str | Parser | None, device: str) -> Extractor:
    extractor = Extractor(**stored_arguments(model.info), parser=parser, device=device)
    return extractor._set_model(model, parser)
