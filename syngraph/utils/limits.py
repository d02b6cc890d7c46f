"""Limits far above real use, which refuse an input before it can exhaust the memory."""

from collections.abc import Collection

from syngraph.errors import InputError, by_interface
from syngraph.utils.formatting import megabytes, quote_list

TEXT_CHARACTERS = 10_000_000
LINE_CHARACTERS = 11_000_000  # Except for JSON, which often has no line breaks.
TARGET_CHARACTERS = 1_000  # Truncation keeps a target whole.
COLUMNS = 100_000
LABELS = 10_000
JSON_DEPTH = 100

# Text shrinks to about a third, and the most repetitive table to a thirtieth.
EXPANSION, ALWAYS_ALLOWED_BYTES = 100, 256 << 20
CELL_BYTES = 16  # What a cell costs in memory, however empty.
# A sheet is opened as a whole rectangle, from its first cell to its last.
SPARSENESS, ALWAYS_ALLOWED_CELLS = 100, 8_000_000


def check_label_count(labels: Collection[str], place: str) -> None:
    if len(labels) > LABELS:
        raise InputError(
            f"{place} has {len(labels):,} labels ({quote_list(labels, 3)}), and the limit is "
            f"{LABELS:,}. {wrong_column()}"
        )


def most_cells(stored: int) -> int:
    return max(ALWAYS_ALLOWED_BYTES, EXPANSION * stored) // CELL_BYTES


def check_expansion(name: str, stored: int, *, size: int = 0, cells: int = 0) -> None:
    """Refuse a file of ``stored`` bytes that expands to too many bytes or cells."""
    most = max(ALWAYS_ALLOWED_BYTES, EXPANSION * stored)
    if size > most:
        raise InputError(
            f"{name} expands to over {megabytes(most)}, the limit for a file of its size. "
            "If you trust it, unpack it or save it as plain CSV."
        )
    if cells > most_cells(stored):
        raise InputError(
            f"{name} spreads over {cells:,} cells, and the limit for a file of its size is "
            f"{most_cells(stored):,}. Look for stray cells or keys, far from the others."
        )


def wrong_column() -> str:
    return by_interface(
        command="Is this the wrong column? Name the right one with --label-column.",
        python="Is y the wrong column?",
    )
