"""What takes part in a comparison: the chosen models, their controls, and the baselines."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import torch
from torch_geometric.data import Data

from syngraph.config import Config, EncoderConfig, NoContextConfig, SpanPairConfig, TrainingConfig
from syngraph.data.corpus import Corpus
from syngraph.data.example import Example
from syngraph.data.featurizer import tree_edges
from syngraph.errors import InputError
from syngraph.evaluation.baselines import ENCODER_LOGISTIC, TFIDF_SVM, Baseline
from syngraph.evaluation.cross_validation import TrialResult, run_trial
from syngraph.presets import DEFAULT_ENCODER
from syngraph.training.resolve import Plan
from syngraph.transforms import RandomTree

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Candidate:
    """``control_of`` names the model that this one repeats on random trees, or without any."""

    name: str
    config: Config
    baseline: Baseline | None = None
    control_of: str | None = None

    def run(self, plan: Plan, folder: Path) -> TrialResult:
        if self.baseline:
            return self.baseline.run_trial(plan)
        if self.control_of and self.config.reads_trees:
            plan = replace(plan, corpus=with_random_trees(plan.corpus, plan.config.training.seed))
        return run_trial(plan, folder)


def control_name(model: str) -> str:
    return f"{model}+random-trees"


def make_candidates(
    models: Sequence[tuple[str, Config]], *, baselines: bool, random_trees: bool
) -> list[Candidate]:
    """The baselines come first, since they are quick. An extractor's is itself without trees."""
    extracts = any(isinstance(config.head, SpanPairConfig) for _, config in models)
    candidates = _baselines([config for _, config in models]) if baselines and not extracts else []
    for name, config in models:
        candidates.append(Candidate(name, config))
        if random_trees and config.reads_trees:
            candidates.append(replace(candidates[-1], name=control_name(name), control_of=name))
        if baselines and extracts and config.reads_trees:
            plain = config.changed({"context.syntax": False})
            candidates.append(Candidate(f"{name}+no-trees", plain, control_of=name))
    if random_trees and not any(each.control_of for each in candidates):
        log.warning("None of these models reads trees, so --random-trees has no effect.")
    names = [each.name.casefold() for each in candidates]  # As folders, on any file system.
    for name in names:
        if names.count(name) > 1:
            raise InputError(f"Two models would be called {name!r}. Rename one of the files.")
    return candidates


def _baselines(configs: list[Config]) -> list[Candidate]:
    """They take the first encoder among the models, or else the default one."""
    first = next((c for c in configs if isinstance(c.features, EncoderConfig)), configs[0])
    inherited = first.training.model_dump(include={"metric", "class_weight", "validation_share"})
    plain = Config(
        parsing=first.parsing,
        context=NoContextConfig(),
        labels=first.labels,
        training=TrainingConfig(**inherited),
    ).changed({"parsing.parser": "auto"})
    encoder = first.features if isinstance(first.features, EncoderConfig) else DEFAULT_ENCODER
    named = encoder.model_dump(
        include={"encoder", "auto_english", "auto_multilingual", "prefix", "layers", "window"}
    )
    frozen = plain.model_copy(update={"features": EncoderConfig(**named)})
    return [
        Candidate("tfidf-svm", plain.changed({"features.vectors": "learned"}), TFIDF_SVM),
        Candidate("encoder-logistic", frozen, ENCODER_LOGISTIC),
    ]


def with_random_trees(corpus: Corpus, seed: int) -> Corpus:
    transform = RandomTree(seed)

    def randomize(example: Example) -> Example:
        tree = example.parsed
        edges = torch.tensor(tree_edges(tree), dtype=torch.long)
        data = Data(edge_index=edges, num_nodes=len(tree), text=tree.text, relations=tree.relations)
        data = transform(data)
        heads = {dependent: head for head, dependent in data.edge_index.T.tolist()}
        moved = tuple(map(heads.get, range(len(tree))))
        return example.with_tree(replace(tree, heads=moved, relations=tuple(data.relations)))

    splits = {name: list(map(randomize, rows)) for name, rows in corpus.splits.items()}
    return replace(corpus, splits=splits)
