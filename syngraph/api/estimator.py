"""What a Classifier and an Extractor share, once they have a model."""

import logging
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Self

from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from syngraph.config import Precision
from syngraph.data.example import TextRow, examples_of
from syngraph.errors import InputError
from syngraph.explain.explainer import Explainer
from syngraph.inference.predictor import Predictor
from syngraph.labelling.suggest import suggest
from syngraph.models.model import Model
from syngraph.models.network import BaseNetwork
from syngraph.models.runtime import Runtime
from syngraph.parsing.parser import WORDS_ONLY, Parser
from syngraph.presets import PRESETS, nearest_preset, setting_changes
from syngraph.storage.manifest import MODEL, ModelInfo
from syngraph.utils.cache import CacheMode
from syngraph.utils.files import atomic_folder

log = logging.getLogger(__name__)

PathLike = str | os.PathLike[str]

_SETTING = "settings__"


class Estimator(BaseEstimator):  # type: ignore[misc]
    encoder: PathLike | None
    vectors: PathLike | None
    parser: str | Parser | None
    threshold: float | None
    settings: Mapping[str, object] | None
    device: str
    precision: Precision
    workers: int | None
    min_score: float | None = None
    min_familiarity: float | None = None

    def suggest(self, X: Iterable[TextRow], top: int = 50) -> list[int]:
        """The positions of the ``top`` texts that are most worth labelling next.

        It picks varied texts that the model is unsure about. It skips blank texts, duplicates and
        texts that were labelled in training. Trees and encoder states are cached for next time.
        """
        if top < 1:
            raise InputError(f"top must be 1 or more, not {top}.")
        predictor = self._predictor("write")
        found = suggest(predictor, examples_of(X), self._model.labelled, top)
        return [each.example.row - 1 for each in found]

    @property
    def module_(self) -> BaseNetwork:
        """The trained ``torch.nn.Module``, made of ``features``, ``context`` and ``head``.

        Predictions use this module, so hooks on its layers fire and changes to its weights apply.
        Its input format is internal. Run it through ``predict``, or call its layers.
        """
        check_is_fitted(self)
        return self._model.network

    def save(self, path: PathLike) -> None:
        """Write a model folder. It can replace an earlier model, but never other files."""
        check_is_fitted(self)
        with atomic_folder(Path(path), MODEL, overwrite=True) as folder:
            self._model.save(folder)

    def export(
        self,
        path: PathLike,
        *,
        int8: bool = False,
        check: Iterable[TextRow] = (),
        min_score: float | None = None,
        min_familiarity: float | None = None,
    ) -> None:
        """Write a folder that predicts without torch, as ``syngraph export`` does.

        It can replace an earlier export, but never other files. A custom context or head is
        included. The export is compared with this model on the ``check`` rows, and its README
        reports the result. It keeps ``min_score`` and ``min_familiarity``, which are by default
        this model's.
        """
        from syngraph.export.onnx import export_model

        given = self._predictor().thresholds.overruled(min_score, min_familiarity)
        agreement = export_model(
            self._model,
            Path(path),
            int8=int8,
            overwrite=True,
            thresholds=self._model.info.thresholds_in_force(**dict(given)),
            rows=examples_of(check),
            parser=self._parser,
        )
        log.log(logging.WARNING if agreement.changed_labels else logging.INFO, "%s", agreement)

    def set_params(self, **params: Any) -> Self:
        single = {k.removeprefix(_SETTING): v for k, v in params.items() if k.startswith(_SETTING)}
        super().set_params(**{k: v for k, v in params.items() if not k.startswith(_SETTING)})
        if single:
            self.settings = {**(self.settings or {}), **single}
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def _setting_changes(self, **others: object) -> dict[str, object]:
        """The settings that its arguments stand for."""
        plain = {
            "encoder": self.encoder and os.fspath(self.encoder),
            "vectors": self.vectors and os.fspath(self.vectors),
            "parser": self.parser if isinstance(self.parser, str) else None,
        }
        return setting_changes(vars(self) | plain | others)

    def _runtime(self) -> Runtime:
        return Runtime.choose(self.device, self.precision, self.workers)

    def _set_model(self, model: Model, parser: str | Parser | None) -> Self:
        self._model, self._parser = model, parser
        self._predictors: dict[tuple[object, ...], Predictor] = {}
        self._explainers: dict[Predictor, Explainer] = {}
        self._runtime()  # A wrong device is refused now.
        return self

    def _predictor(self, cache: CacheMode = "off") -> Predictor:
        """One for each setting of the arguments that may change after ``fit``."""
        check_is_fitted(self)
        limits = {x: getattr(self, x) for x in ("threshold", "min_score", "min_familiarity")}
        key = self.device, self.precision, self.workers, *limits.values(), cache
        if key not in self._predictors:
            self._predictors[key] = self._model.predictor(
                self._runtime(), parser=self._parser, cache=cache, **limits
            )
        return self._predictors[key]

    def _explainer(self, cache: CacheMode = "off") -> Explainer:
        if (predictor := self._predictor(cache)) not in self._explainers:
            self._explainers[predictor] = Explainer(predictor)
        return self._explainers[predictor]


def stored_arguments(info: ModelInfo) -> dict[str, Any]:
    """Those under which a clone is this model again, and yet can get other features or a tree."""
    stored = info.settings
    preset = info.preset if info.preset in PRESETS else nearest_preset(stored)
    settings = stored.differences_from(info.preset_config(preset))
    settings.pop("features.kind", None)
    settings.pop(f"features.{stored.features.kind}", None)
    if stored.parsing.parser == WORDS_ONLY and not stored.reads_trees:
        settings.pop("parsing.parser")
    features = stored.features.model_dump(include={"vectors", "encoder"})
    return {"model": preset, "settings": settings, **features}
