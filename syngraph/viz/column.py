"""A tree for a narrow screen: a word a line, with the arcs to their left. No arc is ever cut."""

from collections.abc import Sequence

from syngraph.viz.arcs import Underline
from syngraph.viz.colours import GREY
from syngraph.viz.drawing import NODE_HEIGHT, SMALL, Box, Drawing, Node, Text, levels, text_width

_STEP, _GAP, _BAR = 1.95, 0.4, 0.25
_LEG = 0.55  # How far from the middle of its head an arc leaves, to clear the arrow that arrives.
_INNERMOST, _LEVEL, _ROOM = 0.4, 0.8, 5.5  # Levels move closer where they would need more room.


def column(nodes: Sequence[Node], underlines: Sequence[Underline] = ()) -> Drawing:
    heads = {at: node.head for at, node in enumerate(nodes) if node.head is not None}
    level_of = levels({at: range(*sorted((at, head))) for at, head in heads.items()})
    deepest = max(level_of.values(), default=1)
    level = min(_LEVEL, _ROOM / deepest)
    left = _INNERMOST + 2 * _GAP + level * (deepest - 1) + _GAP
    weights = left + _GAP + max((node.width for node in nodes), default=0)
    bars = weights + max((text_width(node.below, SMALL) for node in nodes), default=0) + _GAP / 2
    relations = bars + _BAR + _GAP
    longest = max((text_width(node.relation_label, SMALL) for node in nodes), default=0)

    drawing = Drawing(relations + longest, _STEP * len(nodes))
    for at, node in enumerate(nodes):
        y = _middle(at)
        node.draw(drawing, left + node.width / 2, y - NODE_HEIGHT / 2)
        for text, x in ((node.below, weights), (node.relation_label, relations)):
            if text:
                drawing.texts.append(Text(text, (x, y), SMALL, GREY, "start"))
        if node.head is not None:
            x = _GAP + level * (deepest - level_of[at])
            start = _middle(node.head) + (_LEG if at > node.head else -_LEG)
            drawing.lines.append(node.edge([(left, start), (x, start), (x, y), (left, y)], True))
    for words, colour in underlines:
        top, bottom = _middle(words[0]) - NODE_HEIGHT / 2, _middle(words[-1]) + NODE_HEIGHT / 2
        drawing.boxes.append(Box((bars, top), _BAR, bottom - top, colour))
    return drawing


def _middle(at: int) -> float:
    return _STEP * (at + 0.5)
