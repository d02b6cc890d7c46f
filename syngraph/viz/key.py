"""The key of a picture: a sample of each colour and line, beside what it means."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from syngraph.viz.colours import GREY, PALE
from syngraph.viz.drawing import SMALL, Box, Drawing, Line, Node, caption, flowed

_SAMPLE, _HEIGHT = 1.6, 1.4 * SMALL


def key(entries: Sequence[Drawing], width: float) -> Drawing:
    return flowed(entries, width, gap=0.6, line_gap=0.25)


def swatch(meaning: str, colour: str, *, height: float = 0.9, outlined: bool = False) -> Drawing:
    box = Box((0, (_HEIGHT - height) / 2), _SAMPLE, height, colour, outlined=outlined)
    return _entry(Drawing(boxes=[box]), meaning)


def stroke(meaning: str, strength: float = 0.0, colour: str = GREY) -> Drawing:
    line = Line([(0, _HEIGHT / 2), (_SAMPLE, _HEIGHT / 2)], strength=strength, colour=colour)
    return _entry(Drawing(lines=[line]), meaning)


def path(meaning: str) -> Drawing:
    entry = stroke(meaning)
    return replace(entry, lines=[replace(line, bold=True) for line in entry.lines])


def of_weights(nodes: Sequence[Node]) -> list[Drawing]:
    """The widest and the thinnest line of each colour, with its weight."""
    drawn = sorted((node for node in nodes if node.strength), key=lambda node: -(node.weight or 0))
    samples: dict[str, Node] = {}
    for _, (first, *others) in groupby(drawn, lambda node: node.edge_colour):
        samples |= {f"arc of weight {node.weight:.2g}": node for node in (first, *others[-1:])}
    return [stroke(name, node.strength, node.edge_colour) for name, node in samples.items()]


def of_targets(nodes: Sequence[Node]) -> list[Drawing]:
    entries = []
    if any(node.in_target for node in nodes):
        entries.append(swatch("target", PALE, outlined=True))
    if any(node.bold for node in nodes):
        entries.append(path("path between the targets"))
    return entries


def _entry(sample: Drawing, meaning: str) -> Drawing:
    sample.place(caption(meaning, size=SMALL, colour=GREY), (_SAMPLE + 0.4, 0))
    return sample
