"""The phrases that lead to each label in a file.

Explaining every row would take a hundred times as long as predicting it. So phrases are counted
in all rows, but attributions are computed only for those typical of a label, in a few rows each.
"""

import random
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

import numpy as np

from syngraph.data.example import Example
from syngraph.explain.ablation import log_odds_keeping
from syngraph.explain.mentions import content_keys, mentions, most_common, spelling_key
from syngraph.inference.predictor import Predictor
from syngraph.tasks.prediction import Prediction
from syngraph.utils.progress import track

_KEPT_ROWS, _MIN_KEPT_ROWS = 4_000, 200  # For all labels together, and for each.
_MAX_COUNTED = 400_000  # Phrases, for all labels together. Past it, the rarest are forgotten.

# One attribution of a phrase in a row costs as much as predicting two or three rows.
_ATTRIBUTIONS_PER_ROW, _MIN_ATTRIBUTIONS, _MAX_ATTRIBUTIONS = 0.2, 800, 4_000
_MIN_SAMPLED_ROWS, MAX_SAMPLED_ROWS, _CANDIDATES = 2, 6, 80
_MENTIONS_AT_ONCE = 500  # Enough for batches of one length, which need no padding.
_AROUND = 24  # Words on each side of a phrase that are read with it.

_MIN_SHARE = 0.25  # Of the weight of a label's strong phrases.
_SAYS_MORE = 1.5  # A phrase is listed beside a part of it if it weighs this many times as much.
_EXAMPLES = 3


class Mention(NamedTuple):
    example: Example
    words: range

    @property
    def span(self) -> tuple[int, int]:
        spans = self.example.parsed.spans
        return spans[self.words[0]][0], spans[self.words[-1]][1]

    @property
    def text(self) -> str:
        return " ".join(self.example.text[slice(*self.span)].split())

    @property
    def keys(self) -> set[str]:
        return {spelling_key(self.example.parsed.words[at]) for at in self.words} - {""}


class KeyPhrase(NamedTuple):
    """``rows`` counts a label's rows with the phrase. ``weight`` is its mean Shapley value."""

    text: str
    rows: int
    weight: float
    examples: list[Mention]

    def to_dict(self) -> dict[str, object]:
        texts = [mention.example.text for mention in self.examples]
        rows = [mention.example.row for mention in self.examples]
        return self._asdict() | {"examples": texts, "example_rows": rows}


@dataclass
class _Tally:
    """What is remembered of one label's rows, in bounded memory."""

    capacity: int
    max_phrases: int
    rows: int = 0
    phrases: Counter[str] = field(default_factory=Counter)
    sample: list[Example] = field(default_factory=list)
    _last: Example | None = None
    _counted: set[str] = field(default_factory=set)

    def add(self, example: Example, phrases: Collection[str], draws: random.Random) -> None:
        """A text comes once for each of its targets, and its phrases count only once."""
        last, self._last = self._last, example
        if last is None or last.text != example.text or last.targets == example.targets:
            self._counted.clear()
        self.rows += 1
        self.phrases.update(key for key in phrases if key not in self._counted)
        self._counted.update(phrases)
        if len(self.phrases) > self.max_phrases:
            self.phrases = Counter(dict(self.phrases.most_common(self.max_phrases // 2)))
        if len(self.sample) < self.capacity:  # Reservoir sampling.
            self.sample.append(example)
        elif (at := draws.randrange(self.rows)) < self.capacity:
            self.sample[at] = example


class PhraseTally:
    """The same rows always give the same phrases.

    Attributes:
        explained: The rows in which weights have been measured.
    """

    def __init__(self, predictor: Predictor) -> None:
        self._predictor, self._draws, names = predictor, random.Random(0), predictor.info.labels
        limits = max(_MIN_KEPT_ROWS, _KEPT_ROWS // len(names)), _MAX_COUNTED // len(names)
        self._tallies = {name: _Tally(*limits) for name in names}
        self.explained = set[int]()

    def add(self, found: Prediction) -> None:
        phrases = mentions(found.example).keys() if found.labels else ()
        for label in found.labels:
            self._tallies[label].add(found.example, phrases, self._draws)

    def phrases(self, label: str, rows: int) -> list[KeyPhrase]:
        """The strongest first. The file's number of ``rows`` decides how many are weighed."""
        if (tally := self._tallies.get(label)) is None or not tally.rows:
            return []
        others = [each for each in self._tallies.values() if each.rows and each is not tally]
        total = int(np.clip(_ATTRIBUTIONS_PER_ROW * rows, _MIN_ATTRIBUTIONS, _MAX_ATTRIBUTIONS))
        candidates = _candidates(tally, others, total // (1 + len(others)), self._draws)
        sampled = list(chain(*candidates.values()))
        self.explained.update(mention.example.row for mention in sampled)
        weights = iter(_shapley_values(self._predictor, label, sampled))
        weighed = [
            _key_phrase(tally.phrases[key], sample, np.fromiter(weights, float, len(sample)))
            for key, sample in candidates.items()
        ]
        return _strongest(weighed)


def _candidates(
    tally: _Tally, others: Sequence[_Tally], budget: int, draws: random.Random
) -> dict[str, list[Mention]]:
    """``budget`` mentions of the phrases that most exceed their rate under the other labels."""
    ratio = tally.rows / max(1, sum(other.rows for other in others))
    found: dict[str, list[Mention]] = defaultdict(list)
    size = int(np.clip(budget // _CANDIDATES, _MIN_SAMPLED_ROWS, MAX_SAMPLED_ROWS))
    for example in draws.sample(tally.sample, len(tally.sample)):
        for key, words in mentions(example).items():
            if len(found[key]) < size:
                found[key].append(Mention(example, words))

    def keyness(key: str) -> float:
        """The rows in excess, times their share of all that hold the phrase."""
        excess = tally.phrases[key] - ratio * sum(other.phrases[key] for other in others)
        return excess * abs(excess) / tally.phrases[key]

    candidates, seen = {}, set()
    counted = filter(tally.phrases.__contains__, found)
    for key in sorted(counted, key=lambda key: (-keyness(key), len(found[key][0].words))):
        # "The best" adds nothing to "best". "Not work" comes before "work" if it matters.
        content = content_keys(found[key][0].example.parsed, found[key][0].words)
        if budget > 0 and content not in seen:
            seen.add(content)
            candidates[key] = found[key]
            budget -= len(found[key])
    return candidates


def _shapley_values(predictor: Predictor, label: str, sample: list[Mention]) -> list[float]:
    """What each mention adds to a random set of its neighbours, and to the rest of them.

    A row's mentions share one draw, so many of their shortened texts are the same.
    """
    starts, weights = range(0, len(sample), _MENTIONS_AT_ONCE), []
    for start in track(starts, "Scoring phrases", len(starts)):
        kept = []
        for example, words in sample[start : start + _MENTIONS_AT_ONCE]:
            targets = set(np.flatnonzero(example.target_mask.any(1)).tolist())
            near = range(len(example.parsed))[max(0, words.start - _AROUND) : words.stop + _AROUND]
            others = [at for at in near if at not in words]
            draws = np.random.default_rng(example.row).random(len(example.parsed) + 1)
            before = {at for at in others if draws[at] < draws[-1]}
            for context in (before | targets, set(others) - before | targets):
                kept += [(example, sorted({*context, *words})), (example, sorted(context))]
        with_it, without = log_odds_keeping(predictor, label, kept).reshape(-1, 2, 2).mean(1).T
        weights += (with_it - without).tolist()
    return weights


def _key_phrase(rows: int, sample: list[Mention], weights: np.ndarray) -> KeyPhrase:
    clearest = {sample[at].example.text: sample[at] for at in np.argsort(-weights, kind="stable")}
    text = most_common(Counter(mention.text for mention in sample))
    return KeyPhrase(text, rows, float(weights.mean()), list(clearest.values())[:_EXAMPLES])


def _strongest(phrases: list[KeyPhrase]) -> list[KeyPhrase]:
    """By rows times weight, without those that are weak or that repeat one above them."""

    def repeats(phrase: KeyPhrase, above: KeyPhrase) -> bool:
        words, known = phrase.examples[0].keys, above.examples[0].keys
        return words <= known or (known < words and phrase.weight < _SAYS_MORE * above.weight)

    strong = np.quantile([phrase.weight for phrase in phrases] or [0], 0.9)
    chosen: list[KeyPhrase] = []
    for phrase in sorted(phrases, key=lambda phrase: -phrase.rows * phrase.weight):
        is_strong = phrase.weight > max(0, _MIN_SHARE * strong)
        if is_strong and not any(repeats(phrase, above) for above in chosen):
            chosen.append(phrase)
    return chosen
