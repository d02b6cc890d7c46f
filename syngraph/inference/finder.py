"""Predictions for raw texts: first find the targets, and then classify each."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from syngraph.data.example import Example, is_blank
from syngraph.errors import InputError, by_interface
from syngraph.inference.predictor import TRUNCATED, EncoderStates, Predictor, count_notes
from syngraph.parsing.pipeline import chunks
from syngraph.tasks.prediction import Prediction
from syngraph.tasks.target_finding import TargetFinding
from syngraph.utils.progress import track

_CHARACTERS_AT_ONCE = 40_000  # Their hidden states stay in memory between the two passes.


def find_targets(predictor: Predictor, documents: Sequence[Example]) -> Iterator[Prediction]:
    """A prediction for each target found, in order, and one with a note for a text with none."""
    if not predictor.info.task.finds_targets:
        name = by_interface(command="--find-targets", python="find_targets")
        raise InputError(
            f"{name} needs a model that was trained on one target a row, with targets that occur "
            "in their texts and with training.finder_weight above 0."
        )
    return count_notes(_predict(predictor, documents), predictor.info)


def _predict(predictor: Predictor, documents: Sequence[Example]) -> Iterator[Prediction]:
    task, parser = predictor.classification, predictor.parser_for(documents)
    finding = TargetFinding(task.record, task.labels)
    tracked = track(documents, "Predicting", len(documents))
    for chunk in chunks(tracked, _CHARACTERS_AT_ONCE, lambda document: len(document.text)):
        states: EncoderStates = {}
        found = list(predictor.answers(finding, chunk, parser, states))
        rows = (replace(each, targets=(target,)) for each in found for target in each.targets)
        predictions = iter(list(predictor.answers(task, rows, None, states)))
        for each in found:
            yield from (next(predictions) for _ in each.targets)
            if not each.targets:
                note = "blank text" if is_blank(each.text) else "no target found"
                unanswered = Prediction(each, note=note, subject=task.subject(each))
                yield unanswered.with_note(TRUNCATED) if each.parsed.cut else unanswered
