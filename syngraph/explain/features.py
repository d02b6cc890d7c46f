"""What is said of each feature of a file, and in which rows."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from syngraph.data.targets import with_appended
from syngraph.explain.feature_names import feature_keys
from syngraph.explain.mentions import most_common
from syngraph.explain.opinions import Opinion, words_within
from syngraph.explain.quotes import Quote, quote
from syngraph.parsing.sentences import sentence_at

_QUOTES = 3  # For each opinion.
_CONTRACTED_NOT = re.compile(r"(?<!\S)n['’]?t\b")


class OpinionSummary(NamedTuple):
    """Words that are said of a feature, the label that they have, and all the rows that say so."""

    text: str
    label: str
    row_numbers: list[int]
    quotes: list[Quote]

    def to_dict(self) -> dict[str, object]:
        rows = {"rows": len(self.row_numbers), "row_numbers": self.row_numbers}
        return {"text": self.text, "label": self.label, **rows}


@dataclass(frozen=True)
class Feature:
    """Something that the texts talk about.

    Attributes:
        spellings: The names that were grouped as this feature, with the most common first.
        labels: For each of the model's labels, the number of rows that give it to this feature.
        label_rows: Those rows, for the labels that have any.
        opinions: Those of the most rows come first.
        unexplained: For each label, rows that give it in words that were not found.
    """

    text: str
    spellings: list[str]
    mentions: int
    labels: dict[str, int]
    label_rows: dict[str, set[int]]
    opinions: list[OpinionSummary]
    unexplained: list[OpinionSummary]

    @property
    def rows(self) -> int:
        return self.rows_with(self.label_rows)

    def rows_with(self, labels: Iterable[str]) -> int:
        """The number of distinct rows that give it any of these labels."""
        return len(set[int]().union(*(self.label_rows.get(label, ()) for label in labels)))

    def to_dict(self) -> dict[str, object]:
        return {
            "text": self.text,
            "spellings": self.spellings,
            "rows": self.rows,
            "mentions": self.mentions,
            "labels": self.labels,
            "opinions": [opinion.to_dict() for opinion in self.opinions],
        }


@dataclass
class _Said:
    rows: set[int] = field(default_factory=set)
    spellings: Counter[str] = field(default_factory=Counter)
    quotes: dict[int, Quote] = field(default_factory=dict)

    def update(self, other: "_Said") -> None:
        self.rows |= other.rows
        self.spellings += other.spellings
        self.quotes |= other.quotes

    def summary(self, label: str) -> OpinionSummary:
        quotes = [self.quotes[row] for row in sorted(self.quotes)[:_QUOTES]]
        return OpinionSummary(most_common(self.spellings), label, sorted(self.rows), quotes)


class FeatureTally:
    """It keeps row numbers and a few quotes, and no trees."""

    def __init__(self) -> None:
        self._mentions = Counter[str]()
        self._said: dict[str, dict[tuple[str, str], _Said]] = defaultdict(dict)

    def add(self, opinions: Sequence[Opinion]) -> None:
        """All the opinions of some answers."""
        explained = {(x.example.row, x.feature, x.label) for x in opinions if x.words}
        mentions = {}
        for opinion in opinions:
            example, label, feature, words, _ = opinion
            if not words and (example.row, feature, label) in explained:
                continue
            text = with_appended(example.text, example.targets)[0]
            if not (name := _name(opinion, text)):
                continue
            mentions[example.row, feature] = name
            spelling = _spelling(text, opinion)
            said = self._said[name].setdefault((spelling.casefold(), label), _Said())
            said.rows.add(example.row)
            said.spellings[spelling] += 1
            if len(said.quotes) < _QUOTES:
                said.quotes.setdefault(example.row, quote(example, [feature, *words]))
        self._mentions.update(mentions.values())

    def features(self, labels: Sequence[str], complaints: Collection[str]) -> list[Feature]:
        """Those with the most complaints come first, and then those with the most rows."""
        groups: dict[str, list[str]] = defaultdict(list)
        for name, key in feature_keys(self._mentions).items():
            groups[key].append(name)
        found = (self._feature(names, labels) for names in groups.values())
        return sorted(found, key=lambda each: (-each.rows_with(complaints), -each.rows, each.text))

    def _feature(self, names: list[str], labels: Sequence[str]) -> Feature:
        merged: dict[tuple[str, str], _Said] = defaultdict(_Said)
        label_rows: dict[str, set[int]] = {}
        for name in names:
            for (words, label), said in self._said[name].items():
                merged[words, label].update(said)
                label_rows.setdefault(label, set()).update(said.rows)
        summaries = (said.summary(label) for (_, label), said in merged.items())
        ranked = sorted(summaries, key=lambda each: (-len(each.row_numbers), each.row_numbers[0]))
        counts = Counter({name: self._mentions[name] for name in names})
        return Feature(
            most_common(counts),
            [name for name, _ in counts.most_common()],
            counts.total(),
            {label: len(label_rows.get(label, ())) for label in labels},
            label_rows,
            opinions=[each for each in ranked if each.text],
            unexplained=[each for each in ranked if not each.text],
        )


def _name(opinion: Opinion, text: str) -> str:
    """A common noun loses the capital that it has for starting a sentence."""
    (start, end), tree = opinion.feature, opinion.example.parsed
    name = " ".join(text[start:end].split())
    if name[:1].isupper() and name[1:].islower() and end <= len(opinion.example.text):
        tags = {tree.tags[at] for at in words_within(tree, opinion.feature)}
        if sentence_at(text, start)[0] == start and tags == {"NOUN"}:
            return name.lower()
    return name


def _spelling(text: str, opinion: Opinion) -> str:
    """*Wasn't very good* and *is not good* both read *not good*."""
    parts, done = [], None
    for start, end in opinion.words:
        parts += ["" if start == done else " ", text[start:end]]
        done = end
    words = " ".join("".join(parts).split())
    return _CONTRACTED_NOT.sub("not", words.lower()) if opinion.pair else words
