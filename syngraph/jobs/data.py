"""``DATA`` as the commands take it: a file, a folder of splits, or prepared data."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path

from syngraph.config import Config, Parsing
from syngraph.corpus.checks import check_corpus
from syngraph.corpus.corpus import Corpus, read_corpus, split_files
from syngraph.corpus.example import ParsedExample
from syngraph.corpus.reading import ReadOptions
from syngraph.errors import InputError
from syngraph.features.choice import resolve_features
from syngraph.graphs.prepared import PREPARED, open_prepared
from syngraph.parsing.corpora import ParsedCorpus, brings_trees, parse_corpus, parser_for
from syngraph.parsing.parser import GIVEN_TREES, WORDS_ONLY, ParsedWith
from syngraph.parsing.reopening import reopen_parser
from syngraph.training.settling import before_parsing

log = logging.getLogger(__name__)

_OPTIONS = {"text_columns": "--text-column", "flag_columns": "--label-column"}


def training_corpus(
    data: Path,
    extra: Mapping[str, Path],
    reading: ReadOptions,
    config: Config,
    *,
    workers: int | None,
) -> tuple[ParsedCorpus, Config]:
    """``data`` with its trees, and ``config`` brought in line with how they were made.

    The files in ``extra`` add splits to ``data``, or take their place.
    """
    for path in extra.values():
        if PREPARED.found_in(path) or split_files(path) != {"train": path}:
            raise InputError(
                f"{path} is a folder of splits, and --val and --test each take a file."
            )
    config = before_parsing(config)
    if not PREPARED.found_in(data):
        files = split_files(data) | dict(extra)
        _require_train(data, files)
        return _parsed(read_corpus(files, reading), config, workers)

    corpus, info = open_prepared(data)
    _require_train(data, corpus.splits)
    if extra:
        added = read_corpus(
            extra, reading, remembered=corpus.reading, known_labels=info.leading.labels
        )
    else:
        refuse_other_reading(data, reading, corpus.reading)
        added = Corpus({}, corpus.reading)

    if config.parsing.parser == WORDS_ONLY:  # Split as new text will be, whoever parsed it.
        texts = {name: [e.unparsed() for e in rows] for name, rows in corpus.splits.items()}
        inherited = corpus.parsing.model_dump(include={"lang", "keep", "max_words"})
        parsing = Parsing(**inherited | config.parsing.model_dump(exclude_unset=True))
        config = config.model_copy(update={"parsing": parsing})
        return _parsed(Corpus(texts | added.splits, corpus.reading), config, workers)

    config = resolve_features(_fitted_to(corpus.parsing, config, data))
    splits = {name: list(rows) for name, rows in corpus.splits.items()}
    corpus = replace(corpus, splits={**splits, **_parsed_alike(added, corpus.parsing, workers)})
    check_corpus(corpus.splits)
    return corpus, config


def refuse_other_reading(data: Path, asked: ReadOptions, stored: ReadOptions) -> None:
    """Prepared data has been read already, so such an option would silently do nothing."""
    for name, value in asdict(asked).items():
        if value and value != getattr(stored, name):
            option = _OPTIONS.get(name, f"--{name.replace('_', '-')}")
            raise InputError(f"{data} is prepared data. Give {option} to syngraph preprocess.")


def _require_train(data: Path, splits: Mapping[str, object]) -> None:
    if "train" not in splits:
        raise InputError(f"{data} has no train split. Add a file such as train.csv.")


def _fitted_to(prepared: ParsedWith, config: Config, data: Path) -> Config:
    """The prepared data's settings stand, except that a model may cut further."""
    stored = prepared.model_dump(exclude={"version"})
    asked = Parsing(**stored | config.parsing.model_dump(exclude_unset=True))
    if (asked.lang, asked.keep) != (prepared.lang, prepared.keep) or not prepared.is_named_by(
        asked.parser
    ):
        raise InputError(
            f"{data} was prepared with --parser {prepared.parser} --lang {prepared.lang} "
            f"--keep {prepared.keep}. Leave these options out, or preprocess again."
        )
    if asked.max_words > prepared.max_words:
        log.warning("%s was cut to %d words, and so is the model.", data, prepared.max_words)
    stored["max_words"] = min(asked.max_words, prepared.max_words)
    return config.model_copy(update={"parsing": Parsing(**stored)})


def _parsed(raw: Corpus, config: Config, workers: int | None) -> tuple[ParsedCorpus, Config]:
    check_corpus(raw.splits)
    config = resolve_features(config)
    parser = parser_for(raw, config.parsing)
    return parse_corpus(raw, parser, config.parsing, workers=workers), config


def _parsed_alike(
    raw: Corpus, parsing: ParsedWith, workers: int | None
) -> Mapping[str, Sequence[ParsedExample]]:
    given = parsing.parser == GIVEN_TREES
    if given and not all(map(brings_trees, raw.splits.values())):
        raise InputError("The prepared trees came from CoNLL-U, and so must --val and --test.")
    parser = None if given or not raw.splits else reopen_parser(parsing)
    return parse_corpus(raw, parser, parsing, workers=workers).splits
