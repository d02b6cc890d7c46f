"""What takes part in a comparison: the chosen models, their controls, and the baselines."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from syngraph.config import Config, EncoderFeatures, NoContext, Training
from syngraph.errors import InputError
from syngraph.experiments.baselines import ENCODER_LOGISTIC, TFIDF_SVM, Baseline
from syngraph.experiments.random_trees import with_random_trees
from syngraph.experiments.trials import Result, train_and_predict
from syngraph.parsing.corpora import ParsedCorpus
from syngraph.presets import DEFAULT_ENCODER
from syngraph.runtime import Runtime

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Contender:
    """``control_of`` names the model that this one repeats on random trees."""

    name: str
    config: Config
    baseline: Baseline | None = None
    control_of: str | None = None

    def run(self, corpus: ParsedCorpus, seed: int, runtime: Runtime, folder: Path) -> Result:
        config = self.config.changed({"training.seed": seed})
        if self.baseline:
            return self.baseline.train_and_predict(corpus, config, runtime)
        if self.control_of:
            corpus = with_random_trees(corpus, seed)
        return train_and_predict(corpus, config, runtime, folder)


def control_name(model: str) -> str:
    return f"{model}+random-trees"


def line_up(
    models: Sequence[tuple[str, Config]], *, baselines: bool, random_trees: bool
) -> list[Contender]:
    """The baselines come first, since they are quick."""
    contenders = _baselines([config for _, config in models]) if baselines else []
    for name, config in models:
        contenders.append(Contender(name, config))
        if random_trees and config.reads_trees:
            contenders.append(replace(contenders[-1], name=control_name(name), control_of=name))
    if random_trees and not any(each.control_of for each in contenders):
        log.warning("None of these models reads trees, so --random-trees adds nothing.")
    names = [each.name.casefold() for each in contenders]  # As folders, on any file system.
    for name in names:
        if names.count(name) > 1:
            raise InputError(f"Two models would be called {name!r}. Rename a file.")
    return contenders


def _baselines(configs: list[Config]) -> list[Contender]:
    """They take the first encoder among the models, or else the default one."""
    first = next((c for c in configs if isinstance(c.features, EncoderFeatures)), configs[0])
    inherited = first.training.model_dump(include={"metric", "class_weight", "validation_share"})
    plain = Config(
        parsing=first.parsing,
        context=NoContext(),
        labels=first.labels,
        training=Training(**inherited),
    ).changed({"parsing.parser": "auto"})
    encoder = first.features if isinstance(first.features, EncoderFeatures) else DEFAULT_ENCODER
    named = encoder.model_dump(include={"encoder", "auto_english", "auto_multilingual", "layers"})
    frozen = plain.model_copy(update={"features": EncoderFeatures(**named)})
    return [
        Contender("tfidf-svm", plain.changed({"features.vectors": "learned"}), TFIDF_SVM),
        Contender("encoder-logistic", frozen, ENCODER_LOGISTIC),
    ]
