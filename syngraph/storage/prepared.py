"""Prepared data: the texts, trees and labels of a corpus, as Arrow files in a folder."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import Self

import pyarrow as pa
from pydantic import BaseModel, model_validator

from syngraph.config import ParsingConfig
from syngraph.data.arrow_examples import Examples
from syngraph.data.corpus import SPLITS, Corpus
from syngraph.data.example import Example, parse_examples
from syngraph.data.featurizer import edge_relations
from syngraph.data.options import ReadOptions
from syngraph.errors import InputError
from syngraph.parsing.parser import ParserInfo
from syngraph.parsing.segments import note_truncated
from syngraph.storage import migrations
from syngraph.utils.arrow import map_table
from syngraph.utils.files import atomic_folder, require_disk_space
from syngraph.utils.folder_format import FolderFormat, json_digest, reading
from syngraph.utils.parallel import Workers

log = logging.getLogger(__name__)

SHARD_ROWS = 4_096
_UNLABELLED = "unlabelled.arrow"
_MIN_BYTES_PER_WORD = 32


class PreparedSplit(BaseModel):
    """What one split holds. Each has its own names, so that test rows shape nothing else."""

    shards: dict[str, int]
    cut_texts: int
    labels: list[str]
    relations: list[str]
    multi_label: bool

    @property
    def rows(self) -> int:
        return sum(self.shards.values())


class PreparedInfo(BaseModel):
    """The manifest. ``key`` is a hash of the input's content, the parser and the options."""

    key: str
    reading: ReadOptions
    parsing: ParserInfo
    splits: dict[str, PreparedSplit]
    targets: int
    unlabelled: int = 0
    label_names: dict[str, str] = {}

    _upgrade = model_validator(mode="before")(migrations.upgrade_prepared)

    @property
    def leading(self) -> PreparedSplit:
        """The training split, or the first there is."""
        return next(self.splits[name] for name in SPLITS if name in self.splits)


PREPARED = FolderFormat(
    noun="prepared data",
    manifest="prepared.json",
    content=PreparedInfo,
    version=3,
    files=(*(f"{split}-[0-9][0-9][0-9][0-9][0-9].arrow" for split in SPLITS), _UNLABELLED),
)


def write_prepared(
    corpus: Corpus, out: Path, settings: ParsingConfig, *, workers: Workers, overwrite: bool
) -> PreparedInfo:
    """Parse into ``out``, a shard at a time, unless it is up to date."""
    parser = corpus.choose_parser(settings)
    parsing = ParserInfo.of(parser, settings)
    content = [_digests(corpus), migrations.hashed_read_options(corpus.reading)]
    key = json_digest([*content, parsing.model_dump()])
    with suppress(InputError):
        existing = PREPARED.read_manifest(out)
        earlier = json_digest([*content, migrations.earlier_parsing(parsing)])
        if existing.key == key or (existing.key == earlier and existing.parsing == parsing):
            log.info("%s is up to date.", out)
            return existing

    with atomic_folder(out, PREPARED, overwrite=overwrite) as folder:
        texts = (example.text for rows in corpus.splits.values() for example in rows)
        words = sum(min(text.count(" "), settings.max_words) for text in texts)
        require_disk_space(folder, words * _MIN_BYTES_PER_WORD, "the trees")
        splits = {}
        for name, examples in corpus.splits.items():
            parsed = parse_examples(examples, parser, settings, workers=workers, cache="write")
            splits[name] = _write_split(folder, name, parsed)
        if corpus.unlabelled:
            with (folder / _UNLABELLED).open("wb") as file:
                Examples.write(corpus.unlabelled, file)
        info = PreparedInfo(
            key=key,
            reading=corpus.reading,
            parsing=parsing,
            splits=splits,
            targets=corpus.num_targets,
            unlabelled=len(corpus.unlabelled),
            label_names=dict(corpus.label_names),
        )
        PREPARED.write_manifest(folder, info)
    note_truncated(sum(split.cut_texts for split in splits.values()), settings)
    return info


def _digests(corpus: Corpus) -> dict[str, str]:
    content = {
        name: json_digest(
            [e.row, e.text, e.labels, e.group, e.tree and e.tree.rows(), *e.annotations]
            for e in examples
        )
        for name, examples in corpus.splits.items()
    }
    if corpus.unlabelled or corpus.label_names:
        texts = ([e.row, e.text, e.group] for e in corpus.unlabelled)
        content["unlabelled"] = json_digest(chain([corpus.label_names], texts))
    return content


def open_prepared(folder: Path) -> tuple[Corpus, PreparedInfo]:
    info = PREPARED.read_manifest(folder)
    splits = {
        name: Shards([folder.absolute() / file for file in split.shards])
        for name, split in info.splits.items()
    }
    corpus = Corpus(
        splits,
        info.reading,
        info.parsing,
        name=str(folder),
        unlabelled=Shards([folder.absolute() / _UNLABELLED]) if info.unlabelled else (),
        label_names=info.label_names,
    )
    return corpus, info


def _write_split(folder: Path, name: str, examples: Iterator[Example]) -> PreparedSplit:
    shards: dict[str, int] = {}
    cut_texts, multi_label = 0, False
    label_sets: set[tuple[str, ...]] = set()
    relations: set[str] = set()
    while shard := list(islice(examples, SHARD_ROWS)):
        path = folder / f"{name}-{len(shards):05}.arrow"
        with path.open("wb") as file:
            Examples.write(shard, file)
        shards[path.name] = len(shard)
        cut_texts += sum(example.parsed.cut for example in shard)
        multi_label |= any(len(example.labels) > 1 for example in shard)
        label_sets.update(example.all_labels for example in shard)
        relations.update(*(edge_relations(example.parsed) for example in shard))
    return PreparedSplit(
        shards=shards,
        cut_texts=cut_texts,
        labels=sorted({label for labels in label_sets for label in labels}),
        relations=sorted(relations),
        multi_label=multi_label,
    )


class Shards(Examples):
    """The examples of several files, as one table."""

    def __init__(self, paths: Sequence[Path]) -> None:
        tables = []
        for path in paths:
            with reading(path), path.open("rb") as file:
                tables.append(map_table(file))
        super().__init__(pa.concat_tables(tables or [self.schema.empty_table()]))
        self._paths = paths

    def __reduce__(self) -> tuple[type[Self], tuple[Sequence[Path]]]:
        """A loader's worker maps the files again, and is not sent a copy of them."""
        return type(self), (self._paths,)
