"""A model's answers. Every command and the Python class come through here."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from syngraph.corpus.checks import note_unknown_labels
from syngraph.corpus.example import Example, ParsedExample, is_blank
from syngraph.cutting import cut_tree
from syngraph.graphs.encoding import edge_relations
from syngraph.metrics import Evaluation, measure
from syngraph.parsing.corpora import brings_trees
from syngraph.parsing.parser import GIVEN_TREES, WORDS_ONLY, Parser
from syngraph.parsing.reopening import reopen_parser
from syngraph.parsing.texts import parse_texts
from syngraph.runtime import Runtime
from syngraph.trained.model import BATCH_SIZE, TrainedModel
from syngraph.tree import Tree
from syngraph.wording import listed

log = logging.getLogger(__name__)

_TREES_AT_ONCE = 2_048


@dataclass(frozen=True)
class Prediction:
    """``labels`` has the top label first. A blank text has neither labels nor scores."""

    labels: tuple[str, ...]
    scores: dict[str, float]
    note: str | None = None

    @property
    def label(self) -> str | None:
        return self.labels[0] if self.labels else None


@dataclass
class Predictor:
    """A model at work.

    ``given_parser`` is as for :func:`reopen_parser`. ``threshold`` overrules the model's own.
    """

    model: TrainedModel
    runtime: Runtime
    given_parser: str | Parser | None = None
    batch_size: int = BATCH_SIZE
    threshold: float | None = None

    def predict(self, examples: Sequence[Example]) -> Iterator[Prediction]:
        """One prediction an example, in order. Nothing is written to the cache."""
        return self._predict_trees(self._trees(examples, cached=False))

    def evaluate(self, examples: Sequence[Example]) -> Evaluation:
        return self._evaluate(examples, self._trees(examples, cached=True))

    def evaluate_parsed(self, examples: Sequence[ParsedExample]) -> Evaluation:
        return self._evaluate(examples, (example.tree for example in examples))

    @cached_property
    def _parser(self) -> Parser:
        return reopen_parser(self.model.info.parsing, self.given_parser)

    def _trees(self, examples: Sequence[Example], *, cached: bool) -> Iterator[Tree]:
        parsing = self.model.info.parsing
        if brings_trees(examples):
            if parsing.parser == GIVEN_TREES:
                return (cut_tree(e.tree, parsing) for e in examples if e.tree is not None)
            if parsing.parser != WORDS_ONLY:
                log.warning("The file's trees are set aside: the model reads %s's.", parsing.parser)
        texts = [example.text for example in examples]
        return parse_texts(
            texts, self._parser, parsing, workers=self.runtime.workers, cached=cached
        )

    def _evaluate(
        self, examples: Sequence[Example] | Sequence[ParsedExample], trees: Iterator[Tree]
    ) -> Evaluation:
        labels = self.model.info.labels
        truth = [example.labels for example in examples]
        note_unknown_labels(truth, labels)
        predicted = [prediction.labels for prediction in self._predict_trees(trees)]
        return measure(truth, predicted, labels)

    def _predict_trees(self, trees: Iterator[Tree]) -> Iterator[Prediction]:
        model = self.model
        rule = model.info.settings.changed({"labels.threshold": self.threshold}).labels
        if self.threshold is not None and not rule.multi_label:
            log.warning("This model gives one label a text, so the threshold has no effect.")
        cut = 0
        relations: set[str] = set()
        while chunk := model.shortened(islice(trees, _TREES_AT_ONCE)):
            cut += sum(tree.cut for tree in chunk)
            relations.update(*map(edge_relations, chunk))
            scores = model.scores(model.graphs(chunk), self.runtime, batch_size=self.batch_size)
            for tree, row in zip(chunk, scores, strict=True):
                if is_blank(tree.text):
                    yield Prediction((), {}, note="blank text")
                else:
                    by_label = dict(zip(model.info.labels, row.tolist(), strict=True))
                    yield Prediction(model.chosen_labels(row, rule.threshold), by_label)
        model.note_cut_texts(cut)
        self._note_foreign_relations(relations)

    def _note_foreign_relations(self, relations: Iterable[str]) -> None:
        info = self.model.info
        unknown = sorted(set(relations) - set(info.relations))
        if unknown and info.settings.reads_trees and info.parsing.parser == GIVEN_TREES:
            log.warning(
                "These trees have relations that the training trees lacked: %s. "
                "If they follow another scheme, the scores are unreliable.",
                listed(unknown),
            )
