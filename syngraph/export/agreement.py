"""Checking an export against the model that it came from."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from syngraph.data.example import Example
from syngraph.inference.predictor import Predictor
from syngraph.tasks.base import SPAN_LOGITS, TAG_LOGITS
from syngraph.tasks.span_metrics import scored_facts
from syngraph.utils.formatting import plural

TOLERANCE = 1e-4

_Scored = tuple[set[Any], dict[Any, float]]
"""What a model chose for one text, and the scores of that and of anything else."""


@dataclass(frozen=True)
class Agreement:
    """How an export's answers differ from its model's, on ``rows`` given or ``made_up``.

    An extractor's rows are sentences, and ``changed_labels`` counts those with any change.
    """

    rows: int
    changed_labels: int
    score_difference: float
    made_up: bool
    nouns: tuple[str, str] = "text", "label"

    def __str__(self) -> str:
        rows = plural(self.rows, self.nouns[0]) + (" of random words" if self.made_up else "")
        return (
            f"Against the model, on {rows}: {plural(self.changed_labels, self.nouns[1])} changed, "
            f"and no score by more than {self.score_difference:.2g}."
        )


def compare_answers(model: Predictor, export: Predictor, instances: Sequence[Example]) -> Agreement:
    extracts = model.info.task.extracts
    theirs, ours = ((_found if extracts else _labels)(x, instances) for x in (model, export))
    changed, difference = 0, 0.0
    for (before, old), (after, new) in zip(theirs, ours, strict=True):
        changed += before != after
        difference = np.max([difference, *(abs(old[x] - new[x]) for x in old.keys() & new.keys())])
    nouns = ("sentence", "result") if extracts else Agreement.nouns
    return Agreement(len(instances), changed, float(difference), made_up=True, nouns=nouns)


def _labels(predictor: Predictor, instances: Sequence[Example]) -> list[_Scored]:
    space = predictor.task.labels
    scores = space.scores(space.raw_scores(predictor.logits(instances)))
    return [(set(x), dict(enumerate(y))) for x, y in zip(space.choose(scores), scores, strict=True)]


def _found(predictor: Predictor, instances: Sequence[Example]) -> list[_Scored]:
    task = predictor.task
    outputs = predictor.backend.run(task.encode(instances, predictor.featurizer), task.outputs)
    return [(set(x), x) for x in map(scored_facts, task.decode(instances, outputs))]


def require_same_scores(agreement: Agreement) -> None:
    if not agreement.score_difference <= TOLERANCE:
        raise ValueError(f"its scores differ by up to {agreement.score_difference:.2g}")


def require_same_outputs(
    model: Predictor, export: Predictor, instances: Sequence[Example], names: Sequence[str]
) -> None:
    """The answers, and any logits for each word, which random words may not turn into answers."""
    require_same_scores(compare_answers(model, export, instances))
    graphs = model.task.encode(instances, model.featurizer)
    for name in {TAG_LOGITS, SPAN_LOGITS}.intersection(names):
        theirs, ours = (each.backend.run(graphs, [name]) for each in (model, export))
        for instance, old, new in zip(instances, theirs, ours, strict=True):
            # A span that starts at one of the last words may reach into the padding.
            words = max(0, len(instance.parsed) - max(0, model.info.task.longest_span - 1))
            if not np.allclose(old[name][:words], new[name][:words], TOLERANCE, 10 * TOLERANCE):
                raise ValueError("it finds other spans")
