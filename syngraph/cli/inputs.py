"""Reading the rows that a command's options name.

The file readers are imported only when needed, because an export can run without them.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from syngraph.cli.options import Params, fields_of
from syngraph.data.corpus import Corpus
from syngraph.data.example import encodable, examples_of
from syngraph.data.input_file import InputFile
from syngraph.data.options import ReadOptions
from syngraph.data.table import Table
from syngraph.data.targets import TARGET_COLUMNS
from syngraph.errors import InputError
from syngraph.inference.finder import find_targets
from syngraph.inference.predictor import Predictor
from syngraph.storage.manifest import ModelInfo


def read_options(params: Params) -> ReadOptions:
    options = ReadOptions(**fields_of(ReadOptions, params))
    return options.with_label_columns(params.get("label_columns", ()))


def remembered_options(info: ModelInfo) -> ReadOptions:
    """How the model's training file was read. One that was fitted in Python had no file."""
    return replace(info.reading, task=info.task.kind)


def load_data(data: Sequence[Path], params: Params) -> Corpus:
    from syngraph.io.corpus import load_corpus
    from syngraph.io.label_names import read_label_names

    extra_splits = {split: params[split] for split in ("val", "test") if params.get(split)}
    names = params["label_names"] and read_label_names(params["label_names"])
    return load_corpus(data, read_options(params), extra_splits, names)


def load_for_training(data: Sequence[Path], params: Params) -> Corpus:
    from syngraph.data.checks import check_corpus

    corpus = load_data(data, params)
    check_corpus(corpus)
    return corpus


def load_for_testing(data: Path, info: ModelInfo, params: Params) -> Corpus:
    """Read the rows with the same columns and options as the model's training rows."""
    from syngraph.io.corpus import load_split

    split, options = params["split"], read_options(params)
    remembered, labels = remembered_options(info), [*info.labels, *info.task.relation_labels]
    return load_split(data, split, options, role="test", remembered=remembered, known_labels=labels)


def read_and_predict(
    predictor: Predictor,
    file: Path | None,
    texts: tuple[str, ...],
    params: Params,
    *,
    trees: bool = False,
) -> tuple[InputFile, Iterator[Any]]:
    info, predict = predictor.info, partial(predictor.predict, trees=trees)
    if params["find_targets"]:
        predict = partial(find_targets, predictor)
    source = read_unlabelled(file, texts, info, params)
    predictor.has_columns = has_all_columns(source, info)
    return source, predict(source.examples)


def has_all_columns(source: InputFile, info: ModelInfo) -> bool:
    return len(source.text_columns) >= len(info.reading.text_columns)


def read_unlabelled(
    file: Path | None, texts: tuple[str, ...], info: ModelInfo, params: Params
) -> InputFile:
    """From ``--text``, or else from the file, or else from standard input."""
    if not texts:
        from syngraph.io.formats.raw_file import STANDARD_INPUT
        from syngraph.io.table_reader import read_file

        source, options = file or STANDARD_INPUT, read_options(params)
        remembered = remembered_options(info)
        if params.get("find_targets"):  # Like an extractor, it is given only the texts.
            remembered = replace(remembered, task="extraction")
        return read_file(
            source, options, labelled=False, remembered=remembered, known_labels=info.labels
        )
    if not (targets := params["targets"]):
        examples = examples_of(texts)
        table = Table("the texts", "plain lines", ("text",), [(e.text,) for e in examples])
        return InputFile(table, examples, ("text",), ())
    rows, names = _with_targets(texts, targets, info), TARGET_COLUMNS[: info.task.targets]
    table = Table(
        "the texts", "plain lines", ("text", *names), [tuple(map(encodable, x)) for x in rows]
    )
    return InputFile(table, examples_of(rows), ("text",), (), names)


def _with_targets(
    texts: tuple[str, ...], targets: tuple[str, ...], info: ModelInfo
) -> list[tuple[str, ...]]:
    """Pair them in order. A single text goes with every target, and a single target with all."""
    size = info.task.targets
    if not size or len(targets) % size:
        info.classification().check_target_count(len(targets))
    groups = [targets[at : at + size] for at in range(0, len(targets), size)]
    if len(texts) == 1 or len(groups) == 1:
        return [(text, *group) for text in texts for group in groups]
    if len(texts) != len(groups):
        raise InputError(
            f"You gave {len(texts)} of --text and {len(targets)} of --target. "
            f"Give {size} of --target for each text, or {size} to use for all texts."
        )
    return [(text, *group) for text, group in zip(texts, groups, strict=True)]
