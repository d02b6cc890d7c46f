"""From documents to predictions. Every command and the Python classes come through here."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice, tee
from typing import Any, TypeVar

import numpy as np

from syngraph.data.example import Example, has_trees, is_blank, parse_examples
from syngraph.data.featurizer import Featurizer, Graph, edge_relations
from syngraph.inference.backend import Backend
from syngraph.parsing.language import is_other_language
from syngraph.parsing.parser import CONLLU_TREES, WORDS_ONLY, Parser, Tagging
from syngraph.parsing.pipeline import chunks
from syngraph.parsing.registry import load_parser, reload_parser
from syngraph.storage.manifest import ModelInfo
from syngraph.tasks.base import ENCODER_STATES, FAMILIARITY, Answer, Task
from syngraph.tasks.classification import TextClassification
from syngraph.tasks.extracted import ExtractedDocument
from syngraph.tasks.prediction import Prediction
from syngraph.utils.cache import CacheMode
from syngraph.utils.formatting import quote_list
from syngraph.utils.progress import track

log = logging.getLogger(__name__)

_WORDS_AT_ONCE, _WORDS_TO_OVERLAP = 200_000, 6_000
# The other cores are idle until the first chunk is ready, but larger chunks fill more batches.
_GROWING_WORDS = 1_500, 6_000, 15_000
TRUNCATED = "truncated: the model read only part of the text"
_UNREADABLE = "mostly unknown to the model"
_OTHER_LANGUAGE = "not in English, which is the language that the model reads"

Noted = TypeVar("Noted", Prediction, ExtractedDocument)
EncoderStates = dict[bytes, Graph]
"""By a text's tokens. Work that shares one of these encodes each text once."""


@dataclass(eq=False)
class Predictor:
    """Parses, truncates and featurizes as in training, and decodes what the back end gives.

    Attributes:
        given_parser: As for :func:`reload_parser`.
        threshold: Overrules the model's own.
        min_score, min_familiarity: They overrule those that an export has saved.
        thresholds: The two that are then in force.
        cache: For trees.
        has_columns: Whether the texts were joined from as many columns as in training.
        thread_safe: Whether the back end may run in two threads at once.
        reads_tags: Whether the network may read parts of speech.
    """

    info: ModelInfo
    featurizer: Featurizer
    backend: Backend
    given_parser: str | Parser | None = None
    workers: int | None = None
    threshold: float | None = None
    min_score: float | None = None
    min_familiarity: float | None = None
    cache: CacheMode = "off"
    has_columns: bool = False
    thread_safe: bool = False
    reads_tags: bool = True

    def __post_init__(self) -> None:
        self._parser: Parser | None = None
        self._noted_columns = False
        self.task: Task[Any] = self.info.build_task(self.threshold)
        self.thresholds = self.info.thresholds_in_force(self.min_score, self.min_familiarity)
        if self.threshold is not None and not self.task.labels.multi_label:
            log.warning("This model gives each text one label, so the threshold has no effect.")

    @cached_property
    def classification(self) -> TextClassification:
        """``task``, for work that only a classifier can do."""
        return self.info.classification(self.threshold)

    def predict(self, documents: Sequence[Example], *, trees: bool = False) -> Iterator[Any]:
        """A ``Prediction`` or an ``ExtractedDocument`` for each document, in order.

        ``trees`` parses even if the model needs none.
        """
        for first in islice(documents, 1):
            self.task.instances(first)  # Rows of the wrong kind are refused before any work.
        if trees:
            found = self.answers(self.task, documents, self.parser_for(documents))
        else:
            found = self._answers_without_trees(documents)
        if len(documents) > 1:
            found = track(found, "Predicting", len(documents))
        return map(self._with_missing_columns, count_notes(found, self.info))

    def predict_parsed(self, documents: Iterable[Example]) -> Iterator[Any]:
        return count_notes(self.answers(self.task, documents, None), self.info)

    def answers(
        self,
        task: Task[Answer],
        documents: Iterable[Example],
        parser: Parser | None,
        states: EncoderStates | None = None,
        cache: CacheMode | None = None,
    ) -> Iterator[Answer]:
        """One a document, for any task that the network serves.

        Without a ``parser``, the documents bring their trees.
        """
        ahead, behind = tee((document, task.instances(document)) for document in documents)
        instances = self.parsed((each for _, own in ahead for each in own), parser, cache)
        decoded = self._decoded(task, instances, states)
        for document, own in behind:
            yield task.merge(document, list(islice(decoded, len(own))))
        yield from decoded  # None is left, but it has its threads to stop.

    def parser_for(self, documents: Sequence[Example], *, trees: bool = True) -> Parser | None:
        """The parser of the training text, or ``None`` if the documents' own trees will do."""
        parsing = self.info.parsing
        if has_trees(documents) and parsing.parser == CONLLU_TREES:
            return None
        if not (trees or self.info.needs_parser):
            return load_parser(WORDS_ONLY, parsing.lang)
        if has_trees(documents) and parsing.parser != WORDS_ONLY:
            log.warning(
                "The given trees are not used: the model needs those of %s.", parsing.parser
            )
        self._parser = self._parser or reload_parser(parsing, self.given_parser)
        if isinstance(self._parser, Tagging) and not (trees or self.reads_tags):
            return self._parser.without_tags()
        return self._parser

    def parsed(
        self, examples: Iterable[Example], parser: Parser | None, cache: CacheMode | None = None
    ) -> Iterator[Example]:
        limit, cache = self.info.parsing, cache or self.cache
        return parse_examples(examples, parser, limit, workers=self.workers, cache=cache)

    def instances(self, documents: Sequence[Example]) -> Iterator[Example]:
        """Each document's instance, parsed and truncated as the model reads it."""
        instances = (each for document in documents for each in self.task.instances(document))
        for chunk in _chunks(self.parsed(instances, self.parser_for(documents, trees=False))):
            yield from self.featurizer.truncate(chunk)

    def output(self, name: str, documents: Sequence[Example], blank: np.ndarray) -> np.ndarray:
        """One of the back end's outputs for each document, or ``blank`` for one without any."""
        rows = []
        for chunk in _chunks(self.instances(documents)):
            outputs = self._prepare(self.task, chunk, [name])()
            pairs = zip(chunk, outputs, strict=True)
            rows += [blank if x.has_blank_target else found.get(name, blank) for x, found in pairs]
        return np.array(rows, blank.dtype).reshape(len(rows), *blank.shape)

    def logits(
        self, instances: Sequence[Example], states: EncoderStates | None = None
    ) -> np.ndarray:
        """For truncated instances. Those of one without words are 0."""
        outputs = self._prepare(self.task, instances, self.task.outputs, states)()
        return self.classification.logits(instances, outputs)

    def decode(
        self, task: Task[Answer], instances: Sequence[Example], outputs: Sequence[Graph]
    ) -> Iterator[Answer]:
        """The task's answers, and for a prediction, the notes and limits that all tasks share."""
        unreadable = self.featurizer.tokenizer.unreadable([each.parsed for each in instances])
        answers: Iterable[Any] = task.decode(instances, outputs)
        for answer, is_unreadable in zip(answers, unreadable, strict=True):
            if isinstance(answer, Prediction) and answer.scores:
                answer = self._with_notes(self.thresholds.apply(answer), is_unreadable)
            elif isinstance(answer, ExtractedDocument):
                answer = self._with_notes(answer, is_unreadable)
            yield answer

    def _answers_without_trees(self, documents: Sequence[Example]) -> Iterator[Any]:
        """For a caller that reads no tree, so that the model may do without what it can."""
        return self.answers(self.task, documents, self.parser_for(documents, trees=False))

    def _decoded(
        self, task: Task[Answer], instances: Iterable[Example], states: EncoderStates | None
    ) -> Iterator[Answer]:
        """The back end runs a full chunk in another thread, while this one prepares the next."""
        # Cached trees leave little to overlap, and each chunk would search the cache again.
        size = _WORDS_TO_OVERLAP if self.cache == "off" else _WORDS_AT_ONCE
        names = [*task.outputs, FAMILIARITY] if self.info.has_familiarity else task.outputs
        relations: set[str] = set()
        earlier: Iterable[Answer] = ()

        def when_done(chunk: list[Example], run: Callable[[], list[Graph]]) -> Iterator[Answer]:
            yield from self.decode(task, chunk, run())

        sizes, instances = _GROWING_WORDS if self.thread_safe else (size,), iter(instances)
        first = (islice(_chunks(instances, each), 1) for each in sizes)
        with ThreadPoolExecutor(1) as pool:
            for whole in chain(*first, _chunks(instances, sizes[-1])):
                chunk = self.featurizer.truncate(whole)
                relations.update(*(edge_relations(each.parsed) for each in chunk))
                run = self._prepare(task, chunk, names, states)
                if not self.thread_safe:  # The caller may use the back end for each answer.
                    yield from earlier
                if (earlier and self.thread_safe) or sum(map(_cost, whole)) >= sizes[0]:
                    run = pool.submit(run).result
                yield from earlier
                earlier = when_done(chunk, run)
            yield from earlier
        if self.info.parsing.parser == CONLLU_TREES:
            self._note_unknown(relations)

    def _prepare(
        self,
        task: Task[Answer],
        instances: Sequence[Example],
        names: Sequence[str],
        states: EncoderStates | None = None,
    ) -> Callable[[], list[Graph]]:
        """Tokenize, and give the back end's part of the work, which any thread may do."""
        graphs = task.encode([each for each in instances if each.parsed.words], self.featurizer)

        def run() -> list[Graph]:
            given = graphs if states is None else self._with_states(graphs, states)
            found = iter(self.backend.run(given, names) if given else ())
            return [next(found) if each.parsed.words else {} for each in instances]

        return run

    def _with_states(self, graphs: Sequence[Graph], states: EncoderStates) -> list[Graph]:
        keys = [graph["token_id"].tobytes() for graph in graphs]
        if new := {key: x for key, x in zip(keys, graphs, strict=True) if key not in states}:
            states |= zip(new, self.backend.run(list(new.values()), ENCODER_STATES), strict=True)
        return [graph | states[key] for key, graph in zip(keys, graphs, strict=True)]

    def _with_notes(self, found: Noted, is_unreadable: bool) -> Noted:
        example = found.example
        read = example.text[slice(*example.extent)] if example.extent else example.text
        for note, applies in (
            (TRUNCATED, example.parsed.cut),
            (
                _OTHER_LANGUAGE,
                not is_unreadable and is_other_language(read, self.info.parsing.lang),
            ),
            (_UNREADABLE, is_unreadable),
        ):
            if applies:
                found = found.with_note(note)
        return found

    def _with_missing_columns(self, found: Noted) -> Noted:
        columns, parts = self.info.reading.text_columns, found.example.text.count("\n\n") + 1
        if self.has_columns or parts >= len(columns) or is_blank(found.example.text):
            return found
        if not self._noted_columns:
            log.warning(
                "The model learned from the columns %s together, and may do worse on fewer. "
                "Give a file that has them, or join them in a text with blank lines.",
                quote_list(columns),
            )
        self._noted_columns = True
        return found.with_note(f"has {parts} of the text columns {quote_list(columns)}")

    def _note_unknown(self, relations: set[str]) -> None:
        unknown = sorted(relations - set(self.info.relations))
        if unknown and self.info.settings.reads_trees:
            log.warning(
                "These trees have relations that the training trees lacked: %s. "
                "If they follow another scheme, the scores are unreliable.",
                quote_list(unknown),
            )


def count_notes(predictions: Iterable[Noted], info: ModelInfo) -> Iterator[Noted]:
    """Pass them on, and then warn of those whose text the model could not read in full."""
    truncated = unreadable = 0
    for found in predictions:
        truncated += TRUNCATED in (found.note or "")
        unreadable += _UNREADABLE in (found.note or "")
        yield found
    info.note_truncated(truncated)
    info.note_unreadable(unreadable)


def _cost(instance: Example) -> int:
    return 1 + len(instance.parsed)


def _chunks(instances: Iterable[Example], words: int = _WORDS_AT_ONCE) -> Iterator[list[Example]]:
    return chunks(instances, words, _cost)
