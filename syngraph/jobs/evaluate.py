"""Score a model on labelled data."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from syngraph.corpus.corpus import read_corpus, split_files
from syngraph.corpus.example import ParsedExample
from syngraph.corpus.labels import common_spellings, respelled
from syngraph.corpus.reading import ReadOptions
from syngraph.errors import InputError
from syngraph.graphs.prepared import PREPARED, open_prepared
from syngraph.jobs.data import refuse_other_reading
from syngraph.parsing.parser import GIVEN_TREES, WORDS_ONLY
from syngraph.trained.assessment import Assessment, assess, assess_parsed
from syngraph.trained.model import ModelInfo
from syngraph.trained.predictor import Predictor
from syngraph.wording import listed

log = logging.getLogger(__name__)


def evaluate(
    predictor: Predictor, data: Path, *, reading: ReadOptions, split: str | None = None
) -> Assessment:
    """``split`` chooses among the splits of a folder, and is ``test`` by default."""
    info = predictor.model.info
    if not PREPARED.found_in(data):
        files = split_files(data)
        is_whole = files == {"train": data}
        if split and is_whole:
            raise InputError(f"--split chooses within a folder of splits, and {data} is none.")
        path = data if is_whole else files[_chosen(split, files, data)]
        raw = read_corpus(
            {"test": path}, reading, remembered=info.reading, known_labels=info.labels
        )
        return assess(predictor, raw.splits["test"])

    corpus, _ = open_prepared(data)
    refuse_other_reading(data, reading, corpus.reading)
    examples = corpus.splits[_chosen(split, corpus.splits, data)]
    if info.parsing.parser == WORDS_ONLY:
        return assess(predictor, [e.unparsed() for e in _in_spelling_of(info, examples)])
    if info.parsing.parser != GIVEN_TREES and not corpus.parsing.has_parser_of(info.parsing):
        raise InputError(
            f"{data} was prepared with {corpus.parsing.title}, and the model learned from "
            f"{info.parsing.title}. Evaluate on the raw file, which the model parses itself."
        )
    if corpus.parsing.max_words < info.settings.parsing.max_words:
        log.warning("%s keeps fewer words of a long text than the model reads.", data)
    return evaluate_parsed(predictor, examples)


def evaluate_parsed(predictor: Predictor, examples: Sequence[ParsedExample]) -> Assessment:
    return assess_parsed(predictor, _in_spelling_of(predictor.model.info, examples))


def _in_spelling_of(info: ModelInfo, examples: Sequence[ParsedExample]) -> Sequence[ParsedExample]:
    if info.reading.exact_labels:
        return examples
    spellings = common_spellings((x for e in examples for x in e.labels), info.labels)
    return [replace(e, labels=respelled(e.labels, spellings)) for e in examples]


def _chosen(split: str | None, splits: Collection[str], data: Path) -> str:
    if split is None and len(splits) == 1 and "test" not in splits:
        [only] = splits
        log.warning("%s has no test split, so these figures are for its %s rows.", data, only)
        return only
    if (split or "test") not in splits:
        raise InputError(
            f"{data} has no {split or 'test'} split. Choose from {listed(splits)} with --split."
        )
    return split or "test"
