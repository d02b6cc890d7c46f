"""Which of a model's labels are complaints and which are praise, and how far a text leans."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

import numpy as np

from syngraph.data.example import Example
from syngraph.data.targets import Target
from syngraph.inference.predictor import Predictor
from syngraph.tree import Tree

_BAD, _GOOD = ("bad", "poor", "terrible", "awful"), ("good", "great", "excellent", "wonderful")
# A label takes a side if those words give it so many times the score that the others do.
_MIN_RATIO, _MIN_SCORE, _MIN_SIDE_SCORE = 4, 0.1, 0.7

Scores = Mapping[str, float]


@dataclass(frozen=True)
class Sentiment:
    """``scale`` is the log-odds of a plain opinion, which differ from one model to the next."""

    negative: tuple[str, ...]
    positive: tuple[str, ...]
    scale: float = 1.0

    def lean(self, scores: Scores) -> float:
        """The log-odds of praise against complaint, as a share of those of a plain opinion."""
        sides = [sum(scores[name] for name in side) for side in (self.positive, self.negative)]
        neutral = max(1 - sum(sides), 1e-9) / 2
        return float(np.log((sides[0] + neutral) / (sides[1] + neutral))) / self.scale

    def side(self, lean: float) -> tuple[str, ...]:
        return self.positive if lean > 0 else self.negative


def find_sentiment(predictor: Predictor) -> Sentiment | None:
    """By the labels' names, or else by the scores of a few words, as for ``0`` and ``1``.

    It is ``None`` if the labels are something else, such as topics.
    """
    task = predictor.info.task
    found = _by_name(task.relation_labels or predictor.info.labels)
    if task.extracts or task.targets > 1:
        return found
    probes = [_probe(word, has_target=bool(task.targets)) for word in (*_BAD, *_GOOD)]
    scores = score_excerpts(predictor, probes)
    bad, good = scores[: len(_BAD)], scores[len(_BAD) :]
    negative, positive = _favoured(bad, good), _favoured(good, bad)
    if found is None and not (negative and positive):
        return None
    found = found or Sentiment(negative, positive)
    gap = np.mean([found.lean(x) - found.lean(y) for x, y in zip(good, bad, strict=True)])
    return replace(found, scale=max(1.0, float(gap) / 2))  # The model may not know these words.


def excerpt_of(tree: Tree, words: Sequence[int], target: Sequence[int] = ()) -> Example:
    """Those words as a text of their own. They keep their arcs, so nothing is parsed again."""
    kept = tree.keeping(words)
    starts = [0, *accumulate(len(word) + 1 for word in kept.words)]
    spans = tuple((start, start + len(x)) for start, x in zip(starts, kept.words, strict=False))
    text, targets = " ".join(kept.words), []
    if target:
        start, end = spans[words.index(target[0])][0], spans[words.index(target[-1])][1]
        targets.append(Target(text[start:end], start, end))
    return Example(0, text, tree=replace(kept, text=text, spans=spans), targets=tuple(targets))


def score_excerpts(predictor: Predictor, excerpts: Sequence[Example]) -> list[Scores]:
    """Repeats are scored once."""
    space, distinct = predictor.task.labels, list(dict.fromkeys(excerpts))
    logits = predictor.logits(predictor.featurizer.truncate(distinct))
    rows = space.scores(space.raw_scores(logits)).tolist()
    found = dict(zip(distinct, rows, strict=True))
    return [dict(zip(space.names, found[each], strict=True)) for each in excerpts]


def _by_name(labels: Sequence[str]) -> Sentiment | None:
    negative, positive = (
        tuple(x for x in labels if re.search(f"(?<![a-z]){name}(?![a-z])", x.lower()))
        for name in ("(neg|negative|bad)", "(pos|positive|good)")
    )
    return Sentiment(negative, positive) if negative and positive else None


def _probe(word: str, *, has_target: bool) -> Example:
    words, tags = ("the", "product", "is", word), ("DET", "NOUN", "AUX", "ADJ")
    tree = Tree("", words, ((0, 0),) * 4, (1, 2, None, 2), ("det", "nsubj", "ROOT", "acomp"), tags)
    return excerpt_of(tree, range(4), [1] if has_target else [])


def _favoured(own: Sequence[Scores], others: Sequence[Scores]) -> tuple[str, ...]:
    mean, other = ({x: np.mean([row[x] for row in rows]) for x in own[0]} for rows in (own, others))
    names = tuple(x for x in mean if mean[x] >= max(_MIN_SCORE, _MIN_RATIO * other[x]))
    return names if sum(mean[name] for name in names) >= _MIN_SIDE_SCORE else ()
