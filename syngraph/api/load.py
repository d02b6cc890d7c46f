"""``syngraph.load``, which imports torch only for a folder that needs it."""

import os
from typing import TYPE_CHECKING, Any

import numpy as np

from syngraph.api.base import Predicting
from syngraph.api.extracting import ExportedExtractor
from syngraph.errors import InputError
from syngraph.explain.explainer import Explainer
from syngraph.inference.predictor import Predictor
from syngraph.parsing.parser import Parser
from syngraph.storage.hub import find_model
from syngraph.storage.manifest import EXPORT, ModelInfo
from syngraph.utils.cache import CacheMode

if TYPE_CHECKING:
    from torch import nn

    from syngraph.api.classifier import Classifier
    from syngraph.models.custom import ContextFactory
    from syngraph.models.graph_transform import Transform


class ExportedClassifier(Predicting):
    def __init__(self, predictor: Predictor) -> None:
        self._only_explainer = Explainer(predictor)
        self.classes_ = np.array(list(self._label_values().values()))

    @property
    def _info(self) -> ModelInfo:
        return self._only_explainer.predictor.info

    def _explainer(self, cache: CacheMode = "off") -> Explainer:
        return self._only_explainer


def load(
    path: str | os.PathLike[str],
    *,
    parser: str | Parser | None = None,
    context: "nn.Module | ContextFactory | None" = None,
    head: "nn.Module | None" = None,
    transform: "Transform | None" = None,
    device: str = "auto",
    min_score: float | None = None,
    min_familiarity: float | None = None,
) -> "Classifier | Any":  # So that code for a Classifier passes a type checker with no cast.
    """Open a model folder, or an export. Neither contains code, so loading runs none.

    For a model, it returns a ``Classifier`` or an ``Extractor``. For an export, it returns an
    object that needs no torch. A classifier's has ``classes_``, ``notes_``, ``predict``,
    ``predict_proba``, ``raw_scores``, ``familiarity``, ``explain``, ``find_targets``,
    ``summarize`` and ``score``. An extractor's has ``notes_``, ``predict``, ``graph``,
    ``explain``, ``summarize``, ``evaluate`` and ``score``.

    Args:
        path: A folder, or ``hf://OWNER/NAME`` for one on the Hugging Face hub.
        parser: Needed only if the model was trained on given trees, such as CoNLL-U, or with a
            parser object, or if its parser's folder has moved.
        context: If the model was trained with a custom context, a module built the same way, or the
            same function.
        head: If the model was trained with a custom head, a module built the same way.
        transform: The transform that the model was trained with. You do not need to pass those of
            ``syngraph.transforms``, or a ``Compose`` of them.
        min_score, min_familiarity: A text that is under either one gets no label. They replace
            the values that an export has saved.
    """
    thresholds: dict[str, Any] = {"min_score": min_score, "min_familiarity": min_familiarity}
    if not EXPORT.found_in(folder := find_model(path)):
        from syngraph.api.classifier import classifier_of
        from syngraph.api.extractor import extractor_of
        from syngraph.models.custom import CustomModules
        from syngraph.models.model import Model

        model = Model.load(folder, custom := CustomModules(context, head), transform)
        model.info.thresholds_in_force(**thresholds)  # One that cannot apply is refused now.
        if model.info.task.extracts:
            return extractor_of(model, parser, device)
        return classifier_of(model, parser, custom, transform, device).set_params(**thresholds)
    if any(each is not None for each in (context, head, transform)):
        raise InputError(
            "An export already contains all its layers. Leave out context=, head= and transform=."
        )
    from syngraph.inference.onnx_model import ExportedModel

    predictor = ExportedModel.load(folder).predictor(device=device, parser=parser, **thresholds)
    return (ExportedExtractor if predictor.info.task.extracts else ExportedClassifier)(predictor)
