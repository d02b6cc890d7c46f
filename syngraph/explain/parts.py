"""A rough explanation, cheap enough for thousands of texts: occlusion of a few parts of each."""

from bisect import bisect
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

import numpy as np

from syngraph.data.example import Example, LabelValue
from syngraph.explain.ablation import log_odds_keeping
from syngraph.explain.explanation import Explanation, WeightedWord, unread_spans
from syngraph.inference.predictor import Predictor
from syngraph.parsing.pipeline import chunks
from syngraph.tasks.prediction import Prediction
from syngraph.tree import crossings

_PARTS, _WORDS_AT_ONCE = 6, 5_000


def explain_in_parts(
    predictor: Predictor, label: str, predictions: Sequence[Prediction]
) -> Iterator[Explanation]:
    """Explain each prediction, in order. The ``words`` are whole parts, and have no tree."""
    for some in chunks(predictions, _WORDS_AT_ONCE, lambda x: 1 + len(x.example.parsed)):
        chunk = [(x, _parts(x.example)) for x in some]
        kept = [
            (found.example, np.flatnonzero(part != gone).tolist())
            for found, part in chunk
            for gone in (None, *range(_PARTS))
        ]
        log_odds = log_odds_keeping(predictor, label, kept).reshape(len(chunk), -1)
        for (found, part), odds in zip(chunk, log_odds, strict=True):
            yield _explanation(found, label, part, (odds[0] - odds[1:]).tolist())


def _parts(example: Example) -> np.ndarray:
    """The number of each word's part, or -1 in a target, which is never deleted.

    Parts are about equally long. One ends after punctuation if it can, or where few arcs cross.
    """
    tree = example.parsed
    count, crossing = min(_PARTS, len(tree)), crossings(tree.heads)

    def awkwardness(at: int) -> tuple[bool, bool, int]:
        return not tree.words[at][:1].isalnum(), tree.words[at - 1] not in ",;:.!?", crossing[at]

    starts = np.zeros(len(tree), np.int64)
    for low, high in pairwise(len(tree) * (np.arange(count) + 0.5) / max(1, count)):
        places = range(int(low) + 1, int(high) + 1)
        nearest_first = sorted(places, key=lambda at: abs(at - (low + high) / 2))
        starts[min(nearest_first, key=awkwardness)] = 1
    return np.where(example.target_mask.any(1), -1, starts.cumsum())


def _explanation(
    found: Prediction, label: str, part: np.ndarray, weights: list[float]
) -> Explanation:
    example, text = found.example, found.example.text
    # A target that was read after the text has no place in it.
    spans = [span for span in example.parsed.spans if span[0] < len(text)]
    unread = unread_spans(example)
    passage = [bisect(unread, span) for span in spans]

    words = []
    for (number, _), run in groupby(range(len(spans)), lambda at: (part[at], passage[at])):
        inside = [spans[at] for at in run]
        start, end = inside[0][0], inside[-1][1]
        weight = weights[number] if number >= 0 else 0.0
        words.append(WeightedWord(text[start:end], start, end, None, "", weight))
    scores: dict[LabelValue, float] = dict(found.scores.items())
    return Explanation(
        text,
        found.labels,
        scores,
        label,
        tuple(words),
        phrases=(),
        note=found.note,
        targets=example.targets,
        method="occlusion",
        unread=unread,
    )
