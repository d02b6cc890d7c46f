"""Making a table from rows of cells, without titles and repeated headers."""

import logging
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, dropwhile, islice, pairwise, repeat

from syngraph.data.table import SAMPLE_ROWS, Row, Table, cell_text
from syngraph.errors import InputError
from syngraph.io.formats.headers import (
    LONGEST_HEADER,
    TITLE_ROWS,
    count_known,
    count_subheadings,
    find_header,
    known_names,
    name_key,
    names_text_and_label,
)
from syngraph.io.formats.rows import Rows
from syngraph.utils.formatting import plural, quote_list

log = logging.getLogger(__name__)

_UNDERLINE = re.compile(r"\s*(:?--[-+]*:?\s*)?")


def grid_table(name: str, kind: str, grid: Sequence[Row], expected: Collection[str]) -> Table:
    """From rows of one width, such as a sheet's, which may have titles, gaps and no header."""
    rows = _without_empty_columns([row for row in grid if any(row)])
    if rows and len(rows[0]) == 1:
        return single_column_table(name, kind, (tuple(filter(None, x)) for x in grid), expected)
    sample = _sample(rows)
    header = find_header(sample, max(map(len, sample), default=0), known_names(expected))
    if header is None:
        return table_without_header(name, kind, rows)
    rows = _without_empty_columns(rows[header:])  # A title may reach further than the table.
    return table_with_header(name, kind, rows, expected, titles=header)


def single_column_table(
    name: str, kind: str, rows: Iterable[Row], expected: Collection[str]
) -> Table:
    rows = with_gaps(rows)
    top = list(islice(rows, SAMPLE_ROWS))
    filled = [at for at, row in enumerate(top) if any(row)]
    sample, names = _sample([top[at] for at in filled]), known_names(expected)
    for delimiter in ",;":
        if sample and count_known(sample[0][0][:LONGEST_HEADER].split(delimiter), names) >= 2:
            raise InputError(
                f"{name} has each whole row in one cell, because a spreadsheet did not split the "
                f"rows. Split them at {delimiter!r} (Text to Columns), and save the file again."
            )
    titles = int(len(sample) > 2 and name_key(sample[1][0]) in map(name_key, ("text", *expected)))
    has_header = find_header(sample, 1, names) == 0
    if not titles and not has_header:  # An empty line or a "#" sets titles apart from a known name.
        below = enumerate(pairwise(filled[:TITLE_ROWS]), start=1)
        apart = (n for n, (last, at) in below if at > last + 1 or sample[n - 1][0][:2] == "# ")
        titles = next((n for n in apart if name_key(sample[n][0]) in names), 0)
    if titles or has_header:
        return table_with_header(
            name, kind, chain(top[filled[titles] :], rows), expected, titles=titles
        )
    if sample:
        note = "%s: read %s as a text. If it is a header, pass it as --text-column."
        log.warning(note, name, quote_list(sample[0]))
    return Table(name, kind, ("text",), Rows.spill(chain(top, rows)))


def with_gaps(column: Iterable[Row]) -> Iterator[Row]:
    """An empty line between rows is a blank row, so that results can be pasted beside the column.

    But if an empty line follows every row, these lines are dropped.
    """
    rows = dropwhile(lambda row: not row or cell_text(row[0]).isspace(), column)
    top = list(islice(rows, SAMPLE_ROWS))
    has_neighbours, gap = any(map(all, pairwise(top))), 0
    for row in chain(top, rows):
        if row:
            yield from repeat(("",), gap * has_neighbours)
            yield row
        gap = 0 if row else gap + 1


def table_without_header(name: str, kind: str, body: Iterable[Row]) -> Table:
    if rows := Rows.spill(body):
        log.warning(
            "%s: found no header, so %s is a row of data. If it is the header, pass one of its "
            "names as --text-column.",
            name,
            quote_list(map(cell_text, rows[0]), 3),
        )
    width = len(rows[0]) if rows else 1
    return Table(name, kind, tuple(map(str, range(1, width + 1))), rows)


def table_with_header(
    name: str, kind: str, rows: Iterable[Row], expected: Collection[str], *, titles: int
) -> Table:
    """``rows`` start with the header. ``titles`` is how many were skipped above it."""
    body = iter(rows)
    top = list(islice(body, 3))
    header, subheadings = top[0], count_subheadings(_sample(top))
    body = chain(top[1 + subheadings :], body)
    columns = tuple(cell_text(cell).strip() for cell in header)
    if titles:
        log.info("%s: skipped %s above the header.", name, plural(titles, "row"))
    if subheadings:
        log.info("%s: skipped %s of a survey's header.", name, plural(subheadings, "more row"))
    elif not count_known(columns, known_names(expected)):
        log.warning(
            "%s: took %s for the header. If that is a row of data, add a header above it.",
            name,
            quote_list(columns),
        )
    if len(header) > 1:
        body = _without_repeats(name, _without_underline(body), columns)
    return Table(name, kind, columns, Rows.spill(body))


def _without_repeats(name: str, body: Iterable[Row], columns: Sequence[str]) -> Iterator[Row]:
    """Files that were joined each bring their header, which may differ from the first."""
    keys, names = list(map(name_key, columns)), known_names(())
    headings, number = names.union(keys), 0
    for row in body:
        if all(name_key(cell_text(cell)) in headings for cell in row):
            [cells] = _sample([row])
            if (found := list(map(name_key, cells))) == keys:
                continue
            place = f"{name}, row {number + 1}: {quote_list(cells)}"
            if sorted(found) == sorted(keys) and all(found):
                raise InputError(
                    f"{place} is a second header, with the columns in another order. Reorder the "
                    "rows under it, or save the parts in a folder as train-1.csv and train-2.csv."
                )
            if names_text_and_label(cells, names):
                log.warning("%s looks like a second header, and was read as a row.", place)
        number += 1
        yield row


def _without_underline(body: Iterator[Row]) -> Iterator[Row]:
    """Markdown and database shells draw a line under the header, and pad the cells."""
    top = list(islice(body, 1))
    drawn = [cell_text(cell) for row in top for cell in row if cell_text(cell).strip()]
    if len(drawn) > 1 and all(map(_UNDERLINE.fullmatch, drawn)):
        return (tuple(cell_text(cell).strip() for cell in row) for row in body)
    return chain(top, body)


def _sample(rows: Sequence[Row]) -> list[list[str]]:
    return [[cell_text(cell).strip() for cell in row] for row in rows[:SAMPLE_ROWS]]


def _without_empty_columns(rows: list[Row]) -> list[Row]:
    used = [at for at, column in enumerate(zip(*rows, strict=True)) if any(column)]
    return [tuple(row[at] for at in used) for row in rows]
