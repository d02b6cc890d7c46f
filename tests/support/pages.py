"""Checks of what a browser has laid out."""

from itertools import combinations

BOXES = "all => all.map(x => x.getBoundingClientRect().toJSON())"


def apart(a, b):
    across = min(a["right"], b["right"]) - max(a["left"], b["left"])
    return across < 1 or min(a["bottom"], b["bottom"]) - max(a["top"], b["top"]) < 1


def assert_legible(texts, width):
    """The ``texts`` of a picture are within the window, apart, and in large enough type."""
    boxes = texts.evaluate_all(BOXES)
    assert all(0 <= box["left"] < box["right"] <= width for box in boxes)
    assert all(apart(*pair) for pair in combinations(boxes, 2))
    pixels = "all => all.map(x => x.getAttribute('font-size') * x.getScreenCTM().a)"
    assert min(texts.evaluate_all(pixels)) >= 11
