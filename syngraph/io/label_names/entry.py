"""What each form of a file of label names is read into."""

from typing import NamedTuple


class Entry(NamedTuple):
    """A name and its description. ``place`` is its line or row, as messages call it."""

    place: str
    name: str
    description: str = ""
