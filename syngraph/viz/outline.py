"""A tree in box-drawing characters, with a line for each word in the order of the text."""

import networkx as nx

from syngraph.tree import Tree

_UP, _DOWN, _LEFT, _RIGHT = 1, 2, 4, 8
_CHARACTERS = " ╵╷│╴┘┐┤╶└┌├─┴┬┼"  # By the sum of the directions that each reaches in.


def branches(tree: Tree) -> list[str]:
    """For each word, the lines to its left. A word's dependents hang from its own column."""
    graph = tree.to_networkx()
    generations = list(nx.topological_generations(graph))
    columns = {at: 2 * depth + 1 for depth, words in enumerate(generations) for at in words}
    grid = [[0] * (2 * len(generations)) for _ in tree.words]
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
