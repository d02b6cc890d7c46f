"""A labelled corpus, and parsing it."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Self

from syngraph.config import Config, Keep, ParsingConfig
from syngraph.data.example import (
    Example,
    count_targets,
    examples_of,
    has_spans,
    has_trees,
    parse_examples,
)
from syngraph.data.options import ReadOptions
from syngraph.data.table import Table
from syngraph.errors import InputError, option
from syngraph.parsing.language import is_corpus_in_other_language
from syngraph.parsing.parser import CONLLU_TREES, WORDS_ONLY, Parser, ParserInfo
from syngraph.parsing.registry import load_parser, reload_parser
from syngraph.presets import WHOLE_DOCUMENTS
from syngraph.tree import Tree
from syngraph.utils.parallel import Workers

log = logging.getLogger(__name__)

SPLITS = ("train", "val", "test")

_TEXTS_FOR_LANGUAGE = 500


@dataclass(frozen=True)
class Corpus:
    """The usable examples of each split.

    Attributes:
        name: What messages call it.
        reading: How its columns were read.
        parsing: How its trees were made, once it has been parsed.
        tables: All rows and columns of the files of each split that is yet to be parsed. Rows are
            numbered through them, in this order.
        unlabelled: The training files' other texts, each once. They have no trees.
        label_names: The labels that the user named, each with the words that describe it. They
            exist even if no row has them, so the training split may be empty.
    """

    splits: Mapping[str, Sequence[Example]]
    reading: ReadOptions = field(default_factory=ReadOptions)
    parsing: ParserInfo | None = None
    tables: Mapping[str, Sequence[Table]] = field(default_factory=dict)
    name: str = "The data"
    unlabelled: Sequence[Example] = ()
    label_names: Mapping[str, str] = field(default_factory=dict)

    @property
    def labels(self) -> list[str]:
        """Those of the training rows or of their spans, and those that were named, sorted."""
        found = {label for example in self.splits["train"] for label in example.labels}
        if self.has_spans:
            found = {span.label for row in self.splits["train"] for span in row.spans or ()}
        return sorted(found.union(self.label_names))

    @property
    def num_targets(self) -> int:
        """How many each row has."""
        return count_targets(next(iter(self.splits.values())))

    @property
    def has_spans(self) -> bool:
        """Whether its rows are documents with spans."""
        return has_spans(next(iter(self.splits.values())))

    def without(self, split: str) -> Self:
        splits = {name: rows for name, rows in self.splits.items() if name != split}
        tables = {name: table for name, table in self.tables.items() if name != split}
        return replace(self, splits=splits, tables=tables)

    def choose_parser(self, settings: ParsingConfig, custom: Parser | None = None) -> Parser | None:
        """The parser that it needs: none if it brings its own trees, and they are wanted."""
        first, *others = self.splits.values()
        if has_trees(first) and settings.parser != WORDS_ONLY:
            if not all(map(has_trees, others)):
                raise InputError(
                    "One split is CoNLL-U and another is raw text. Give all as CoNLL-U."
                )
            if settings.parser != "auto":
                log.warning("These texts bring their own trees, so they are not parsed again.")
            return None
        rows = max(first, self.unlabelled, key=len)
        sample = [example.text for example in rows[:: max(1, len(rows) // _TEXTS_FOR_LANGUAGE)]]
        if is_corpus_in_other_language(sample, settings.lang):
            log.warning(
                "These texts do not look like English. Name their language with %s.", option("lang")
            )
        named = settings.parser
        return load_parser(named if named == WORDS_ONLY else custom or named, settings.lang)

    def parse(self, parser: Parser | None, settings: ParsingConfig, *, workers: Workers) -> Self:
        splits = {
            name: list(parse_examples(examples, parser, settings, workers=workers, cache="write"))
            for name, examples in self.splits.items()
        }
        return replace(self, splits=splits, parsing=ParserInfo.of(parser, settings), tables={})

    def parse_added_files(self, *, workers: Workers) -> Self:
        """Prepared data, with any files that were added to it parsed the same way."""
        assert self.parsing is not None
        added = replace(self, splits={name: self.splits[name] for name in self.tables})
        from_conllu = self.parsing.parser == CONLLU_TREES
        if from_conllu and not all(map(has_trees, added.splits.values())):
            raise InputError("The prepared trees came from CoNLL-U, and so must --val and --test.")
        parser = None if from_conllu or not added.splits else reload_parser(self.parsing)
        parsed = added.parse(parser, self.parsing, workers=workers)
        return replace(self, splits={**self.splits, **parsed.splits}, tables={})


def parse(
    text: str,
    *,
    parser: str | Parser = "auto",
    lang: str = "en",
    max_words: int | None = None,
    keep: Keep | None = None,
) -> Tree:
    """The dependency tree of a text, as a model would see it.

    The arguments mean what the options of ``syngraph preprocess`` do.
    """
    if not isinstance(text, str):
        raise InputError(f"parse takes one string, not a {type(text).__name__}.")
    limit = (
        Config(parsing=WHOLE_DOCUMENTS)
        .changed({"parsing.max_words": max_words, "parsing.keep": keep})
        .parsing
    )
    loaded = _load_once(parser, lang) if isinstance(parser, str) else load_parser(parser, lang)
    [example] = parse_examples(examples_of([text]), loaded, limit)
    return example.parsed


# Finding a parser hashes its weights, which is too slow to do for every call in a loop.
_load_once = lru_cache(maxsize=8)(load_parser)
