"""Rows, examples and copied bytes live in temporary files, and come back as they went in."""

import datetime
import errno
import gzip
import io
import sys
import tempfile
import tracemalloc
from decimal import Decimal
from functools import partial
from pathlib import Path

import openpyxl
import pyarrow as pa
import pytest

from syngraph.data.options import ReadOptions
from syngraph.data.table import cell_text
from syngraph.io.formats.raw_file import STANDARD_INPUT
from syngraph.io.formats.rows import Rows
from syngraph.io.table_reader import read_file
from syngraph.io.write import write_xlsx
from tests.support.tables import delimited, frame, workbook, zipped

TABLE = [("text", "label"), ("a warm film", "good"), ("a dull one", "bad")]
CSV = delimited(TABLE).encode()


@pytest.mark.parametrize(
    "index",
    [
        0,
        -1,
        256,
        slice(250, 600),
        slice(-3, None),
        slice(5, 2),
        slice(2_000, None),
        slice(900, 60, -70),
    ],
)
def test_spilled_rows_index_as_a_list_does(index):
    items = [(str(at), ("a", "é") * (at % 3)) for at in range(1_000)]
    rows = Rows.spill(iter(items))
    assert rows[index] == items[index]
    assert list(zip(rows, rows, strict=True)) == list(zip(items, items, strict=True))


def test_typed_cells_return_to_a_sheet_as_they_came(tmp_path):
    values = [7, 0.1, True, "007", datetime.datetime(2024, 3, 1, 9, 30), datetime.time(9, 30)]
    values += [datetime.datetime(2024, 3, 1), datetime.timedelta(hours=30)]
    (tmp_path / "in.xlsx").write_bytes(workbook(A=[["text", *"abcdefgh"], ["a b", *values]]))
    table = read_file(tmp_path / "in.xlsx", ReadOptions(), labelled=False).table
    write_xlsx(tmp_path / "out.xlsx", [list(table.columns), list(table.rows[0])])
    _, (_, *found) = openpyxl.load_workbook(tmp_path / "out.xlsx").active.values
    assert [(type(x), x) for x in found] == [(type(x), x) for x in values]


def test_nested_and_rare_types_in_parquet(tmp_path):
    header = ("text", "price", "user", "spans")
    row = ("a b", Decimal("1.10"), {"name": "Zoë", "home": {"floor": 3}}, [{"at": 1}])
    frame([header, row, ("c d", None, None, [])]).to_parquet(tmp_path / "a")
    table = read_file(tmp_path / "a", ReadOptions(), labelled=False).table
    first, second = (dict(zip(table.columns, map(cell_text, x), strict=True)) for x in table.rows)
    expected = {"price": "1.10", "user.name": "Zoë", "user.home.floor": "3", "spans": '{"at": 1}'}
    assert first == {"text": "a b"} | expected
    assert second == {"text": "c d"} | dict.fromkeys(expected, "")


@pytest.mark.parametrize(
    ("content", "texts"),
    [
        (b"", []),
        *(
            (content, ["a warm film", "a dull one"])
            for content in (
                CSV,
                zipped({"a.csv": CSV}),
                workbook(A=TABLE),
                frame(TABLE).to_parquet(),
            )
        ),
    ],
    ids=["empty", "CSV", "zip", "xlsx", "Parquet"],
)
def test_a_pipe_may_hold_any_format(monkeypatch, content, texts):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    source = read_file(STANDARD_INPUT, ReadOptions(), labelled=False)
    assert [example.text for example in source.examples] == texts


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="no device that is always full")
@pytest.mark.parametrize(
    "content",
    [CSV, gzip.compress(CSV), zipped({"a.csv": CSV}), workbook(A=TABLE), frame(TABLE).to_parquet()],
    ids=["CSV", "gzip", "zip", "xlsx", "Parquet"],
)
def test_a_full_temporary_disk_is_not_blamed_on_the_file(read, monkeypatch, content):
    monkeypatch.setattr("syngraph.utils.arrow.TemporaryFile", partial(open, "/dev/full", "wb"))
    with pytest.raises(OSError, match="No space left") as caught:
        read(content)
    assert (caught.value.errno, caught.value.filename) == (errno.ENOSPC, tempfile.gettempdir())


@pytest.mark.parametrize(
    ("header", "line", "encode"),
    [
        ("text,label\n", '"{}, and\nmore",{}\n', str.encode),
        ("text,label\n", '"{}, and\nmore",{}\n', lambda text: gzip.compress(text.encode("cp1252"))),
        ("", '{{"text": "{}, and\\nmore",\n"label": "{}"}}\n', str.encode),
    ],
    ids=["CSV", "gzipped Windows-1252", "JSON Lines"],
)
def test_a_large_file_is_never_all_in_memory(tmp_path, monkeypatch, header, line, encode):
    monkeypatch.setattr("syngraph.io.formats.csv.LABELS", 10)
    filler = "a café and more " * 4 + "m" * 900  # Tracing is slow for each word.

    def peak(count):
        lines = (line.format(f"{at} {filler}", "ab"[at % 2]) for at in range(count))
        (tmp_path / "rows").write_bytes(encode(header + "".join(lines)))
        before = pa.total_allocated_bytes()
        tracemalloc.start()
        try:
            rows = read_file(tmp_path / "rows", ReadOptions(), labelled=True).examples
            assert sum(row.text == f"{row.row - 1} {filler}, and\nmore" for row in rows) == count
            return tracemalloc.get_traced_memory()[1] + pa.total_allocated_bytes() - before
        finally:
            tracemalloc.stop()

    peak(2)  # Loads chardet's models.
    assert peak(6_000) < 1.2 * peak(2_000)
