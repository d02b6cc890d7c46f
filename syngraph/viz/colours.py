"""The colours of every picture. ``INK`` is legible on them all."""

import colorsys
from collections.abc import Iterable
from functools import cache
from itertools import chain, count

INK, GREY, RULE, PALE = "#1c2430", "#66717f", "#dde2e9", "#eef1f5"
NO_LABEL = "#9aa5b3"  # For what stands for no label: a hue would seem to name one.
PATH, MISTAKE, WHITE = "#ffe680", "#c22f2f", "#ffffff"

# The first few stay apart for colour-blind readers.
_ORANGE, _BLUE = "#f28c38", "#4f9fe6"
_HUES = (_ORANGE, _BLUE, "#52c7a5", "#e58fc2", "#a98be8", "#b3c94a", "#ec6f6a", "#6fd6e8")
POSITIVE, NEGATIVE = _BLUE, _ORANGE
"""For the sign of a number, in a picture that has no labels."""


def label_colours(labels: Iterable[object], others: Iterable[str] = ()) -> dict[str, str]:
    """By name, given all of a model's labels: so each has the same colour in every picture.

    ``others`` may include labels that the model lacks. They get the colours that are left.
    """
    names = dict.fromkeys([*sorted(map(str, labels)), *sorted(others)])
    return dict(zip(names, chain(_HUES, map(_hue, count())), strict=False))


def tint(colour: str, strength: float) -> str:
    """From white at 0 to ``colour`` at 1."""
    full = bytes.fromhex(colour[1:])
    return _hex(255 + (channel - 255) * min(1.0, strength) for channel in full)


@cache
def _hue(number: int) -> str:
    """A golden angle from the one before, and so far from its neighbours in the alphabet."""
    rgb = colorsys.hls_to_rgb(0.13 + 0.382 * number, (0.66, 0.78, 0.72)[number % 3], 0.5)
    return _hex(255 * channel for channel in rgb)


def _hex(channels: Iterable[float]) -> str:
    return "#" + bytes(map(round, channels)).hex()
