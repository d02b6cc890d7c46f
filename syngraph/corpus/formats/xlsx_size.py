"""How large an xlsx file will be once it is read, which the reader does not ask beforehand.

It allocates every cell between the corners of a sheet, and a copy of a string for each use.
"""

import re
from functools import reduce

from syngraph.corpus.raw_file import RawFile
from syngraph.errors import InputError
from syngraph.limits import check_expansion

# Only a cell with content counts. Formats alone often reach to the end of a sheet.
_FILLED_CELL = re.compile(
    rb"""<(?:\w{1,9}:)?c\s[^<>]*?(?<=\s)r=["']([A-Za-z]{1,7})(\d{1,10})[^<>]*+(?<!/)>"""
)
_SHARED_USE = re.compile(rb"""\st=["']s["'][^<>]*+>\s*+<(?:\w{1,9}:)?v>(\d{1,10})""")
_SHARED_END = re.compile(rb"</(?:\w{1,9}:)?si>|<(?:\w{1,9}:)?si/>")


def check_xlsx_size(file: RawFile) -> None:
    with file.archive() as archive:
        names = {name.lower().replace("\\", "/"): name for name in archive.namelist()}
        if "xl/workbook.xml" not in names:
            raise InputError(
                f"{file.name} is another kind of document than xlsx. Save the table as xlsx or CSV."
            )
        strings = names.get("xl/sharedstrings.xml")
        lengths = list(map(len, _SHARED_END.split(archive.read(strings)))) if strings else []
        size = cells = 0
        for name in set(names.values()) - {strings}:
            part = archive.read(name)
            uses = (int(found[1]) for found in _SHARED_USE.finditer(part))
            size += sum(lengths[index] for index in uses if index < len(lengths))
            cells += _area(part)
    check_expansion(file.name, file.stored, size=size, cells=cells)


def _area(sheet: bytes) -> int:
    columns, rows = set(), 0
    for found in _FILLED_CELL.finditer(sheet):
        columns.add(found[1])
        rows = max(rows, int(found[2]))
    return rows * max(map(_column_number, columns), default=0)


def _column_number(letters: bytes) -> int:
    return reduce(lambda number, letter: 26 * number + letter - 64, letters.upper(), 0)
