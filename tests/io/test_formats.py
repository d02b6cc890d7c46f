"""Spreadsheets, JSON, Parquet, archives and folders."""

import bz2
import datetime
import gzip
import json
import lzma
import tarfile
from unittest.mock import Mock

import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

from syngraph.data.options import ReadOptions
from syngraph.errors import InputError
from syngraph.io.corpus import load_corpus, split_files
from syngraph.io.table_reader import read_file
from tests.support.samples import AWKWARD_ROWS as ROWS
from tests.support.tables import delimited, frame, workbook, zipped

TABLE = [("text", "label"), *ROWS]
FRAME = frame(TABLE)
RECORDS = FRAME.to_dict("records")
CSV = delimited(TABLE).encode()
ORIENTS = ("columns", "index", "records", "split", "table", "values")


def formatted_to_the_end(sheet):
    sheet.cell(1_048_576, 16_384).number_format = "0.00"


def hidden(sheet):
    sheet.sheet_state = "hidden"


SAVED_OTHERWISE = {
    **{f"pandas {orient}": FRAME.to_json(orient=orient) for orient in ORIENTS},
    "pandas, shuffled index": FRAME.set_axis([9, 3, 7, 1, 5]).to_json(),
    "pandas, named rows": FRAME.set_axis(list("vwxyz")).to_json(orient="index"),
    "JSON columns": json.dumps(FRAME.to_dict("list")),
    "JSON wrapper": json.dumps({"title": "An export", "count": 5, "data": RECORDS}, indent=1),
    "JSON wrapped twice": json.dumps({"data": {"reviews": RECORDS}, "meta": {"page": 1}}),
    "JSON of a sheet": json.dumps({"range": "A1:B6", "values": TABLE}),
    "JSON Lines of pages": "\n".join(
        json.dumps({"at": n, "rows": RECORDS[n : n + 3]}) for n in (0, 3)
    ),
    "pandas with lists": FRAME.assign(label=[[x] for _, x in ROWS]).to_json(),
    "JSON rows with a header": json.dumps(TABLE),
    "JSON Lines of lists": "\n".join(map(json.dumps, TABLE)),
    "JSON Lines with commas": ",\r".join(map(json.dumps, RECORDS)),
    "JSON Lines, nested": "\n".join(json.dumps({"id": 1, "data": each}) for each in RECORDS),
    "JSON in UTF-16": json.dumps(RECORDS, ensure_ascii=False).encode("utf-16"),
    "Parquet": FRAME.to_parquet(),
    "Parquet with an index": FRAME.set_axis([9, 3, 7, 1, 5]).to_parquet(compression="zstd"),
    "Parquet of categories": FRAME.astype("category").to_parquet(row_group_size=2),
    "Parquet of lists": FRAME.assign(label=[[x] for _, x in ROWS]).to_parquet(),
    "Parquet of bytes": FRAME.map(str.encode).to_parquet(),
    "xlsx": workbook(Reviews=TABLE),
    "xlsx with a title": workbook(
        A=[
            ["Reviews"],
            [],
            *([None, None, *row] for row in TABLE[:3]),
            [],
            *([None, None, *row] for row in TABLE[3:]),
        ]
    ),
    "xlsx without a header": workbook(A=ROWS),
    "xlsx with other names": workbook(A=[("Satz", "Urteil"), *ROWS]),
    "xlsx after a cover": workbook(Cover=[["Exported on Monday"]], Empty=[], Rows=TABLE),
    "xlsx beside a summary": workbook(Sums=[("label", "count"), ("good", 2)], Rows=TABLE),
    "xlsx beside a hidden sheet": workbook(hidden, New=TABLE, Old=TABLE[:2]),
    "xlsx formatted to the end": workbook(formatted_to_the_end, A=TABLE),
    "gzipped JSON": gzip.compress(FRAME.to_json().encode()),
    "gzipped xlsx": gzip.compress(workbook(A=TABLE)),
    "bzip2": bz2.compress(CSV),
    "xz": lzma.compress(CSV),
    "zip from a Mac": zipped({"data/": "", "data/a.csv": CSV, "__MACOSX/._a.csv": "x"}),
}


@pytest.mark.parametrize("name", ["data.csv", "data.xlsx", "data"])
@pytest.mark.parametrize("form", SAVED_OTHERWISE)
def test_every_format_reads_the_same_whatever_its_name(read, form, name):
    assert read(SAVED_OTHERWISE[form], name) == ROWS


@pytest.mark.parametrize(
    "save",
    [
        lambda table: workbook(A=table),
        lambda table: frame(table).to_parquet(),
        lambda table: frame(table).to_json(),
        lambda table: frame(table).to_json(orient="records", lines=True),
    ],
    ids=["xlsx", "Parquet", "JSON", "JSON Lines"],
)
@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ([1, 5, 10], ["1", "5", "10"]),
        ([1, None, -10], ["1", "", "-10"]),
        ([0.1 + 0.2, 2.5, 3.0], ["0.3", "2.5", "3"]),
        (["1.1", "1.10", "007"], ["1.1", "1.10", "007"]),
        (["NA", "None", "null"], ["NA", "None", "null"]),
        ([True, False, True], ["true", "false", "true"]),
    ],
)
def test_typed_labels_come_back_as_written(read, save, labels, expected):
    found = read(save([("text", "label"), *zip(("a b", "c d", "null"), labels, strict=True)]))
    assert found == list(zip(("a b", "c d", "null"), expected, strict=True))


def test_a_sheets_dates_and_merged_cells(read):
    rows = [("text", "label"), (datetime.date(2024, 3, 1), "a"), (42, None), (), ("x y", "b")]
    content = workbook(lambda sheet: sheet.merge_cells("B2:B4"), A=rows)
    assert read(content) == [("2024-03-01", "a"), ("42", "a"), ("x y", "b")]


def test_several_sheets_need_a_choice(read, notes):
    content = workbook(May=TABLE[:2], June=TABLE)
    with pytest.raises(InputError, match=r"'May', 'June'\. Name one with --sheet"):
        read(content)
    with pytest.raises(InputError, match="Did you mean 'June'"):
        read(content, sheet="Jnue")
    assert read(content, sheet="june") == read(content, sheet="2") == ROWS
    assert "sheet 'June' of an xlsx workbook, 5 rows, text in 'text', 3 labels" in notes.text


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (workbook(A=[["Review"], ["a b"], [], ["c d"]]), ["a b", "", "c d"]),
        (workbook(A=[["a b"], ["c d"]]), ["a b", "c d"]),
        ('["text", "", null, "c d"]', ["text", "", "", "c d"]),
        ('{"text": "a b", "spans": [{"start": 0}]}', ["a b"]),
        (pd.Series(["a b", "c d"]).to_frame("text").to_json(), ["a b", "c d"]),
        (pd.Series(["a b", "c d"]).to_json(), ["a b", "c d"]),
        (pd.Series(["a b", "c d"]).to_json(orient="split"), ["a b", "c d"]),
        ('{"model": "x", "texts": ["a b", "c d"]}', ["a b", "c d"]),
        ('{"review": "a b", "seen by": ["c", "d"]}', ["a b"]),
        (workbook(A=[["Comments"], ["a b"]]), ["a b"]),
        ("[1] a note\n[2] another", ["[1] a note", "[2] another"]),
    ],
)
def test_texts_alone(read, content, expected):
    assert read(content, "new", labelled=False) == expected


def test_hugging_faces_numbered_labels_get_their_names(read):
    about = {"info": {"features": {"text": {}, "label": {"names": ["bad", "good"]}}}}
    table = pa.table({"text": ["a b", "c d", "e f"], "label": [1, 0, -1]})
    out = pa.BufferOutputStream()
    parquet.write_table(table.replace_schema_metadata({"huggingface": json.dumps(about)}), out)
    assert read(out.getvalue().to_pybytes()) == [("a b", "good"), ("c d", "bad"), ("e f", "")]


@pytest.mark.parametrize("marks", [(1, 0), ("TRUE", "FALSE"), ("1.0", "0.0"), ("x", "")])
def test_a_column_of_zeros_and_ones_for_each_label(read, notes, marks):
    yes, no = marks
    rows = [
        ("id", "text", "wheat", "corn", "oil"),
        (1, "a b", yes, yes, no),
        (2, "c d", no, no, yes),
    ]
    assert read(delimited(rows)) == [("a b", "wheat|corn"), ("c d", "oil")]
    assert "3 labels as 0s and 1s in 'wheat', 'corn', 'oil'" in notes.text
    assert read(delimited(rows), flag_columns=("oil", "corn")) == [("a b", "corn"), ("c d", "oil")]


def test_lists_of_zeros_and_ones_give_positions(read):
    rows = [("text", "labels"), ("a b", [0, 1, 1]), ("c d", [1, 0, 0])]
    for content in (frame(rows).to_json(), frame(rows).to_csv(), frame(rows).to_parquet()):
        assert read(content) == [("a b", "1|2"), ("c d", "0")]
    assert read('text,labels\na b,"[0, 1]"\nc d,[1]\n') == [("a b", "0|1"), ("c d", "1")]


def test_a_single_precision_label_stays_short(read):
    table = pd.DataFrame({"text": ["a b"], "label": [0.1]}).astype({"label": "float32"})
    assert read(table.to_parquet()) == [("a b", "0.1")]


def test_zeros_and_ones_beside_other_columns(read):
    assert read("text,label,verified,shared\na b,1,0,1\n") == [("a b", "1")]
    assert read("text,sentiment,a,b,c\na b,1,0,1,0\n") == [("a b", "1")]
    with pytest.raises(InputError, match="'rating', 'a', 'b', 'c'"):
        read("text,rating,a,b,c\na b,1,0,1,0\n")
    with pytest.raises(InputError, match="repeat it to use a column for each label"):
        read("text,city,a,b\na b,Oslo,0,1\n")
    with pytest.raises(InputError, match="row 2: 'b' has '2'"):
        read("text,a,b\na b,0,1\nc d,1,2\n", flag_columns=("a", "b"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (workbook(A=TABLE)[:-40], "damaged zip"),
        (workbook(A=[]), "has no rows"),
        (
            workbook(A=[("Notes", "Type"), *ROWS], B=[("Type", "Description"), ("a", "b")]),
            "--sheet",
        ),
        ('{"text": [{"role": "user"}], "label": "a"}\n' * 2, "row 1: 'text' holds objects"),
        (zipped({"[Content_Types].xml": "", "word/document.xml": ""}), "another kind of document"),
        (zipped({"[Content_Types].xml": "", "xl/workbook.xml": "<"}), "is damaged"),
        (b"\xd0\xcf\x11\xe0" + bytes(600), "is damaged, has a password"),
        (zipped({"train.csv": CSV, "test.csv": CSV}), "'train.csv', 'test.csv'. Unpack"),
        (FRAME.to_parquet()[:-9], "damaged Parquet"),
        (gzip.compress(tarfile.TarInfo("a.csv").tobuf()), "tar archive"),
        ("<html><table><tr><td>text,label", "web page"),
        ("{'text': 'a b', 'label': 'x'}\n" * 2, "line 1: .* not valid JSON"),
        (json.dumps({"train": RECORDS, "test": RECORDS}), "several tables: 'train', 'test'"),
        ('{"text": ["a", "b"], "label": ["x"]}', "differ in length"),
        ('{"columns": ["text", "label"], "data": [["a"]]}', "row 1: it has 1 cells"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_what_cannot_be_read_names_its_cause(read, content, message):
    with pytest.raises(InputError, match=rf"data\.csv.*{message}"):
        read(content)


def fill(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def test_a_folder_for_each_label(tmp_path, notes):
    files = {
        "good/10.txt": "café crème\r\n".encode("cp1252"),
        "good/2.txt": "one\n\ntwo\n".encode("utf-16"),
        "test/2024/mail": b"a, b",
        "good/.DS_Store": b"\x00\xff",
        "good/Thumbs.db": b"\xd0\xcf\x11\xe0",
        ".git/config": b"x",
        "README.md": b"About",
    }
    [rows] = load_corpus(fill(tmp_path, files), ReadOptions(), {}).splits.values()
    assert [(e.text, *e.labels) for e in rows] == [
        ("one\n\ntwo", "good"),
        ("café crème", "good"),
        ("a, b", "test"),
    ]
    assert "left out 'README.md'" in notes.text
    assert f"1 file in {tmp_path} is not UTF-8, and was read as cp1252" in notes.text
    to_predict = read_file(tmp_path / "good", ReadOptions(), labelled=False)
    assert [row[0] for row in to_predict.table.rows] == ["2.txt", "10.txt"]


@pytest.mark.parametrize("names", [("Training", "Testing"), ("news-train", "news-test")])
def test_splits_are_no_labels(tmp_path, names):
    found = split_files(fill(tmp_path, {f"{name}/a/1.txt": b"x" for name in names}))
    assert found == {"train": tmp_path / names[0], "test": tmp_path / names[1]}


def test_a_file_that_may_be_a_split_is_not_left_out_in_silence(tmp_path, notes):
    assert list(split_files(fill(tmp_path, {"train.csv": b"", "test_data.csv": b""}))) == ["train"]
    assert "left out 'test_data.csv'" in notes.text


def test_splits_may_be_folders_and_files(tmp_path):
    fill(
        tmp_path,
        {"train/a/1.txt": b"x", "validation-00000-of-00001.parquet": b"", "test.csv.xz": b""},
    )
    found = {split: path.name[:5] for split, path in split_files(tmp_path).items()}
    assert found == {"train": "train", "val": "valid", "test": "test."}


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a/1.txt": b"x", "b/1.pdf": b"%PDF-1.4"}, r"1\.pdf is a PDF"),
        ({"may/rows.csv": CSV, "june/rows.csv": CSV}, r"tables such as june.rows\.csv"),
        ({"reviews.csv": CSV}, r"no file named train.*reviews\.csv"),
        ({"1.txt": b"x"}, "no folder of text files for each label"),
    ],
)
def test_a_folder_of_something_else_is_refused(tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        load_corpus(fill(tmp_path, files), ReadOptions(), {})


def test_nanoseconds_are_read_without_pandas(put):
    moment = pa.array([1_709_285_400_000_000_001], pa.timestamp("ns"))
    columns = {"text": ["a b"], "at": moment, "seen": pa.ListArray.from_arrays([0, 1], moment)}
    columns["took"] = pa.array([1_001], pa.duration("ns"))
    parquet.write_table(pa.table(columns), path := put(b""))
    # pandas would give all nine digits.
    assert list(read_file(path, ReadOptions(), labelled=False).table.rows) == [
        ("a b", "2024-03-01 09:30:00", ("2024-03-01 09:30:00",), "0:00:00.000001")
    ]


def test_a_stray_cell_is_passed_over_or_named(load):
    near = workbook(lambda sheet: sheet.cell(2_000, 200, "stray"), A=TABLE)
    assert load(near) == {"train": ROWS}
    with pytest.raises(
        InputError, match=r"13 values .* limit is 8,000,000\. It reaches to ALL16000"
    ):
        load(workbook(lambda sheet: sheet.cell(16_000, 1_000, "stray"), A=TABLE))


def test_a_sparse_sheet_does_not_keep_the_named_one_from_being_read(load, monkeypatch):
    monkeypatch.setattr("syngraph.io.formats.excel.ALWAYS_ALLOWED_CELLS", 100)
    content = workbook(lambda sheet: sheet.cell(200, 20, "stray"), A=TABLE)
    with pytest.raises(InputError, match="or name the sheet to read with --sheet"):
        load(content)
    assert load(content, sheet="A") == {"train": ROWS}


def test_json_that_exhausts_the_memory_is_refused(read, monkeypatch):
    monkeypatch.setattr("json.JSONDecoder.raw_decode", Mock(side_effect=MemoryError))
    with pytest.raises(InputError, match=r"does not fit in memory.*JSON Lines"):
        read('[{"text": "a b"}]')


@pytest.mark.parametrize("row", [{"text": "a b"}, "a b"])
def test_json_without_labels_is_refused_before_its_rows_are_stored(read, monkeypatch, row):
    monkeypatch.setattr("syngraph.io.formats.rows.Rows.spill", Mock(side_effect=AssertionError))
    with pytest.raises(InputError, match="has no label column"):
        read(json.dumps([row] * 3))
