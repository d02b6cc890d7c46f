"""The one loader of a corpus: from a file, a folder of splits, prepared data or Python lists."""

import logging
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path

from syngraph.data.arrow_examples import Examples
from syngraph.data.corpus import SPLITS, Corpus
from syngraph.data.example import LabelSets, as_list, examples_of, is_missing
from syngraph.data.labels import NoLabels, common_spellings
from syngraph.data.options import SPLIT_BY_NAME, Hints, ReadOptions, TaskName
from syngraph.errors import InputError, option
from syngraph.io.formats.annotators import find_annotators
from syngraph.io.formats.brat import is_annotation_file
from syngraph.io.formats.detect import Source, read_table
from syngraph.io.formats.parts import holds_labels
from syngraph.io.formats.raw_file import plain_name
from syngraph.io.formats.text_folder import list_folder
from syngraph.io.spellings import respell
from syngraph.io.split_builder import SplitBuilder, new_texts, sort_rows
from syngraph.storage.prepared import PREPARED, open_prepared
from syngraph.utils.formatting import quote_list

log = logging.getLogger(__name__)

_PART = re.compile(r"-\d+-of-\d+(-[0-9a-f]+)?$")  # As Hugging Face names them.


def load_corpus(
    data: Path | Sequence[Path],
    options: ReadOptions,
    extra: Mapping[str, Path],
    label_names: Mapping[str, str] | None = None,
) -> Corpus:
    """Every split of ``data``. The files in ``extra`` add splits to it, or take their place.

    If there are several files, or ``label_names``, some or all files may have no labels.
    """
    paths = [data] if isinstance(data, Path) else list(dict.fromkeys(data))
    names = label_names or {}
    for path in extra.values():
        if PREPARED.found_in(path) or split_files(path) != {"train": path}:
            raise InputError(
                f"{path} is a folder of splits, but --val and --test each take a file."
            )
    if prepared := next(filter(PREPARED.found_in, paths), None):
        if len(paths) > 1:
            raise InputError(
                f"{prepared} is prepared data, so no rows can be added to it. Give the original "
                "files instead. They will not be parsed again, because their trees are cached."
            )
        return _load_prepared(prepared, options, extra, names)

    sources: dict[str, list[Source]] = {} if paths else {"train": []}
    for split, source in _sources(paths, options):
        sources.setdefault(split, []).append(source)
    sources |= {split: [path] for split, path in extra.items()}
    main, *_ = sorted(sources, key=SPLITS.index)
    builder = SplitBuilder(options, known_labels=list(names))
    files = builder.add_main(main, sources[main])
    for split in SPLITS[SPLITS.index(main) + 1 :]:
        is_optional = split == "test" and split not in extra
        within = [file for file in files if split in file.splits]
        try:
            if split in sources:
                for file in within:
                    note = "%s: left out its %s rows, because another file has that split."
                    log.warning(note, file.table.name, split)
                for source in sources[split]:
                    builder.add(split, builder.read(source), is_optional=is_optional)
            elif main == "train":
                for file in within:
                    builder.add(split, file, is_optional=is_optional)
        except NoLabels as error:
            if not is_optional:
                raise
            log.warning("Left out the test split, which has no labels. %s", error)
    return replace(builder.corpus(" with ".join(map(str, paths)) or Corpus.name), label_names=names)


def _sources(paths: Sequence[Path], options: ReadOptions) -> Iterator[tuple[str, Source]]:
    """Each source with its split. Annotators' files are one source: none corrects another."""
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
    if not corpus.reading.exact_labels:  # The labels of its rows are already normalized.
        spellings = common_spellings(names, info.leading.labels)
        names = {spellings[name]: words for name, words in names.items()}
    names = names or corpus.label_names
    builder = SplitBuilder(options, corpus.reading, [*info.leading.labels, *names])
    for split in sorted(extra, key=SPLITS.index):
        builder.add(split, builder.read(extra[split]))
    added = builder.corpus()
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
        role: The split's name in the corpus, and the split to take if none is named.
        remembered, known_labels: Those of a training file that was read earlier.
    """
    if PREPARED.found_in(data):
        corpus, _ = open_prepared(data)
        _refuse_other_options(corpus, options)
        examples = corpus.splits[_choose(data, corpus.splits, split, role)]
        if remembered and not remembered.exact_labels:
            examples = respell(examples, known_labels)
        return replace(corpus, splits={role: examples}, unlabelled=())
    sources, builder = split_files(data), SplitBuilder(options, remembered, known_labels)
    if sources != {"train": data}:
        # A training file's split column may hold the one that is wanted.
        is_within = (split or role) not in sources and "train" in sources
        chosen = "train" if is_within else _choose(data, sources, split, role)
        file = builder.read(sources[chosen])
        chosen = _choose(data, {*sources, *file.splits}, split, role) if is_within else chosen
    elif (file := builder.read(data)).splits:
        chosen = _choose(data, file.splits, split, role) if split else role
    elif split:
        raise InputError(f"{data} is not a folder of splits and has no split column. Omit --split.")
    else:
        chosen = role
    if file.splits and not split:
        rows = f"only its {chosen} rows" if chosen in file.splits else "all its rows"
        log.warning("%s: used %s. To choose a split, pass --split.", file.table.name, rows)
    builder.add(chosen, file)
    corpus = builder.corpus()
    return replace(corpus, splits={role: corpus.splits[chosen]}, tables={role: [file.table]})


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
            raise InputError(
                f"There are {len(examples):,} texts and {len(column):,} {what}. Give one per text."
            )
    rows = Examples.spill(
        replace(example, labels=tuple(names), group=None if is_missing(key) else str(key))
        for example, names, key in zip(examples, labels, keys, strict=True)
    )
    labelled, unlabelled = sort_rows(
        rows, name, {}, keeps_unlabelled=True, may_lack=bool(label_names)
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
        log.warning("%s has no %s split, so its %s rows are used.", data, default, split)
    if (split := split or default) not in splits:
        names = quote_list(name for name in SPLITS if name in splits)
        raise InputError(f"{data} has no {split} split. Choose from {names} with --split.")
    return split


def _refuse_other_options(prepared: Corpus, asked: ReadOptions) -> None:
    """Prepared data has been read already, so such an option would silently do nothing."""
    kind: TaskName = "target-classification" if prepared.num_targets else "text-classification"
    reading = replace(prepared.reading, task="extraction" if prepared.has_spans else kind)
    for name, value in asdict(asked).items():
        is_given = value or (name, value) == ("split_column", "")
        if is_given and value != getattr(reading, name):
            singular = name.replace("flag_", "label_").replace("columns", "column")
            raise InputError(
                f"{prepared.name} is prepared data. Give {option(singular)} to syngraph preprocess."
            )


def split_files(data: Path) -> dict[str, Source]:
    """The file, the files or the folder of each split. A single one is the training split."""
    if not data.is_dir():
        return {"train": data}
    entries = list_folder(data)
    if any(map(is_annotation_file, entries)):  # Each file is a document, whatever its name.
        return {"train": data}
    folders = [path for path in entries if path.is_dir()]
    # A folder of texts is a label, even if named test, unless the folders are all the splits.
    are_splits = folders == [path for path in entries if _stem(path) in SPLIT_BY_NAME]
    nested = [x for x in folders if are_splits or any(map(Path.is_dir, x.glob("[!.]*")))]
    sources = [path for path in entries if path.is_file() or path in nested]
    found = {path: split for path in sources if (split := SPLIT_BY_NAME.get(_stem(path)))}
    loose = {path: split for path in sources if (split := _split_within(_stem(path)))}
    if "train" not in found.values() and "train" in loose.values():
        found = loose
    if "train" not in found.values() and found.keys() < set(folders):
        return {"train": data}

    by_split = {split: [path for path in found if found[path] == split] for split in SPLITS}
    for split, paths in by_split.items():  # As train_labels.txt goes with train.txt.
        beside = [x for x in loose if loose[x] == split and x not in found and holds_labels(x)]
        if len(paths) == len(beside) == 1 and paths[0].is_file():
            paths += beside
    others = [path.name for path in loose if path not in by_split[loose[path]]]
    if found and others:
        log.info("%s: left out %s. To use one, pass --val or --test.", data, quote_list(others))
    chosen: dict[str, Source] = {
        split: x[0] if len(x) == 1 else tuple(x) for split, x in by_split.items() if x
    }
    return chosen or {"train": data}


def _stem(path: Path) -> str:
    return _PART.sub("", plain_name(path.name).stem)


def _split_within(stem: str) -> str | None:
    """As in ``reviews_train`` and ``train2``."""
    splits = {SPLIT_BY_NAME[word] for word in re.split(r"[\W\d_]", stem) if word in SPLIT_BY_NAME}
    return splits.pop() if len(splits) == 1 else None
