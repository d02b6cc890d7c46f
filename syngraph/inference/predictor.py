"""From examples to predictions. Every command and the Python class come through here."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import compress, islice
from typing import Protocol, cast, runtime_checkable

import numpy as np

from syngraph.data.example import Example, count_targets, has_trees, is_blank, parse_examples
from syngraph.data.featurizer import Featurizer, Graph, edge_relations
from syngraph.parsing.language import is_other_language
from syngraph.parsing.parser import CONLLU_TREES, WORDS_ONLY, Parser
from syngraph.parsing.registry import reload_parser
from syngraph.storage.manifest import ModelInfo
from syngraph.utils.cache import CacheMode
from syngraph.utils.formatting import quote_list

log = logging.getLogger(__name__)

_EXAMPLES_AT_ONCE, _EXAMPLES_TO_OVERLAP = 2_048, 256
_UNREADABLE = "mostly unknown to the model"
_OTHER_LANGUAGE = "not in English, which is the language that the model reads"
_UNSEEN_ORDER = "the targets are in an order that the training rows did not show"


class Backend(Protocol):
    """What runs a network."""

    def logits(self, graphs: Sequence[Graph]) -> np.ndarray:
        """``(graphs, labels)``. Each graph has a word or more, and the batching is up to it."""


@runtime_checkable
class EncodingBackend(Protocol):
    def encoded(self, graphs: Sequence[Graph]) -> Sequence[Graph]:
        """With any encoder's ``token_state``, so that it need not run again."""


class FamiliarityBackend(Protocol):
    def with_familiarity(self, graphs: Sequence[Graph]) -> np.ndarray:
        """``(graphs, labels + 1)``: each one's logits, and then its familiarity."""


@dataclass(frozen=True)
class Prediction:
    """``labels`` has the top label first. An abstention has none, and a blank text no scores.

    Attributes:
        example: With as much of its tree as the model read.
        note: Why there is no label, or why the label is not to be trusted.
        targeted: Whether the model takes targets, even if this row has none.
    """

    example: Example
    labels: tuple[str, ...]
    scores: dict[str, float]
    raw_scores: dict[str, float]
    note: str | None = None
    targeted: bool = False

    @property
    def label(self) -> str | None:
        return self.labels[0] if self.labels else None

    @property
    def top(self) -> str | None:
        """The label with the best score, chosen or not."""
        return max(self.scores, key=self.scores.__getitem__, default=None)

    def with_note(self, note: str) -> "Prediction":
        return replace(self, note=f"{self.note}; {note}" if self.note else note)

    def to_dict(self, *, raw_scores: bool = False) -> dict[str, object]:
        """A line of ``predict --format jsonl``."""
        targets = [target._asdict() for target in self.example.targets]
        return {
            "row": self.example.row,
            "text": self.example.text,
            **({"targets": targets} if targets or self.targeted else {}),
            "label": self.label,
            "labels": list(self.labels),
            "scores": self.scores,
            **({"note": self.note} if self.note else {}),
            **({"raw_scores": self.raw_scores} if raw_scores else {}),
        }


@dataclass
class Predictor:
    """Parses, truncates and featurizes as in training, and decodes what the back end gives.

    Attributes:
        given_parser: As for :func:`reload_parser`.
        threshold: Overrules the model's own.
        min_score: A text whose top score is lower gets no label.
        cache: For trees.
        has_columns: Whether the texts were joined from as many columns as in training.
        min_familiarity: Nor does a text get a label if it is less like the training texts.
    """

    info: ModelInfo
    featurizer: Featurizer
    backend: Backend
    given_parser: str | Parser | None = None
    workers: int | None = None
    threshold: float | None = None
    min_score: float = 0.0
    cache: CacheMode = "off"
    has_columns: bool = False
    min_familiarity: float = 0.0

    def __post_init__(self) -> None:
        self._parser: Parser | None = None
        self._noted_columns = False
        self.decoder = self.info.decoder(self.threshold)
        self._order = self.info.pair_order()
        if self.min_familiarity:
            self.info.check_familiarity()
        if self.threshold is not None and not self.info.multi_label:
            log.warning("This model gives one label a text, so the threshold has no effect.")

    def predict(self, examples: Sequence[Example]) -> Iterator[Prediction]:
        """One prediction an example, in order."""
        self.check_targets(examples)
        return map(self._with_missing_columns, self.predict_parsed(self.parse(examples)))

    def check_targets(self, examples: Iterable[Example]) -> None:
        """The first that is not blank speaks for all."""
        for example in islice((e for e in examples if not is_blank(e.text)), 1):
            self.info.check_targets(len(example.targets))

    def parse(
        self, examples: Sequence[Example], cache: CacheMode | None = None
    ) -> Iterator[Example]:
        """Each example, parsed as the training text was."""
        parsing = self.info.parsing
        if has_trees(examples) and parsing.parser == CONLLU_TREES:
            return parse_examples(examples, None, parsing)
        if has_trees(examples) and parsing.parser != WORDS_ONLY:
            log.warning("The file's trees are set aside: the model reads %s's.", parsing.parser)
        self._parser = self._parser or reload_parser(parsing, self.given_parser)
        cache = cache or self.cache
        return parse_examples(examples, self._parser, parsing, workers=self.workers, cache=cache)

    def truncated(
        self, examples: Iterable[Example], size: int = _EXAMPLES_AT_ONCE
    ) -> Iterator[list[Example]]:
        """Parsed examples as the model reads them, ``size`` at a time."""
        examples, count, targets = iter(examples), 0, False
        while chunk := self.featurizer.truncate(islice(examples, size)):
            count += sum(example.parsed.cut for example in chunk)
            targets |= bool(count_targets(chunk))
            yield chunk
        if count:
            self.info.note_truncated(count, targets=targets)

    def predict_parsed(self, examples: Iterable[Example]) -> Iterator[Prediction]:
        return count_unreadable(self._predict_parsed(examples), self.info)

    def _predict_parsed(self, examples: Iterable[Example]) -> Iterator[Prediction]:
        """The back end runs a full chunk in another thread, while this one prepares the next."""
        # Cached trees leave little to overlap, and each chunk would search the cache again.
        size = _EXAMPLES_TO_OVERLAP if self.cache == "off" else _EXAMPLES_AT_ONCE
        relations: set[str] = set()
        earlier: Iterable[Prediction] = ()
        with ThreadPoolExecutor(1) as pool:
            for chunk in self.truncated(examples, size):
                relations.update(*(edge_relations(example.parsed) for example in chunk))
                self.check_targets(chunk)
                run = self._prepare(chunk, familiarity=bool(self.min_familiarity))
                yield from earlier  # First, so that the back end never runs twice at once.
                if len(chunk) == size:
                    run = pool.submit(run).result
                earlier = self._answers(chunk, run)
            yield from earlier
        if self.info.parsing.parser == CONLLU_TREES:
            self._note_unknown(relations)

    def _answers(
        self, examples: Sequence[Example], run: Callable[[], np.ndarray]
    ) -> Iterator[Prediction]:
        rows = run()
        found = self.decode(examples, rows[:, : len(self.info.labels)])
        yield from map(self._if_familiar, found, rows[:, -1]) if self.min_familiarity else found

    def logits(self, examples: Sequence[Example]) -> tuple[np.ndarray, np.ndarray]:
        """For truncated examples, and which of them have words. The others are not scored."""
        return self._prepare(examples, familiarity=False)(), _have_words(examples)

    def familiarity(self, examples: Sequence[Example]) -> np.ndarray:
        """``(examples,)``"""
        self.check_targets(examples)
        chunks = self.truncated(self.parse(examples))
        return np.array([x for c in chunks for x in self._prepare(c, familiarity=True)()[:, -1]])

    def _prepare(
        self, examples: Sequence[Example], *, familiarity: bool
    ) -> Callable[[], np.ndarray]:
        """Tokenize, and give the back end's part of the work, which any thread may do."""
        has_words, backend = _have_words(examples), self.backend
        graphs = self.featurize([*compress(examples, has_words)]) if has_words.any() else []
        score = (
            cast(FamiliarityBackend, backend).with_familiarity if familiarity else backend.logits
        )

        def run() -> np.ndarray:
            rows = np.zeros((len(examples), len(self.info.labels) + familiarity))
            if graphs:
                rows[has_words] = score(graphs)
            return self.as_asked(examples, rows)

        return run

    def featurize(self, examples: Sequence[Example]) -> list[Graph]:
        """With two targets in the order that the model knows. ``as_asked`` undoes that."""
        return self.featurizer(self._order.in_usual_order(examples) if self._order else examples)

    def as_asked(self, examples: Sequence[Example], logits: np.ndarray) -> np.ndarray:
        return self._order.mirrored(examples, logits) if self._order else logits

    def decode(self, examples: Sequence[Example], logits: np.ndarray) -> Iterator[Prediction]:
        raw = self.decoder.raw_scores(logits) * _have_words(examples)[:, None]
        scores = self.decoder.scores(raw)
        predictions = map(self._prediction, examples, self.decoder.choose(scores), scores, raw)
        unreadable = self.featurizer.tokenizer.unreadable([e.parsed for e in examples])
        for found, is_unreadable in zip(predictions, unreadable, strict=True):
            if is_other_language(found.example.text, self.info.parsing.lang):
                found = found.with_note(_OTHER_LANGUAGE)
            yield found.with_note(_UNREADABLE) if is_unreadable else found

    def _prediction(
        self, example: Example, labels: tuple[str, ...], scores: np.ndarray, raw: np.ndarray
    ) -> Prediction:
        if is_blank(example.text):
            return Prediction(example, (), {}, {}, "blank text", bool(self.info.num_targets))
        if example.has_blank_target:
            return Prediction(example, (), {}, {}, "blank target")
        if self._order and not self._order.can_answer(example, labels):
            return Prediction(example, (), {}, {}, _UNSEEN_ORDER)
        named = [dict(zip(self.info.labels, x.tolist(), strict=True)) for x in (scores, raw)]
        if scores.max() < self.min_score:
            return Prediction(example, (), named[0], named[1], f"unsure: under {self.min_score:g}")
        return Prediction(example, labels, named[0], named[1])

    def _if_familiar(self, found: Prediction, familiarity: float) -> Prediction:
        if familiarity >= self.min_familiarity or not found.scores:
            return found
        return replace(found, labels=()).with_note(f"unfamiliar: under {self.min_familiarity:g}")

    def _with_missing_columns(self, found: Prediction) -> Prediction:
        columns, parts = self.info.reading.text_columns, found.example.text.count("\n\n") + 1
        if self.has_columns or parts >= len(columns) or not found.scores:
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


def _have_words(examples: Sequence[Example]) -> np.ndarray:
    return np.array([len(example.parsed) for example in examples], bool)


def count_unreadable(predictions: Iterable[Prediction], info: ModelInfo) -> Iterator[Prediction]:
    """Pass them on, and then warn of any whose text the model could not read."""
    count = 0
    for found in predictions:
        count += _UNREADABLE in (found.note or "")
        yield found
    info.note_unreadable(count)
