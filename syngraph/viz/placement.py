"""Where to put the boxes of a connected graph, so that they fit a width and none overlap."""

from collections.abc import Sequence

import networkx as nx
import numpy as np

from syngraph.viz.drawing import Point

_STEP = np.array([5.5, 3.0])  # The length of an edge, across and down. Words are wide and low.
_GAP = np.array([1.0, 1.0])
_CROWD = 60  # With this many boxes, edges are twice as long.
_ROUNDS = 200


def place_boxes(distances: np.ndarray, sizes: Sequence[Point], width: float) -> list[Point]:
    """The middle of each box, given how many edges lie between each two."""
    halves = np.array(sizes) / 2
    at = _spread(distances)
    room = max(width - 2 * halves[:, 0].max(), 1)
    if np.ptp(at[:, 0]) * _STEP[0] > 1.3 * room:  # On a narrow screen, the long axis runs down.
        at = at[:, ::-1]
    at = (at - at.min(0)) * _STEP * (1 + min(1, len(at) / _CROWD))
    squeeze = min(1, room / max(at[:, 0].max(), 1))
    at *= squeeze, min(1.5, 1 / squeeze)
    at = _separated(at + np.array([(width - at[:, 0].max()) / 2, 0]), halves, width)
    return [(x, y) for x, y in (at - (at - halves).min(0)).tolist()]


def _spread(distances: np.ndarray) -> np.ndarray:
    """Kamada and Kawai's layout, with edges of length 1 and its long axis first."""
    graph = nx.from_numpy_array(distances == 1)
    if len(graph) == 1:
        return np.zeros((1, 2))
    at = np.array(list(nx.kamada_kawai_layout(graph, weight=None).values()))
    at /= np.mean([np.linalg.norm(at[a] - at[b]) for a, b in graph.edges])
    turned: np.ndarray = at @ np.linalg.svd(at, full_matrices=False).Vh.T
    return turned.round(1)  # So that a chain is level.


def _separated(at: np.ndarray, halves: np.ndarray, width: float) -> np.ndarray:
    """Overlapping boxes push each other apart. Any that still overlap then move down."""
    needed = halves[:, None] + halves + _GAP
    for _ in range(_ROUNDS):
        offsets = at[:, None] - at
        overlap = needed - np.abs(offsets)
        is_shorter = overlap / needed == (overlap / needed).min(2, keepdims=True)
        pushes = np.sign(offsets) * overlap * is_shorter * (overlap > 0).all(2, keepdims=True)
        at = at + pushes.sum(1) / 3
        at[:, 0] = np.clip(at[:, 0], halves[:, 0], np.maximum(halves[:, 0], width - halves[:, 0]))
    order = np.argsort(at[:, 1], kind="stable")
    for count, box in enumerate(order):
        above = order[:count]
        least = needed[box, above] - _GAP / 2
        is_over = np.abs(at[above, 0] - at[box, 0]) < least[:, 0]
        at[box, 1] = (at[above, 1] + least[:, 1]).max(where=is_over, initial=at[box, 1])
    return at
