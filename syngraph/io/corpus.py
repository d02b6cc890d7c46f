"""The one loader of a corpus: from a file, a folder of splits, prepared data or Python lists."""

import logging
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path

from syngraph.data.arrow_examples import Examples
from syngraph.data.corpus import SPLITS, Corpus
from syngraph.data.example import LabelSets, as_list, count_targets, examples_of, is_missing
from syngraph.data.labels import NoLabels, common_spellings
from syngraph.data.options import Hints, ReadOptions
from syngraph.errors import InputError, option
from syngraph.io.formats.annotators import find_annotators
from syngraph.io.formats.detect import Source, read_table
from syngraph.io.split_builder import Loader, respell
from syngraph.io.split_files import split_files
from syngraph.io.usable_rows import new_texts, sort_rows
from syngraph.storage.prepared import PREPARED, open_prepared
from syngraph.utils.formatting import quote_list

log = logging.getLogger(__name__)


def load_corpus(
    data: Path | Sequence[Path],
    options: ReadOptions,
    extra: Mapping[str, Path],
    label_names: Mapping[str, str] | None = None,
) -> Corpus:
    """Every split of ``data``. The files in ``extra`` add splits to it, or take their place.

    Of several files, or beside ``label_names``, some or all may have no labels.
    """
    paths, names = (
        [data] if isinstance(data, Path) else list(dict.fromkeys(data)),
        label_names or {},
    )
    for path in extra.values():
        if PREPARED.found_in(path) or split_files(path) != {"train": path}:
            raise InputError(
                f"{path} is a folder of splits, and --val and --test each take a file."
            )
    if prepared := next(filter(PREPARED.found_in, paths), None):
        if len(paths) > 1:
            raise InputError(
                f"{prepared} is prepared data, which takes no more rows. Give the files that it "
                "was made from: their trees are cached."
            )
        return _load_prepared(prepared, options, extra, names)

    sources: dict[str, list[Source]] = {} if paths else {"train": []}
    for split, source in _sources(paths, options):
        sources.setdefault(split, []).append(source)
    sources |= {split: [path] for split, path in extra.items()}
    main, *_ = sorted(sources, key=SPLITS.index)
    loader = Loader(options, known_labels=list(names))
    files = loader.add_main(main, sources[main])
    for split in SPLITS[SPLITS.index(main) + 1 :]:
        is_optional = split == "test" and split not in extra
        within = [file for file in files if split in file.splits]
        try:
            if split in sources:
                for file in within:
                    note = "%s: left out its %s rows, for those of a file."
                    log.warning(note, file.table.name, split)
                for source in sources[split]:
                    loader.add(split, loader.read(source), is_optional=is_optional)
            elif main == "train":
                for file in within:
                    loader.add(split, file, is_optional=is_optional)
        except NoLabels as error:
            if not is_optional:
                raise
            log.warning("Left out the test split, which has no labels. %s", error)
    return replace(loader.corpus(" with ".join(map(str, paths)) or Corpus.name), label_names=names)


def _sources(paths: Sequence[Path], options: ReadOptions) -> Iterator[tuple[str, Source]]:
    """Each with its split. Annotators' files are one source, since none corrects another."""
    teams = find_annotators(paths, Hints(options, labelled=True), read_table)
    team_of = {path: team for team in teams for path in team}
    for path in paths:
        if path not in team_of:
            yield from split_files(path).items()
        elif path == team_of[path][-1]:
            yield "train", team_of[path]


def _load_prepared(
    folder: Path, options: ReadOptions, extra: Mapping[str, Path], names: Mapping[str, str]
) -> Corpus:
    corpus, info = open_prepared(folder)
    if not extra:
        _refuse_other_options(corpus, options)
    if not corpus.reading.exact_labels:  # Its rows are spelled already.
        spellings = common_spellings(names, info.leading.labels)
        names = {spellings[name]: words for name, words in names.items()}
    names = names or corpus.label_names
    loader = Loader(options, corpus.reading, [*info.leading.labels, *names])
    for split in sorted(extra, key=SPLITS.index):
        loader.add(split, loader.read(extra[split]))
    added = loader.corpus()
    splits = {**corpus.splits, **added.splits}
    return replace(corpus, splits=splits, tables=added.tables, label_names=names)


def load_split(
    data: Path,
    split: str | None,
    options: ReadOptions,
    *,
    role: str,
    remembered: ReadOptions | None = None,
    known_labels: Sequence[str] = (),
) -> Corpus:
    """One file, or one ``split`` of a folder or a file, as the only split of a corpus.

    Args:
        role: The name that it gets there, and the split to take if none is named.
        remembered, known_labels: Those of a training file that was read earlier.
    """
    if PREPARED.found_in(data):
        corpus, _ = open_prepared(data)
        _refuse_other_options(corpus, options)
        examples = corpus.splits[_choose(data, corpus.splits, split, role)]
        if remembered and not remembered.exact_labels:
            examples = respell(examples, known_labels)
        return replace(corpus, splits={role: examples}, unlabelled=())
    sources, loader = split_files(data), Loader(options, remembered, known_labels)
    if sources != {"train": data}:
        # A training file's split column may hold the one that is wanted.
        is_within = (split or role) not in sources and "train" in sources
        chosen = "train" if is_within else _choose(data, sources, split, role)
        file = loader.read(sources[chosen])
        chosen = _choose(data, {*sources, *file.splits}, split, role) if is_within else chosen
    elif (file := loader.read(data)).splits:
        chosen = _choose(data, file.splits, split, role) if split else role
    elif split:
        raise InputError(f"--split chooses within a folder of splits, and {data} is none.")
    else:
        chosen = role
    if file.splits and not split:
        rows = f"only its {chosen} rows" if chosen in file.splits else "all its rows"
        log.warning("%s: took %s. --split names another split.", file.table.name, rows)
    loader.add(chosen, file)
    corpus = loader.corpus()
    return replace(corpus, splits={role: corpus.splits[chosen]}, tables={role: file.table})


def load_lists(
    texts: Iterable[object],
    labels: LabelSets | None,
    groups: Iterable[object] | None,
    label_names: Mapping[str, str] | None = None,
) -> Corpus:
    examples, name = examples_of(texts), "The training data"
    labels = [()] * len(examples) if labels is None else labels
    keys = [None] * len(examples) if groups is None else as_list(groups, "groups")
    for what, column in (("labels", labels), ("groups", keys)):
        if len(column) != len(examples):
            raise InputError(f"There are {len(examples):,} texts and {len(column):,} {what}.")
    rows = Examples.spill(
        replace(example, labels=tuple(names), group=None if is_missing(key) else str(key))
        for example, names, key in zip(examples, labels, keys, strict=True)
    )
    labelled, unlabelled = sort_rows(
        rows, name, {}, keeps_unlabelled=not count_targets(examples), may_lack=bool(label_names)
    )
    return Corpus(
        {"train": labelled},
        ReadOptions(exact_labels=True),
        unlabelled=new_texts(unlabelled, labelled),
        label_names=label_names or {},
    )


def _choose(data: Path, splits: Collection[str], split: str | None, default: str) -> str:
    if split is None and len(splits) == 1 and default not in splits:
        [split] = splits
        log.warning("%s has no %s split, so this is about its %s rows.", data, default, split)
    if (split := split or default) not in splits:
        names = quote_list(name for name in SPLITS if name in splits)
        raise InputError(f"{data} has no {split} split. Choose from {names} with --split.")
    return split


def _refuse_other_options(prepared: Corpus, asked: ReadOptions) -> None:
    """Prepared data has been read already, so such an option would silently do nothing."""
    for name, value in asdict(asked).items():
        is_given = value or (name, value) == ("split_column", "")
        if is_given and value != getattr(prepared.reading, name):
            flag = option(
                "label_column" if name == "flag_columns" else name.replace("columns", "column")
            )
            raise InputError(
                f"{prepared.name} is prepared data. Give {flag} to syngraph preprocess."
            )
