"""A summary of a file: how many rows have each label, and which phrases lead to that label.

Explaining every row would take a hundred times as long as predicting it. So phrases are counted
in all rows, but attributions are computed only for those typical of a label, in a few rows each.
"""

import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

import numpy as np

from syngraph.data.example import Example
from syngraph.explain.ablation import log_odds_keeping
from syngraph.explain.mentions import content_keys, mentions, spelling_key, target_keys
from syngraph.inference.predictor import TRUNCATED, Predictor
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

    def around(self, width: int) -> tuple[str, str]:
        """Up to so many characters before it and after it, with single spaces."""
        (start, end), text = self.span, self.example.text
        before = ("…" if start > width else "") + text[max(0, start - width) : start]
        after = text[end : end + width] + ("…" if end + width < len(text) else "")
        return re.sub(r"\s+", " ", before), re.sub(r"\s+", " ", after)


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


class LabelSummary(NamedTuple):
    rows: int
    phrases: list[KeyPhrase]


class TargetSummary(NamedTuple):
    text: str
    labels: dict[str, int]

    @property
    def rows(self) -> int:
        return sum(self.labels.values())


@dataclass(frozen=True)
class Summary:
    """The most common labels and targets come first. Only a one-target model has ``targets``.

    Attributes:
        rows: The number of input rows. With found targets, a row counts once for each target.
        unlabelled: Rows that are blank, in which no target was found, or that were too unsure.
        truncated: Rows of which the model read only a part.
        explained: Rows in which the weights of phrases were measured.
    """

    rows: int
    unlabelled: int
    truncated: int
    explained: int
    labels: dict[str, LabelSummary]
    targets: list[TargetSummary] | None

    def to_dict(self) -> dict[str, object]:
        labels = {
            name: {"rows": rows, "phrases": [phrase.to_dict() for phrase in phrases]}
            for name, (rows, phrases) in self.labels.items()
        }
        counts = {"rows": self.rows, "unlabelled": self.unlabelled, "truncated": self.truncated}
        targets = {} if self.targets is None else {"targets": [x._asdict() for x in self.targets]}
        return {**counts, "explained": self.explained, "labels": labels, **targets}


@dataclass
class _Tally:
    """What is remembered of one label's rows, in bounded memory."""

    capacity: int
    max_phrases: int
    rows: int = 0
    phrases: Counter[str] = field(default_factory=Counter)
    sample: list[Example] = field(default_factory=list)

    def add(self, example: Example, phrases: Iterable[str], draws: random.Random) -> None:
        self.rows += 1
        self.phrases.update(phrases)
        if len(self.phrases) > self.max_phrases:
            self.phrases = Counter(dict(self.phrases.most_common(self.max_phrases // 2)))
        if len(self.sample) < self.capacity:  # Reservoir sampling.
            self.sample.append(example)
        elif (at := draws.randrange(self.rows)) < self.capacity:
            self.sample[at] = example


def summarize(predictor: Predictor, predictions: Iterable[Prediction], top: int) -> Summary:
    """With up to ``top`` phrases for each label. The same rows always give the same summary."""
    names, draws = predictor.info.labels, random.Random(0)
    limits = max(_MIN_KEPT_ROWS, _KEPT_ROWS // len(names)), _MAX_COUNTED // len(names)
    tallies = {name: _Tally(*limits) for name in names}
    targets, truncated = Counter[tuple[str, str]](), set[int]()
    rows = labelled = last_row = last_labelled = 0
    for found in predictions:
        example = found.example
        rows, last_row = rows + (example.row != last_row), example.row
        if TRUNCATED in (found.note or ""):
            truncated.add(example.row)
        if not found.labels:
            continue
        labelled, last_labelled = labelled + (example.row != last_labelled), example.row
        phrases = mentions(example).keys()
        for label in found.labels:
            tallies[label].add(example, phrases, draws)
            targets.update((" ".join(target.text.split()), label) for target in example.targets)

    total = int(np.clip(_ATTRIBUTIONS_PER_ROW * rows, _MIN_ATTRIBUTIONS, _MAX_ATTRIBUTIONS))
    budget = total // max(1, sum(bool(tally.rows) for tally in tallies.values()))
    ranked = sorted(names, key=lambda name: -tallies[name].rows)
    labels, explained = {}, set[int]()
    for name in ranked:
        others = [tally for other, tally in tallies.items() if other != name]
        candidates = _candidates(tallies[name], others, budget, draws)
        weights = iter(_shapley_values(predictor, name, list(chain(*candidates.values())), draws))
        weighed = [
            _key_phrase(
                tallies[name].phrases[key], sample, np.fromiter(weights, float, len(sample))
            )
            for key, sample in candidates.items()
        ]
        explained.update(x.example.row for sample in candidates.values() for x in sample)
        labels[name] = LabelSummary(tallies[name].rows, _strongest(weighed)[:top])
    by_target = _by_target(targets, ranked) if predictor.info.task.targets == 1 else None
    return Summary(rows, rows - labelled, len(truncated), len(explained), labels, by_target)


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


def _shapley_values(
    predictor: Predictor, label: str, sample: list[Mention], draws: random.Random
) -> list[float]:
    """What each mention adds to a random set of its neighbours, and to the rest of them."""
    starts, weights = range(0, len(sample), _MENTIONS_AT_ONCE), []
    for start in track(starts, "Scoring phrases", len(starts)):
        kept = []
        for example, words in sample[start : start + _MENTIONS_AT_ONCE]:
            targets = set(np.flatnonzero(example.target_mask.any(1)).tolist())
            near = range(len(example.parsed))[max(0, words.start - _AROUND) : words.stop + _AROUND]
            others, place = [at for at in near if at not in words], draws.random()
            before = {at for at in others if draws.random() < place}
            for context in (before | targets, set(others) - before | targets):
                kept += [(example, sorted({*context, *words})), (example, sorted(context))]
        with_it, without = log_odds_keeping(predictor, label, kept).reshape(-1, 2, 2).mean(1).T
        weights += (with_it - without).tolist()
    return weights


def _key_phrase(rows: int, sample: list[Mention], weights: np.ndarray) -> KeyPhrase:
    clearest = {sample[at].example.text: sample[at] for at in np.argsort(-weights, kind="stable")}
    text = _most_common(Counter(mention.text for mention in sample))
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


def _by_target(counts: Counter[tuple[str, str]], names: Sequence[str]) -> list[TargetSummary]:
    """From the rows of each target's text and label."""
    keys = target_keys({text for text, _ in counts})
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    labels: dict[str, dict[str, int]] = defaultdict(lambda: dict.fromkeys(names, 0))
    for (text, label), count in counts.items():
        spellings[keys[text]][text] += count
        labels[keys[text]][label] += count
    merged = (TargetSummary(_most_common(spellings[key]), labels[key]) for key in labels)
    return sorted(merged, key=lambda target: -target.rows)


def _most_common(spellings: Counter[str]) -> str:
    """Of two that are as common, the one in lower case."""
    return max(spellings, key=lambda text: (spellings[text], text.islower()))
