"""Finding the targets of a document, by tagging the words of one sentence at a time."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from importlib.resources import files
from itertools import accumulate, takewhile
from operator import itemgetter

import numpy as np
from pydantic import BaseModel

from syngraph.config import DOCUMENT_WORDS, ParsingConfig
from syngraph.data.example import Example, examples_of, parse_examples
from syngraph.data.featurizer import Featurizer, Graph
from syngraph.data.targets import Target
from syngraph.parsing.parser import WORDS_ONLY
from syngraph.parsing.registry import load_parser
from syngraph.parsing.sentences import Span, sentences
from syngraph.tasks.base import TAG_LOGITS, Task
from syngraph.tasks.target_arrays import IGNORED, OUTSIDE, bio_tags, tagged_spans, target_distances
from syngraph.tree import Tree

_ROWS_FOR_EACH_EVERYDAY_SENTENCE = 8


class SpanMetrics(BaseModel):
    """A span is right if both of its offsets are."""

    precision: float
    recall: float
    f1: float


@dataclass(frozen=True)
class TargetFinding(Task[Example]):
    """An answer is a parsed example that has all the targets that were found."""

    outputs = (TAG_LOGITS,)

    def instances(self, document: Example) -> list[Example]:
        spans = sentences(document.text)
        before = accumulate((len(document.text[a:b].split()) for a, b in spans), initial=0)
        count = sum(1 for _ in takewhile(DOCUMENT_WORDS.__gt__, before))
        return [document.within(span) for span in spans[:count]] or [document]

    def encode(self, instances: Sequence[Example], featurizer: Featurizer) -> list[Graph]:
        """The tagger reads no edges or targets, but an export's other layers need some."""
        graphs = replace(featurizer, transform=None)(instances, _empty_target)
        return [graph | target_distances(graph) for graph in graphs]

    def decode(self, instances: Sequence[Example], outputs: Sequence[Graph]) -> Iterator[Example]:
        for sentence, found in zip(instances, outputs, strict=True):
            spans = tagged_spans(sentence.parsed, found[TAG_LOGITS]) if found else []
            targets = tuple(Target(sentence.text[start:end], start, end) for start, end in spans)
            yield replace(sentence, targets=targets)

    def merge(self, document: Example, answers: Sequence[Example]) -> Example:
        tree = Tree.from_sentences(document.text, (each.parsed.rows() for each in answers))
        cut = len(answers) < len(sentences(document.text)) or any(x.parsed.cut for x in answers)
        targets = tuple(target for each in answers for target in each.targets)
        return replace(document, tree=replace(tree, cut=cut), targets=targets)

    def score(self, truth: Sequence[Example], answers: Sequence[Example]) -> SpanMetrics:
        true, found = ({(x.text, y) for x in each for y in x.targets} for each in (truth, answers))
        right = len(true & found)
        return SpanMetrics(
            precision=right / max(1, len(found)),
            recall=right / max(1, len(true)),
            f1=2 * right / max(1, len(true) + len(found)),
        )


def _empty_target(sentence: Example) -> Graph:
    return {"target_mask": np.zeros((len(sentence.parsed), 1), bool)}


class TaggedRows:
    """What the tagger learns from: the targets that any row marks in a text, a sentence at a time.

    Attributes:
        extra: Sentences that are no row's whole instance. Their label and target are placeholders.
    """

    def __init__(self, instances: Sequence[Example], lang: str, *, by_sentence: bool) -> None:
        self._marked: dict[str, set[Span]] = defaultdict(set)
        for each in instances:
            self._marked[each.text].update(x for x in each.target_spans if x[0] < len(each.text))
        self._is_whole = [not by_sentence or _is_one_sentence(each) for each in instances]
        self._instances = instances

        others: dict[tuple[str, Span], Example] = {}
        for each, is_whole in zip(instances, self._is_whole, strict=True):
            for span in () if is_whole else _sentences_of(each):
                if (each.text, span) not in others and (sentence := each.within(span)).parsed.words:
                    others[each.text, span] = sentence
        everyday = _everyday_sentences(instances) if by_sentence and lang == "en" else []
        self.extra = [
            replace(each, labels=instances[0].labels, targets=(_first_word(each.parsed),))
            for each in (*others.values(), *everyday)
        ]

    def arrays(self, graphs: Sequence[Graph]) -> Iterator[Graph]:
        """For the graphs of the instances, and then those of ``extra``."""
        rows, tagged = [*self._instances, *self.extra], self._is_whole + [True] * len(self.extra)
        for at, (row, graph) in enumerate(zip(rows, graphs, strict=True)):
            first, last = row.extent or (0, len(row.text))
            marked = {span for span in self._marked[row.text] if span[0] < last and first < span[1]}
            tags = bio_tags(row.parsed, marked, len(row.text))
            # A transform numbers the words that it keeps from 1.
            tags = np.insert(tags, 0, OUTSIDE)[graph.get("word_id", slice(1, None))]
            yield {
                "bio_tag": tags if tagged[at] else np.full_like(tags, IGNORED),
                "has_label": np.array([at < len(self._instances)], np.float32),
            }


def _is_one_sentence(instance: Example) -> bool:
    return _sentences_of(instance) == (instance.extent,)


def _sentences_of(instance: Example) -> tuple[Span, ...]:
    spans, extent = sentences(instance.text), instance.extent or (0, len(instance.text))
    first, last = (bisect_left(spans, edge, key=itemgetter(0)) for edge in extent)
    return spans[first:last]


def _first_word(tree: Tree) -> Target:
    return Target(tree.words[0], *tree.spans[0])


def _everyday_sentences(instances: Sequence[Example]) -> list[Example]:
    """Corpora seldom keep sentences without a target, so a tagger would find one in any sentence.

    One that has a word of some target is left out: in this corpus, that word is a feature.
    """
    lines = files(__package__).joinpath("everyday_sentences.txt").read_text("utf-8").splitlines()
    examples = examples_of(line for line in lines if not line.startswith("#"))
    targets = {target.text.casefold() for each in instances for target in each.targets}
    parsed = parse_examples(examples, load_parser(WORDS_ONLY, "en"), ParsingConfig())
    usable = [x for x in parsed if targets.isdisjoint(map(str.casefold, x.parsed.words))]
    return usable[: len(instances) // _ROWS_FOR_EACH_EVERYDAY_SENTENCE]
