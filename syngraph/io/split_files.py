"""Which files of a folder belong to which split."""

import logging
import re
from pathlib import Path

from syngraph.data.corpus import SPLITS
from syngraph.data.options import SPLIT_BY_NAME
from syngraph.io.formats.detect import Source
from syngraph.io.formats.parts import holds_labels
from syngraph.io.formats.raw_file import is_junk_file, plain_name
from syngraph.io.formats.text_folder import natural_order
from syngraph.utils.formatting import quote_list

log = logging.getLogger(__name__)

_PART = re.compile(r"-\d+-of-\d+(-[0-9a-f]+)?$")  # As Hugging Face names them.


def split_files(data: Path) -> dict[str, Source]:
    """The file, the files or the folder of each split. A lone one is for training."""
    if not data.is_dir():
        return {"train": data}
    entries = [path for path in data.iterdir() if not is_junk_file(path.relative_to(data))]
    entries.sort(key=natural_order)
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
        paths += beside if len(paths) == len(beside) == 1 and paths[0].is_file() else []
    others = [path.name for path in loose if path not in by_split[loose[path]]]
    if found and others:
        log.info("%s: left out %s. --val and --test take any file.", data, quote_list(others))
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
