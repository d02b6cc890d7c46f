"""A tree in box-drawing characters, for a terminal."""

import numpy as np

from syngraph.tree import Tree
from syngraph.tree_paths import Paths

_UP, _DOWN, _LEFT, _RIGHT = 1, 2, 4, 8
_CHARACTERS = " ╵╷│╴┘┐┤╶└┌├─┴┬┼"  # By the sum of the directions that each reaches in.


def branches(tree: Tree) -> list[str]:
    """For each word, the lines to its left. A word's dependents hang from its column."""
    depths = Paths.of(tree.heads).distances(np.array([head is None for head in tree.heads]))
    columns = (2 * depths + 1).tolist()
    grid = [[0] * (max(columns) + 1) for _ in tree.words]
    for at, head in enumerate(tree.heads):
        start = 0 if head is None else columns[head]
        grid[at][start] |= _RIGHT
        for column in range(start + 1, len(grid[at])):
            grid[at][column] |= _LEFT | _RIGHT
        if head is not None:
            for row in range(min(at, head), max(at, head)):
                grid[row][start] |= _DOWN
                grid[row + 1][start] |= _UP
    return ["".join(_CHARACTERS[cell] for cell in row) for row in grid]
