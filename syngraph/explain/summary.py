"""A summary of a file: what is said of each feature, and which phrases lead to each label."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from html import escape
from typing import NamedTuple

from syngraph.errors import InputError
from syngraph.explain.features import Feature, FeatureTally
from syngraph.explain.key_phrases import KeyPhrase, PhraseTally
from syngraph.explain.opinions import Answer, find_opinions
from syngraph.explain.sentiment import Sentiment, find_sentiment
from syngraph.inference.predictor import TRUNCATED, Predictor
from syngraph.parsing.parser import WORDS_ONLY
from syngraph.parsing.pipeline import chunks
from syngraph.tasks.prediction import Prediction

log = logging.getLogger(__name__)

DEFAULT_TOP = 15
_WORDS_AT_ONCE = 20_000


class LabelSummary(NamedTuple):
    """``rows`` counts distinct rows, and ``mentions`` each target, relation or span in them."""

    rows: int
    mentions: int
    phrases: list[KeyPhrase]

    def to_dict(self) -> dict[str, object]:
        return self._asdict() | {"phrases": [phrase.to_dict() for phrase in self.phrases]}


@dataclass(frozen=True)
class Summary:
    """What many texts say. In a notebook, it shows itself as a page.

    Attributes:
        rows: The number of input rows.
        unlabelled: Rows that are blank, in which nothing was found, or that were too unsure.
        truncated: Rows of which the model read only a part.
        explained: Rows in which the weights of phrases were measured.
        labels: The ``rows``, ``mentions`` and ``phrases`` of each label, the most common first.
        all_features: Each has ``text``, ``spellings``, ``rows``, ``labels`` and ``opinions``.
            Those with the most complaints come first.
        sentiment: The ``negative`` and ``positive`` labels, or ``None`` if there are none.
    """

    rows: int
    unlabelled: int
    truncated: int
    explained: int
    labels: dict[str, LabelSummary] = field(repr=False)
    all_features: list[Feature] = field(repr=False)
    sentiment: Sentiment | None = field(repr=False)
    top: int = field(repr=False)
    has_targets: bool = field(repr=False)

    @property
    def features(self) -> list[Feature]:
        """The first ``top`` of ``all_features``."""
        return self.all_features[: self.top]

    def to_dict(self) -> dict[str, object]:
        """The same keys as ``syngraph summarize --json``."""
        by_rows = sorted(self.all_features, key=lambda feature: -feature.rows)
        targets = [{"text": feature.text, "labels": feature.labels} for feature in by_rows]
        return {
            "rows": self.rows,
            "unlabelled": self.unlabelled,
            "truncated": self.truncated,
            "explained": self.explained,
            "labels": {name: label.to_dict() for name, label in self.labels.items()},
            "features": [feature.to_dict() for feature in self.features],
            **({"targets": targets} if self.has_targets else {}),
        }

    def to_html(self, file: str = "Python texts", model: str = "unnamed") -> str:
        """A page that needs no other file. Its header names the ``file`` and the ``model``."""
        from syngraph.explain.summary_view import SummaryView

        return SummaryView(self).page(file, model)

    def _repr_html_(self) -> str:
        return f'<iframe srcdoc="{escape(self.to_html())}" width="100%" height="600"></iframe>'


def summarize(predictor: Predictor, answers: Iterable[Answer], top: int) -> Summary:
    """With ``top`` features, and as many phrases for each label."""
    if top < 1:
        raise InputError(f"top must be 1 or more, not {top}.")
    task, sentiment = predictor.info.task, find_sentiment(predictor)
    features, phrases, mentions = FeatureTally(), PhraseTally(predictor), Counter[str]()
    rows, truncated, label_rows = set[int](), set[int](), defaultdict[str, set[int]](set)
    for chunk in chunks(answers, _WORDS_AT_ONCE, lambda found: 1 + len(found.example.text) // 5):
        features.add(find_opinions(predictor, sentiment, chunk))
        for found in chunk:
            rows.add(row := found.example.row)
            if TRUNCATED in (found.note or ""):
                truncated.add(row)
            if isinstance(found, Prediction):
                phrases.add(found)
                given = list(found.labels)
            else:
                given = [x.label for x in (found.relations if task.signatures else found.spans)]
            mentions.update(given)
            for name in given:
                label_rows[name].add(row)

    if predictor.info.parsing.parser == WORDS_ONLY and not (task.extracts or task.targets):
        log.warning("This model has no trees, so it finds no features. The default model has them.")
    names = sorted(task.relation_labels or predictor.info.labels, key=lambda x: -len(label_rows[x]))
    labels = {
        x: LabelSummary(len(label_rows[x]), mentions[x], phrases.phrases(x, len(rows))[:top])
        for x in names
    }
    return Summary(
        len(rows),
        len(rows.difference(*label_rows.values())),
        len(truncated),
        len(phrases.explained),
        labels,
        features.features(names, sentiment.negative if sentiment else ()),
        sentiment,
        top,
        has_targets=task.targets == 1,
    )
