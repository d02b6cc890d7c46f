"""A model's folder or an export's, whichever a user names. Only the first imports torch."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from syngraph.config import Precision
from syngraph.inference.predictor import Predictor
from syngraph.storage.manifest import EXPORT, MODEL, ExportInfo, StoredModel
from syngraph.utils.folder_format import FolderFormat

if TYPE_CHECKING:
    from syngraph.inference.onnx_model import ExportedModel
    from syngraph.models.model import Model


def format_of(folder: Path) -> FolderFormat[Any]:
    return EXPORT if EXPORT.found_in(folder) else MODEL


def load_model(folder: Path) -> StoredModel:
    if EXPORT.found_in(folder):
        from syngraph.inference.onnx_model import ExportedModel

        return ExportedModel.load(folder)
    from syngraph.models.model import Model

    return Model.load(folder)


@dataclass(frozen=True)
class PredictorOptions:
    """All that a process needs to make the same :class:`Predictor` of a model."""

    device: str
    precision: Precision
    parser: str | None = None
    threshold: float | None = None
    min_score: float | None = None
    min_familiarity: float | None = None
    batch_size: int | None = None
    has_columns: bool = False

    def predictor(self, model: StoredModel, workers: int | None) -> Predictor:
        options = asdict(self)
        if isinstance(model.info, ExportInfo):
            return cast("ExportedModel", model).predictor(workers=workers, **options)
        from syngraph.models.runtime import Runtime

        runtime = Runtime.choose(options.pop("device"), options.pop("precision"), workers)
        return cast("Model", model).predictor(runtime, **options)
