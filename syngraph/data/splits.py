"""Holding out rows: stratified, seeded, and with related rows on one side."""

import logging
import math
import random
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace

from scipy.cluster.hierarchy import DisjointSet

from syngraph.data.checks import text_key
from syngraph.data.corpus import Corpus
from syngraph.data.duplicates import near_copies
from syngraph.data.example import Example
from syngraph.errors import InputError
from syngraph.utils.formatting import plural

log = logging.getLogger(__name__)

_MIN_VAL_ROWS, _MIN_DOCUMENTS_TO_SPLIT = 20, 5
_MAX_SHARE_OF_RARE_LABEL = 1 / 3


def with_validation(
    corpus: Corpus,
    *,
    share: float,
    seed: int,
    basic: bool,
    least: int,
    count: Callable[[Sequence[Example]], int] = len,
) -> Corpus:
    """With a ``share`` of its training rows held out, unless it has validation rows or too few.

    It needs ``least`` instances. ``count`` gives those of some rows, so that a few long documents
    are enough.
    """
    rows, fixed = list(corpus.splits["train"]), "training takes a fixed number of steps"
    if corpus.splits.get("val") or share == 0 or not rows:
        return corpus
    if (instances := count(rows)) < least or len(rows) < _MIN_DOCUMENTS_TO_SPLIT:
        log.warning("%s are too few to validate on, so %s.", plural(len(rows), "row"), fixed)
        return corpus
    wanted = max(round(share * len(rows)), math.ceil(_MIN_VAL_ROWS * len(rows) / instances))
    train, val = hold_out(rows, rows=wanted, seed=seed, basic=basic)
    if val:
        log.info("Held out %s of %s for validation.", f"{len(val):,}", plural(len(rows), "row"))
    else:
        log.warning("No group can be held out for validation, so %s.", fixed)
    return replace(corpus, splits={**corpus.splits, "train": train, "val": val})


def hold_out(
    examples: Sequence[Example], *, rows: int, seed: int, basic: bool = False
) -> tuple[list[Example], list[Example]]:
    """Split into the examples that are kept, and about ``rows`` that are held out.

    Rows of one group stay together, as do copies and near copies of one text. No label is held
    out altogether, so fewer rows, or none, may be. A ``basic`` split keeps only exact copies
    together, and gives rare labels no held-out row.
    """
    labels = [example.all_labels for example in examples]
    clusters = _clusters(examples, basic)
    random.Random(seed).shuffle(clusters)
    clusters.sort(key=lambda cluster: _main_label(cluster, labels))

    # Walking the clusters label by label, and taking one whenever enough rows are due,
    # gives each label its share and carries the remainders over to the next.
    left = Counter(label for row in labels for label in row)
    share = rows / len(examples)
    held: set[int] = set()
    due = 0.0
    for cluster in clusters:
        due += share * len(cluster)
        taken = Counter(label for index in cluster for label in labels[index])
        if due >= len(cluster) / 2 and _leaves_every_label(taken, left):
            held.update(cluster)
            left.subtract(taken)
            due -= len(cluster)
    if not held:  # Every group is far larger than what was asked for: the smallest will do.
        for cluster in sorted(clusters, key=len):
            if _leaves_every_label(Counter(x for index in cluster for x in labels[index]), left):
                held.update(cluster)
                break
    # A rare label's share rounds to no row. It gets one, unless so many would swell the split.
    missing = left.keys() - {label for index in held for label in labels[index]}
    if not basic and len(missing) <= rows / 2:
        for cluster in sorted(clusters, key=len):
            taken = Counter(label for index in cluster for label in labels[index])
            is_small = all(n <= _MAX_SHARE_OF_RARE_LABEL * left[x] for x, n in taken.items())
            if is_small and not missing.isdisjoint(taken):
                held.update(cluster)
                left.subtract(taken)
                missing -= taken.keys()
    return (
        [example for index, example in enumerate(examples) if index not in held],
        [examples[index] for index in sorted(held)],
    )


def assign_folds(
    examples: Sequence[Example],
    folds: int,
    *,
    seed: int,
    basic: bool = False,
    exactly: bool = True,
) -> list[int]:
    """Each row's fold, from 0. Labels are spread evenly, and related rows share a fold.

    Unless ``exactly``, too few rows leave some folds empty.
    """
    labels = [example.all_labels for example in examples]
    clusters = _clusters(examples, basic)
    if exactly and len(clusters) < folds:
        raise InputError(
            f"{folds} folds need as many different texts or groups, and there are "
            f"{len(clusters)}. Lower --folds."
        )
    random.Random(seed).shuffle(clusters)
    numbers, sizes = [0] * len(examples), [0] * folds
    of_label: Counter[tuple[int, str]] = Counter()
    for cluster in sorted(clusters, key=len, reverse=True):  # Small ones even out what is left.
        label = _main_label(cluster, labels)
        *_, fold = min((of_label[fold, label], sizes[fold], fold) for fold in range(folds))
        of_label[fold, label] += len(cluster)
        sizes[fold] += len(cluster)
        for index in cluster:
            numbers[index] = fold
    return numbers


def assign_groups(examples: Sequence[Example], basic: bool = False) -> list[int]:
    """For each row, a number from 0 that it shares with its group, its copies and near copies."""
    numbers = {at: number for number, own in enumerate(_clusters(examples, basic)) for at in own}
    return [numbers[at] for at in range(len(examples))]


def _clusters(examples: Sequence[Example], basic: bool) -> list[list[int]]:
    """The positions of the rows that a shared group or text ties together."""
    related = DisjointSet(range(len(examples)))
    texts = [example.text for example in examples]
    keys = list(map(text_key, texts)) if basic else near_copies(texts)
    first_with_text: dict[Hashable, int] = {}
    first_in_group: dict[str, int] = {}
    for index, example in enumerate(examples):
        related.merge(index, first_with_text.setdefault(keys[index], index))
        if example.group is not None:
            related.merge(index, first_in_group.setdefault(example.group, index))
    return sorted(map(sorted, related.subsets()))


def _main_label(cluster: list[int], labels: list[tuple[str, ...]]) -> str:
    counts = Counter(label for index in cluster for label in labels[index])
    return max(counts, key=counts.__getitem__, default="")


def _leaves_every_label(taken: Counter[str], left: Counter[str]) -> bool:
    return all(left[label] > count for label, count in taken.items())
