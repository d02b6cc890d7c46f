"""One row of a corpus, before and after parsing."""

import math
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence, Sized
from dataclasses import dataclass, replace
from itertools import tee
from typing import TYPE_CHECKING, Any, Union

import numpy as np

from syngraph.config import ParsingConfig
from syngraph.data.spans import LabelledSpan, Relation
from syngraph.data.targets import (
    MAX_TARGETS,
    Target,
    TargetLocator,
    tree_with_appended,
    with_appended,
)
from syngraph.errors import InputError
from syngraph.parsing.parser import Parser
from syngraph.parsing.pipeline import parse_excerpts
from syngraph.parsing.segments import excerpt, overlapping, tree_within, truncate_tree
from syngraph.parsing.sentences import Span
from syngraph.tree import Tree, as_tree, is_spacy
from syngraph.utils.cache import CacheMode
from syngraph.utils.formatting import plural
from syngraph.utils.limits import TEXT_CHARACTERS
from syngraph.utils.parallel import Workers
from syngraph.utils.progress import track

if TYPE_CHECKING:
    from networkx import DiGraph
    from spacy import tokens

LabelValue = str | int | float | bool
"""A label as Python gives it. An example has its name."""
LabelSets = Sequence[Collection[str]]
Text = Union[str, Tree, "tokens.Doc", "tokens.Span", "DiGraph[Any]"]
TextRow = Union[Text, Sequence[Union[Text, tuple[int, int]]]]  # noqa: UP007
"""A text, ``(text, target)`` or ``(text, first, second)``."""


_LONE_SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True)
class Example:
    """A text and all that is known of it. ``row`` counts data rows from 1.

    Its ``tree`` goes on after the text with any of the ``targets`` that the text lacks. A document
    has no ``extent``. One of its instances may, and its tree then covers only that stretch.

    ``spans`` is ``None`` unless the document was annotated with spans. It may then have none.
    """

    row: int
    text: str
    labels: tuple[str, ...] = ()
    group: str | None = None
    tree: Tree | None = None
    targets: tuple[Target, ...] = ()
    extent: Span | None = None
    spans: tuple[LabelledSpan, ...] | None = None
    relations: tuple[Relation, ...] = ()

    @property
    def is_labelled(self) -> bool:
        return bool(self.labels) or self.spans is not None

    @property
    def all_labels(self) -> tuple[str, ...]:
        """Those of the text, or else those of its spans and relations."""
        labels = [x.label for x in self.spans or ()] + [x.label for x in self.relations]
        return self.labels or tuple(dict.fromkeys(labels))

    @property
    def annotations(self) -> tuple[Target | LabelledSpan | Relation, ...]:
        """All that it marks in its text."""
        return *self.targets, *(self.spans or ()), *self.relations

    @property
    def parsed(self) -> Tree:
        """``tree``, for code that runs after parsing."""
        assert self.tree is not None
        return self.tree

    @property
    def has_blank_target(self) -> bool:
        return any(not target.text for target in self.targets)

    @property
    def target_spans(self) -> list[Span]:
        """In the text of its tree."""
        return with_appended(self.text, self.targets)[1]

    @property
    def target_mask(self) -> np.ndarray:
        """``(words, targets)``. A target has every word that it touches."""
        return overlapping(self.parsed.spans, self.target_spans)

    def with_tree(self, tree: Tree | None) -> "Example":
        return replace(self, tree=tree)

    def within(self, extent: Span) -> "Example":
        tree = None if self.tree is None else tree_within(self.tree, extent)
        return replace(self, tree=tree, extent=extent)

    def truncated(self, limit: ParsingConfig) -> "Example":
        return self.with_tree(truncate_tree(self.parsed, limit, self.target_spans))


def is_blank(text: str) -> bool:
    return not text or text.isspace()


def encodable(text: str) -> str:
    """Replace the halves of emoji that a careless cut leaves. Positions do not move."""
    return text if text.isascii() else _LONE_SURROGATE.sub("\N{REPLACEMENT CHARACTER}", text)


def examples_of(texts: Iterable[object]) -> list[Example]:
    """From a list, an array or a pandas column. A missing value becomes a blank text or target.

    A row with targets is ``(text, target)`` or ``(text, first, second)``. A spaCy ``Doc``, a
    ``Tree`` or a networkx graph is a text that brings its own tree.
    """
    examples, locator = [], TargetLocator()
    for row, item in enumerate(as_list(texts, "texts"), start=1):
        has_targets = isinstance(item, tuple | list) and 1 < len(item) <= 1 + MAX_TARGETS
        text, *given = item if has_targets else [item]
        text, tree = _text_and_tree(text, place := f"Text {row}")
        check_text(text, place)
        wanted = [] if is_blank(text) else list(map(_as_target, given))
        targets = tuple(locator.locate(text, each, row, place) for each in wanted)
        tree = None if tree is None else tree_with_appended(tree, targets)
        examples.append(Example(row, text, tree=tree, targets=targets))
    _check_same_targets(examples)
    locator.note_guesses("The texts")
    return _with_all_trees_or_none(examples)


def _text_and_tree(given: Any, place: str) -> tuple[str, Tree | None]:
    if isinstance(given, str) or is_missing(given):
        return encodable(str(given)) if isinstance(given, str) else "", None
    try:
        tree = as_tree(given)
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
    if tree is not None:
        text = encodable(tree.text)
        return text, replace(tree, text=text, words=tuple(map(encodable, tree.words)))
    if is_spacy(given):
        return given.text, None
    advice: dict[type, str] = {
        list: " For lists of words, use GraphDataset.from_words.",
        dict: " For documents with spans, use Extractor.fit or GraphDataset.from_documents.",
    }
    raise InputError(
        f"{place} is of type {type(given).__name__}, and must be a string, a spaCy Doc, a Tree or "
        f"a networkx graph.{advice.get(type(given), '')}"
    )


def _with_all_trees_or_none(examples: list[Example]) -> list[Example]:
    """Two parsers' relations would not mean the same."""
    parsed = next((e for e in examples if e.tree is not None and not is_blank(e.text)), None)
    if parsed is None:
        return [e if e.tree is None else e.with_tree(None) for e in examples]
    if raw := next((e for e in examples if e.tree is None and not is_blank(e.text)), None):
        raise InputError(
            f"Text {parsed.row} has a parse, and text {raw.row} has none. Give every text a parse, "
            "or give all as strings."
        )
    return [e.with_tree(e.tree or Tree.from_sentences(e.text, [])) for e in examples]


def count_targets(examples: Iterable[Example]) -> int:
    """How many each row has, unless it is blank."""
    return next((len(e.targets) for e in examples if not is_blank(e.text)), 0)


def has_spans(examples: Iterable[Example]) -> bool:
    """Whether these labelled rows were annotated with spans."""
    return next((example.spans is not None for example in examples), False)


def _as_target(value: object) -> object:
    if isinstance(value, str):
        return encodable(str(value))
    return "" if is_missing(value) else value.tolist() if isinstance(value, np.ndarray) else value


def _check_same_targets(examples: Sequence[Example]) -> None:
    count = count_targets(examples)
    for example in examples:
        if len(example.targets) != count and not is_blank(example.text):
            raise InputError(
                f"Text {example.row} has {plural(len(example.targets), 'target')}, and those "
                f"before it have {count}. Give every text the same number."
            )


def parse_examples(
    examples: Iterable[Example],
    parser: Parser | None,
    limit: ParsingConfig,
    *,
    workers: Workers = 1,
    cache: CacheMode = "off",
) -> Iterator[Example]:
    """Each with its tree, truncated to ``limit``. Without a parser, they must bring their own."""
    if parser is not None:
        ahead, behind = tee(examples)
        rows = ((*with_appended(e.text, e.targets), e.extent) for e in ahead)
        excerpts = (excerpt(text, limit, targets, extent) for text, targets, extent in rows)
        trees = parse_excerpts(excerpts, parser, workers=workers, cache=cache)
        parsed = (example.with_tree(tree) for tree, example in zip(trees, behind, strict=True))
        total = len(examples) if isinstance(examples, Sized) else 0
        examples = track(parsed, "Parsing", total) if total > 1 else parsed
    yield from (example.truncated(limit) for example in examples)


def has_trees(examples: Sequence[Example]) -> bool:
    """Rows bring a tree each, or none does."""
    return bool(examples) and examples[0].tree is not None


def check_text(text: str, place: str) -> None:
    if len(text) > TEXT_CHARACTERS:
        raise InputError(
            f"{place}: the text has {len(text):,} characters, and the limit is "
            f"{TEXT_CHARACTERS:,}. Shorten it, or split it into rows."
        )


def as_list(values: Any, what: str) -> list[Any]:
    is_one = isinstance(values, str | bytes | Mapping) or is_spacy(values)
    if is_one or not isinstance(values, Iterable):
        raise InputError(f"The {what} must be a list, not one {type(values).__name__}.")
    shape: tuple[int, ...] = getattr(values, "shape", ())
    if len(shape) > 1:
        if shape[1] != 1:
            other = ", or only 0s and 1s" if what == "labels" else ""
            advice = " Give rows with targets as a list of tuples." if what == "texts" else ""
            raise InputError(f"The {what} must be one column{other}, not of shape {shape}.{advice}")
        return list(np.asarray(values, dtype=object)[:, 0])
    return list(values)


def as_rows(values: Any, what: str) -> list[Any]:
    """Like ``as_list``, but each row of an array or a tensor may be a list too."""
    return as_list(values.tolist() if hasattr(values, "tolist") else values, what)


def is_missing(value: object) -> bool:
    if isinstance(value, float | np.floating):
        return math.isnan(value)
    return (
        value is None or type(value).__name__ == "NAType" or (isinstance(value, str) and not value)
    )
