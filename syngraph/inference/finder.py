"""Predictions for raw texts, from a one-target model that finds the targets itself."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Protocol, runtime_checkable

import numpy as np

from syngraph.data.example import Example, is_blank
from syngraph.data.featurizer import Graph
from syngraph.data.target_arrays import tagged_spans
from syngraph.data.targets import Target
from syngraph.errors import InputError, option
from syngraph.inference.predictor import EncodingBackend, Prediction, Predictor, count_unreadable

_TEXTS_AT_ONCE = 256  # Their hidden states stay in memory between the two passes.


@runtime_checkable
class TaggingBackend(EncodingBackend, Protocol):
    """A back end that can run a network's finder."""

    def tag_logits(self, graphs: Sequence[Graph]) -> list[np.ndarray]:
        """``(words, 3)`` for each graph: those of the BIO tags."""


def find_targets(predictor: Predictor, examples: Sequence[Example]) -> Iterator[Prediction]:
    """A prediction for each target found, in order, and one with a note for a text with none."""
    backend = predictor.backend
    if not (predictor.info.finds_targets and isinstance(backend, TaggingBackend)):
        raise InputError(
            f"{option('find_targets', True)} needs a model that was trained on one target a row, "
            "with targets that occur in their texts and with training.finder_weight above 0."
        )
    chunks = predictor.truncated(predictor.parse(examples), _TEXTS_AT_ONCE)
    found = (each for chunk in chunks for each in _predict(predictor, backend, chunk))
    return count_unreadable(found, predictor.info)


def _predict(
    predictor: Predictor, backend: TaggingBackend, texts: list[Example]
) -> Iterator[Prediction]:
    read = [at for at, text in enumerate(texts) if text.parsed.words]
    # A transform may need the targets, and the finder reads no edges.
    plain = backend.encoded(replace(predictor.featurizer, transform=None)([texts[x] for x in read]))
    rows: dict[int, list[Example]] = {}
    graphs: list[Graph] = []
    for at, encoded, logits in zip(read, plain, backend.tag_logits(plain), strict=True):
        text, spans = texts[at], tagged_spans(texts[at].parsed, logits)
        rows[at] = [replace(text, targets=(Target(text.text[a:b], a, b),)) for a, b in spans]
        graphs += (encoded | graph for graph in predictor.featurizer(rows[at]))
    scored = [row for each in rows.values() for row in each]
    predictions = predictor.decode(scored, predictor.backend.logits(graphs))
    for at, text in enumerate(texts):
        yield from (next(predictions) for _ in rows.get(at, ()))
        if not rows.get(at):
            note = "blank text" if is_blank(text.text) else "no target found"
            yield Prediction(text, (), {}, {}, note, targeted=True)
