"""A script that predicts and explains through a NumPy back end, with torch out of reach."""

import json
import pkgutil
import sys
from importlib import import_module

import numpy as np


class WordScores:
    """The log-odds of the second label are the sum of a score for each word."""

    def run(self, graphs, outputs):
        sums = [np.array([0.0, -2.0, 3.0])[graph["token_id"]].sum() for graph in graphs]
        return [{"logits": np.array([0, total])} if "logits" in outputs else {} for total in sums]


def import_all():
    for name in ("data", "parsing", "storage", "inference", "explain", "serve"):
        package = import_module(f"syngraph.{name}")
        for module in pkgutil.walk_packages(getattr(package, "__path__", []), f"syngraph.{name}."):
            if "stanza" not in module.name:  # Stanza itself runs on torch.
                import_module(module.name)


def answers(preset, parser):
    from syngraph.data.example import examples_of
    from syngraph.data.featurizer import Featurizer
    from syngraph.data.options import ReadOptions
    from syngraph.data.tokenization import WordTokenizer
    from syngraph.explain.explainer import Explainer
    from syngraph.inference.predictor import Predictor
    from syngraph.parsing.parser import ParserInfo
    from syngraph.parsing.registry import load_parser
    from syngraph.presets import PRESETS
    from syngraph.storage.manifest import ModelInfo
    from syngraph.tasks.base import TaskRecord

    config = PRESETS[preset]
    info = ModelInfo(
        preset=preset,
        settings=config,
        seed=0,
        task=TaskRecord(),
        labels=["negative", "positive"],
        relations=["<unknown>"],
        reading=ReadOptions(),
        parsing=ParserInfo.of(load_parser(parser, "en"), config.parsing),
        data_hash="",
        rows={},
        versions={},
    )
    featurizer = Featurizer(WordTokenizer({"dull": 1, "great": 2}), config.parsing, info.relations)
    predictor = Predictor(info, featurizer, WordScores())
    examples = examples_of(["The plot was dull.", "Great, if dull.", " "])
    [explanation] = Explainer(predictor).explain(examples[:1])
    return {
        "labels": [found.label for found in predictor.predict(examples)],
        "heads": [word.head for word in explanation.words],
        "weights": [word.weight for word in explanation.words],
    }


if __name__ == "__main__":
    sys.modules["torch"] = None
    import_all()
    print(json.dumps(answers("syntax-cnn", "spacy")))
    print(json.dumps(answers("textcnn", "words")))
