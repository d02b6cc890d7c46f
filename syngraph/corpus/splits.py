"""Setting rows aside: stratified, seeded, and with related rows on one side."""

import random
from collections import Counter
from collections.abc import Sequence
from typing import TypeVar

from scipy.cluster.hierarchy import DisjointSet

from syngraph.corpus.checks import text_key
from syngraph.corpus.example import AnyExample

Row = TypeVar("Row", bound=AnyExample)


def hold_out(examples: Sequence[Row], *, rows: int, seed: int) -> tuple[list[Row], list[Row]]:
    """Split into the examples that are kept, and about ``rows`` that are held out.

    Rows of one group stay together, as do copies of one text. No label is held out
    altogether, so fewer rows, or none, may be.
    """
    labels = [example.labels for example in examples]
    clusters = _clusters(examples)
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
    return (
        [example for index, example in enumerate(examples) if index not in held],
        [examples[index] for index in sorted(held)],
    )


def _clusters(examples: Sequence[AnyExample]) -> list[list[int]]:
    """The positions of the rows that a shared group or text ties together."""
    related = DisjointSet(range(len(examples)))
    first_with_text: dict[str, int] = {}
    first_in_group: dict[str, int] = {}
    for index, example in enumerate(examples):
        related.merge(index, first_with_text.setdefault(text_key(example.text), index))
        if example.group is not None:
            related.merge(index, first_in_group.setdefault(example.group, index))
    return sorted(map(sorted, related.subsets()))


def _main_label(cluster: list[int], labels: list[tuple[str, ...]]) -> str:
    return Counter(label for index in cluster for label in labels[index]).most_common(1)[0][0]


def _leaves_every_label(taken: Counter[str], left: Counter[str]) -> bool:
    return all(left[label] > count for label, count in taken.items())
