"""A summary in plain words, as the terminal, the page and the workbook all give it."""

import datetime
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import islice

from syngraph.explain.features import Feature, OpinionSummary
from syngraph.explain.key_phrases import MAX_SAMPLED_ROWS, KeyPhrase
from syngraph.explain.quotes import Quote, quote
from syngraph.explain.summary import Summary
from syngraph.utils.formatting import ellipsize, ellipsize_middle, plural
from syngraph.viz.html import render

_FINDINGS, _OPINIONS_IN_LINE = 3, 4
_QUOTED_COMPLAINTS, _QUOTED_OTHERS = 4, 2


class SummaryView:
    def __init__(self, summary: Summary) -> None:
        self.summary, sentiment = summary, summary.sentiment
        self.complaints = sentiment.negative if sentiment else ()
        self.praise = sentiment.positive if sentiment else ()

    def page(self, file: str, model: str) -> str:
        origin = {"file": file, "model": model, "date": datetime.date.today()}
        return render("summary.html", title=f"Summary of {file}", view=self, **origin)

    def findings(self) -> dict[str, list[tuple[str, str]]]:
        """Under each heading, the leading features, each with the rest of its sentence."""
        sides = {"Most complained about": self.complaints, "Most praised": self.praise}
        groups = sides if self.complaints else {"Most mentioned": tuple(self.summary.labels)}
        found = {heading: list(self._leading(labels)) for heading, labels in groups.items()}
        return {heading: items for heading, items in found.items() if items}

    def overview(self) -> str:
        summary = self.summary
        shares = [
            f"{label.rows:,} ({label.rows / summary.rows:.0%}) got the label "
            f"“{ellipsize_middle(name, 60)}”"
            for name, label in islice(summary.labels.items(), _FINDINGS)
            if label.rows
        ]
        *first, last = shares or ["none got a label"]
        listed = f"{', '.join(first)}, and {last}" if first else last
        labelled = summary.rows - summary.unlabelled
        has_several = sum(label.rows for label in summary.labels.values()) > labelled
        note = " A row can have several labels." if has_several else ""
        return f"The model read {plural(summary.rows, 'row')}: {listed}.{note}"

    def counts(self) -> dict[str, Collection[str]]:
        """The columns of a table of features, each with the labels whose rows it counts."""
        sides = {"complaints": self.complaints, "praise": self.praise} if self.complaints else {}
        return {**sides, "rows": self.summary.labels}

    def said(self, feature: Feature) -> str:
        """Such as ``slow (2), rude``. It has only the complaints, if there are any."""
        labels = self.complaints if feature.rows_with(self.complaints) else self.summary.labels
        return _listed(feature, labels)

    def examples(self, feature: Feature) -> list[tuple[str, Quote]]:
        """Each with its label. The complaints come first, and no row comes twice on one side."""
        found = [*feature.opinions, *feature.unexplained]
        complaints = [each for each in found if each.label in self.complaints]
        others = [each for each in found if each.label not in self.complaints]
        quoted = _varied(complaints)[:_QUOTED_COMPLAINTS]
        return quoted + _varied(others)[: _QUOTED_OTHERS if quoted else _QUOTED_COMPLAINTS]

    def grouped(self, feature: Feature) -> list[str]:
        """Its other names, apart from those that differ only in their capitals."""
        names = {name.casefold(): name for name in reversed(feature.spellings)}
        return [name for key, name in reversed(names.items()) if key != feature.text.casefold()]

    def phrase_quotes(self, phrase: KeyPhrase) -> list[tuple[Quote, str]]:
        """Each with the targets that it is about."""
        return [
            (quote(x.example, [x.span]), " → ".join(each.text for each in x.example.targets))
            for x in phrase.examples
        ]

    def about_counts(self) -> str:
        summary = self.summary
        notes = ["Every count is a number of distinct rows."]
        if summary.unlabelled:
            notes.append(f"{plural(summary.unlabelled, 'row')} got no label.")
        if summary.truncated:
            notes.append(f"The model truncated {plural(summary.truncated, 'long text')}.")
        return " ".join(notes)

    def about_features(self) -> str:
        summary = self.summary
        if not summary.all_features:
            return "No features were found."
        found = plural(len(summary.all_features), "feature")
        order = "complaints" if summary.sentiment else "rows"
        notes = [f"The model found {found}. Those with the most {order} come first."]
        if summary.sentiment:
            sides = (" or ".join(f"“{x}”" for x in side) for side in (self.complaints, self.praise))
            notes.append("A complaint has the label {}, and praise has {}.".format(*sides))
            notes.append("One row can have both. Opinions that are only implied are often missed.")
        return " ".join(notes)

    def about_phrases(self) -> str:
        return (
            "A phrase's weight is how strongly it points to the label, in log-odds. It is averaged "
            f"over a sample of up to {MAX_SAMPLED_ROWS} rows ({self.summary.explained:,} rows for "
            "all phrases). Phrases are ranked by rows times weight."
        )

    def notes(self) -> list[str]:
        about_phrases = [self.about_phrases()] if self.summary.explained else []
        return [self.overview(), self.about_counts(), self.about_features(), *about_phrases]

    def _leading(self, labels: Collection[str]) -> Iterator[tuple[str, str]]:
        ranked = sorted(self.summary.all_features, key=lambda each: -each.rows_with(labels))
        for feature in ranked[:_FINDINGS]:
            if rows := feature.rows_with(labels):
                said = _listed(feature, labels)
                yield ellipsize(feature.text, 60), f"in {plural(rows, 'row')}{said and ': '}{said}"


def _listed(feature: Feature, labels: Collection[str]) -> str:
    rows: dict[str, set[int]] = defaultdict(set)
    for opinion in feature.opinions:
        if opinion.label in labels:
            rows[opinion.text].update(opinion.row_numbers)
    ranked = sorted(rows, key=lambda text: -len(rows[text]))
    counted = ((ellipsize(text, 40), len(rows[text])) for text in ranked[:_OPINIONS_IN_LINE])
    shown = ", ".join(f"{text} ({count:,})" if count > 1 else text for text, count in counted)
    rest = len(ranked) - _OPINIONS_IN_LINE
    return f"{shown} and {rest:,} more" if rest > 0 else shown


def _varied(opinions: Sequence[OpinionSummary]) -> list[tuple[str, Quote]]:
    """One quote of each opinion, before a second of any."""
    found: dict[int, tuple[str, Quote]] = {}
    turns = ((at, each.label, x) for each in opinions for at, x in enumerate(each.quotes))
    for _, label, quoted in sorted(turns, key=lambda turn: turn[0]):
        found.setdefault(quoted.row, (label, quoted))
    return list(found.values())
