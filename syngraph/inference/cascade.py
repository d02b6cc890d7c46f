"""The predictor of an export with shortcuts: a student answers first, or no text is parsed."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress, tee
from typing import Any

import numpy as np

from syngraph.data.example import Example
from syngraph.inference.predictor import EncoderStates, Predictor
from syngraph.inference.student import Ngrams, Student
from syngraph.parsing.language import is_other_language
from syngraph.parsing.parser import WORDS_ONLY, Parser
from syngraph.parsing.pipeline import chunks
from syngraph.parsing.registry import load_parser
from syngraph.storage.manifest import Shortcuts
from syngraph.tasks.base import LOGITS, Task
from syngraph.tasks.prediction import Prediction
from syngraph.tree import Tree
from syngraph.utils.cache import CacheMode

_CHARACTERS_AT_ONCE = 30_000


@dataclass(eq=False, kw_only=True)
class Cascade(Predictor):
    """A text gets the same answer whether or not its tree is asked for.

    The student cannot measure familiarity, so it answers nothing while ``min_familiarity`` is set.
    """

    shortcuts: Shortcuts
    student: Student | None = None

    def answers(
        self,
        task: Task[Any],
        documents: Iterable[Example],
        parser: Parser | None,
        states: EncoderStates | None = None,
        cache: CacheMode | None = None,
    ) -> Iterator[Any]:
        """Each has its tree, even where that had no part in the answer."""
        parsed = (self.featurizer.truncate([x])[0] for x in self.parsed(documents, parser, cache))
        if not self.shortcuts.skips_parser:
            return self._in_stages(parsed, None)
        ahead, behind = tee(parsed)
        pairs = zip(self._in_stages(ahead, self._splitter()), behind, strict=True)
        return (replace(found, example=example) for found, example in pairs)

    def logits(
        self, instances: Sequence[Example], states: EncoderStates | None = None
    ) -> np.ndarray:
        """From the stage that answers each one's whole text, for the words that its tree has.

        An explanation deletes words from the tree alone, so it explains the stage that answered.
        """
        if self.shortcuts.skips_parser:
            instances = [each.with_tree(_without_syntax(each.parsed)) for each in instances]
        texts = list(dict.fromkeys(each.text for each in instances))
        easy = set(compress(texts, self._ask_student(texts)[0]))
        is_easy = np.array([each.text in easy for each in instances], bool)
        logits = np.zeros((len(instances), len(self.info.labels)))
        logits[~is_easy] = super().logits(list(compress(instances, ~is_easy)), states)
        if easy:
            kept = [_kept_text(each.parsed) for each in compress(instances, is_easy)]
            logits[is_easy] = self._student_logits(Ngrams.of(kept, self.featurizer.tokenizer))[1]
        return logits

    def _answers_without_trees(self, documents: Sequence[Example]) -> Iterator[Prediction]:
        return self._in_stages(documents, self.parser_for(documents, trees=False))

    def parser_for(self, documents: Sequence[Example], *, trees: bool = True) -> Parser | None:
        if self.shortcuts.skips_parser and not trees:
            return self._splitter()
        return super().parser_for(documents, trees=trees)

    def _splitter(self) -> Parser:
        return load_parser(WORDS_ONLY, self.info.parsing.lang)

    def _in_stages(
        self, documents: Iterable[Example], parser: Parser | None
    ) -> Iterator[Prediction]:
        """``parser`` is for the texts that the student leaves to the network."""
        parts = chunks(documents, _CHARACTERS_AT_ONCE, lambda each: len(each.text))
        ahead, behind = tee((part, *self._ask_student([x.text for x in part])) for part in parts)
        hard = (each for part, is_easy, _ in ahead for each in compress(part, ~is_easy))
        by_network = super().answers(self.task, hard, parser)
        for part, is_easy, logits in behind:
            easy = list(compress(part, is_easy))
            by_student = self.classification.decode(easy, [{LOGITS: x} for x in logits[is_easy]])
            for document, answered in zip(part, is_easy, strict=True):
                self.task.instances(document)  # A row of the wrong kind is refused.
                stage = "student" if answered else "model"
                yield replace(next(by_student if answered else by_network), stage=stage)
        yield from by_network  # None is left, but it has its threads to stop.

    def _ask_student(self, texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """Which texts it answers, and its logits for all."""
        if self.student is None or self.thresholds.min_familiarity:
            return np.zeros(len(texts), bool), np.zeros((len(texts), 0))
        space, ngrams = self.task.labels, Ngrams.of(texts, self.featurizer.tokenizer)
        own, logits = self._student_logits(ngrams)
        is_easy = self.student.margins(ngrams, own) >= self.shortcuts.min_margin
        if least := self.thresholds.min_score:  # The network may be more confident.
            is_easy &= space.scores(space.raw_scores(logits)).max(1) >= least
        for at in np.flatnonzero(is_easy).tolist():
            is_easy[at] = not is_other_language(texts[at], self.info.parsing.lang)
        return is_easy, logits

    def _student_logits(self, ngrams: Ngrams) -> tuple[np.ndarray, np.ndarray]:
        """Its own, and those with which the network would give the same scores."""
        assert self.student is not None
        own = self.student.logits(ngrams)
        return own, self.task.labels.logits_for(self.student.slope * own)


def _without_syntax(tree: Tree) -> Tree:
    """As the word splitter gives it."""
    blank = ("",) * len(tree)
    return replace(tree, heads=(None,) * len(tree), relations=blank, tags=blank)


def _kept_text(tree: Tree) -> str:
    """Its words, with a space wherever there is a gap."""
    parts, previous_end = [], 0
    for start, end in dict.fromkeys(tree.spans):  # The words of a contraction share a span.
        parts += [" " if start > previous_end else "", tree.text[start:end]]
        previous_end = end
    return "".join(parts)
