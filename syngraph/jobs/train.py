"""From data to a model folder."""

from collections.abc import Mapping
from pathlib import Path

from syngraph.assembly import NO_MODULES
from syngraph.config import Config
from syngraph.corpus.reading import ReadOptions
from syngraph.disk.staging import staged_folder
from syngraph.jobs.data import training_corpus
from syngraph.jobs.evaluate import evaluate_parsed
from syngraph.metrics import Evaluation
from syngraph.runtime import Runtime
from syngraph.trained.model import TrainedModel
from syngraph.trained.predictor import Predictor
from syngraph.trained.store import MODEL, write_model
from syngraph.training.fit import fit


def train(
    data: Path,
    out: Path,
    config: Config,
    runtime: Runtime,
    *,
    preset: str,
    reading: ReadOptions,
    extra: Mapping[str, Path],
    overwrite: bool = False,
) -> tuple[TrainedModel, Evaluation | None]:
    """Train and save, and only then score the test rows, if there are any."""
    NO_MODULES.check(config)
    with staged_folder(out, MODEL, overwrite=overwrite) as folder:
        corpus, config = training_corpus(data, extra, reading, config, workers=runtime.workers)
        model = fit(corpus, config, runtime, preset=preset, history_folder=folder)
        write_model(folder, model)
    if "test" not in corpus.splits:
        return model, None
    return model, evaluate_parsed(Predictor(model, runtime), corpus.splits["test"])
