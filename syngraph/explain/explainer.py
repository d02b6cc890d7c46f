"""From examples to explanations, through the predictor that gives every other answer."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import get_args

import numpy as np

from syngraph.data.example import Example, LabelValue, parse_examples
from syngraph.errors import InputError, SyngraphError
from syngraph.explain.ablation import log_odds_keeping, log_odds_lost_by_edge
from syngraph.explain.attribution import attribute
from syngraph.explain.explanation import DEFAULT_METHOD, Arc, Explanation, Method, unread_spans
from syngraph.explain.extraction import ExtractionExplanation
from syngraph.explain.parts import merge_parts, subtree_parts
from syngraph.inference.predictor import Predictor
from syngraph.parsing.parser import WORDS_ONLY, Parser
from syngraph.parsing.registry import load_parser
from syngraph.parsing.segments import overlapping_ranges
from syngraph.tasks.prediction import Prediction
from syngraph.tree import Tree
from syngraph.utils.formatting import did_you_mean

log = logging.getLogger(__name__)


@dataclass
class Explainer:
    """``parses`` is whether a model without trees gets them, for the sake of its phrases."""

    predictor: Predictor
    parses: bool = True
    _parser: Parser | None = field(default=None, init=False)

    def explain(
        self, examples: Sequence[Example], label: str | None = None, method: Method = DEFAULT_METHOD
    ) -> Iterator[Explanation]:
        """One an example, in order: about ``label``, or else about each one's top label."""
        self._check(label, method)
        pairs = zip(self.predictor.predict(examples, trees=True), examples, strict=True)
        return (self.explain_one(found, label, example.tree, method) for found, example in pairs)

    def explain_predictions(
        self, predictions: Iterable[Prediction], label: str | None, method: Method
    ) -> Iterator[Explanation]:
        """The same for rows that have been predicted, such as those of found targets."""
        self._check(label, method)
        return (self.explain_one(found, label, None, method) for found in predictions)

    def explain_extractions(self, examples: Sequence[Example]) -> Iterator[ExtractionExplanation]:
        """For an extractor: one an example, in order."""
        reads_trees = self.predictor.info.settings.reads_trees
        for found, given in zip(
            self.predictor.predict(examples, trees=True), examples, strict=True
        ):
            yield ExtractionExplanation(found, self._shown(found.example, given.tree), reads_trees)

    def explain_one(
        self,
        found: Prediction,
        label: str | None,
        given: Tree | None,
        method: Method = DEFAULT_METHOD,
        *,
        in_parts: bool = False,
    ) -> Explanation:
        """``given`` is any tree that the example's file brought.

        ``in_parts`` is quicker. Its ``words`` are whole parts, and it has no tree and no phrases.
        """
        example, read, label = found.example, found.example.parsed, label or found.top
        targets = example.targets if found.subject else None
        if label is None or found.top is None:
            return Explanation(example.text, (), {}, None, (), (), found.note, targets, (), method)
        shown = self._shown(example, given)
        if shown.text != example.text:  # A target that was read after the text has no place in it.
            shown = shown.keeping(
                at for at, x in enumerate(shown.spans) if x[0] < len(example.text)
            )
        # A word that the model read goes when any word that is shown of it does. Without its
        # targets, a row would be another question, so they never go.
        first, last = overlapping_ranges(read.spans, shown.spans)
        is_target = example.target_mask.any(1)

        def log_odds(coalitions: Sequence[Sequence[int]]) -> np.ndarray:
            kept = []
            for words in coalitions:
                own = np.unique(np.array(words, np.int64))
                stays = own.searchsorted(last) - own.searchsorted(first) == last - first
                kept.append((example, np.flatnonzero(stays | is_target).tolist()))
            return log_odds_keeping(self.predictor, label, kept)

        in_targets = np.flatnonzero(example.with_tree(shown).target_mask.any(1)).tolist()
        parts = subtree_parts(shown, in_targets) if in_parts else None
        words, phrases, passages = attribute(shown, log_odds, method, in_targets, parts)
        unread, arcs = unread_spans(example), tuple[Arc, ...]()
        if parts is None:
            lost = log_odds_lost_by_edge(self.predictor, label, example, passages)
            edges = ((head, at) for at, head in enumerate(shown.heads) if head is not None)
            arcs = tuple(Arc(head, at, lost.get(at, 0.0)) for head, at in edges)
        else:
            words, phrases = tuple(merge_parts(example.text, words, parts, unread)), ()
        scores: dict[LabelValue, float] = dict(found.scores.items())
        return Explanation(
            example.text,
            found.labels,
            scores,
            label,
            words,
            phrases,
            found.note,
            targets,
            arcs,
            method,
            unread,
            found.stage,
            found.familiarity,
        )

    def _check(self, label: str | None, method: Method) -> None:
        labels = self.predictor.info.labels
        if label is not None and label not in labels:
            raise InputError(f"The model has no label {label!r}. {did_you_mean(label, labels)}")
        if method not in get_args(Method):
            advice = did_you_mean(str(method), get_args(Method))
            raise InputError(f"There is no method {method!r}. {advice}")

    def _shown(self, read: Example, given: Tree | None) -> Tree:
        """The model's own tree, or else one over the words that it read."""
        info = self.predictor.info
        if info.parsing.parser != WORDS_ONLY:
            return read.parsed
        if given is None:
            if self.parses and self._parser is None:
                self._load_parser()
            if self._parser is None:
                return read.parsed
            given = next(parse_examples([read], self._parser, info.settings.parsing)).parsed
        first, last = overlapping_ranges(given.spans, read.parsed.spans)
        return given.keeping(np.flatnonzero(first < last).tolist())

    def _load_parser(self) -> None:
        named, lang = self.predictor.given_parser, self.predictor.info.parsing.lang
        try:
            self._parser = load_parser(named or "auto", lang)
        except SyngraphError as error:
            if named not in (None, "auto"):
                raise
            log.warning("No parser is available, so there are no trees or phrases. %s", error)
            self.parses = False
