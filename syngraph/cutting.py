"""What a long text keeps: its head and tail, or its head."""

from collections.abc import Sequence
from typing import TypeVar

from syngraph.config import Keep, Parsing
from syngraph.tree import Tree

Item = TypeVar("Item")

_HEAD_SHARE = 128 / 510  # Guo keeps the first 128 pieces and the last 382.


def within(items: Sequence[Item], limit: int, keep: Keep) -> list[Item]:
    """At most ``limit`` of ``items``, in order."""
    if len(items) <= limit or keep == "head":
        return list(items[:limit])
    head = round(limit * _HEAD_SHARE)
    return [*items[:head], *items[head - limit :]]


def cut_tree(tree: Tree, limit: Parsing) -> Tree:
    """At most ``max_words`` words."""
    if len(tree) <= limit.max_words:
        return tree
    return tree.keeping(within(range(len(tree)), limit.max_words, limit.keep))
