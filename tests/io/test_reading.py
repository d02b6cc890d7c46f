"""Delimited text, JSON Lines and fastText lines, and the columns found in them."""

import csv
import gzip
import json
from pathlib import Path

import pytest

from syngraph.data.options import ReadOptions
from syngraph.errors import InputError
from syngraph.io.table_reader import read_file
from tests.support.samples import AWKWARD_ROWS as ROWS
from tests.support.samples import reviews
from tests.support.tables import delimited, workbook


def table(rows=ROWS, header=("text", "label"), **dialect):
    return delimited([*filter(None, [header]), *rows], **dialect)


SAVED_OTHERWISE = {
    "clean": table(),
    "byte order mark": table().encode("utf-8-sig"),
    "UTF-16": table(delimiter="\t").encode("utf-16"),
    "UTF-16 without its mark": table().encode("utf-16-le"),
    "Windows-1252": table().encode("cp1252"),
    "Mac Roman": table(lineterminator="\r", quoting=csv.QUOTE_ALL).encode("mac_roman"),
    "joined on Windows": b"".join(table(p).encode("utf-8-sig") for p in (ROWS[:2], ROWS[2:]))
    + b"\x1a",
    "gzip": gzip.compress(table().encode()),
    "CRLF": table(lineterminator="\r\n"),
    "semicolons": table(delimiter=";"),
    "tabs": table(delimiter="\t"),
    "all quoted": table(quoting=csv.QUOTE_ALL),
    "backslashes": table(doublequote=False, escapechar="\\", quoting=csv.QUOTE_ALL),
    "sep line": "sep=;\n" + table(delimiter=";"),
    "title": "Reviews, exported on Monday\n\n" + table(),
    "keys and values on top": "Subject,Feedback\nDate,2024\n\n" + table(),
    "R's row names": "text\tlabel\n"
    + table([(n, *r) for n, r in enumerate(ROWS)], None, delimiter="\t"),
    "a rule under the header": table([("----", "-----"), *ROWS]),
    "pandas' numbers for names": table(header=(0, 1)),
    "keys and values over one known name": "Made,today\n\n" + table(header=("Review", "Mood")),
    "padded title": "Reviews,\n,\n" + table(),
    "title over unknown names": "Umfrage;\n" + table(ROWS, ("Satz", "Urteil"), delimiter=";"),
    "empty rows": "\n" + table(ROWS[:2]) + ",\n\n" + table(ROWS[2:], None) + "\n,\n",
    "joined files": table(ROWS[:2]) + table(ROWS[2:]),
    "no final line break": table().rstrip("\n"),
    "other known names": table(header=(" Review", "SENTIMENT ")),
    "unknown names": table(header=("Satz", "Urteil")),
    "label first": table([row[::-1] for row in ROWS], ("label", "text")),
    "index column": table([(i, *row) for i, row in enumerate(ROWS)], ("", "review", "verdict")),
    "empty last column": table([(*row, "") for row in ROWS], ("text", "label", "")),
    "no header": table(header=None),
    "no header, label first": table([row[::-1] for row in ROWS], None, delimiter="\t"),
    "JSON Lines": "".join(json.dumps({"text": t, "label": x}) + "\r\n\n" for t, x in ROWS),
    "code fence": f"```csv\n{table()}```\n",
    "JSON comment": "// export\n" + "\n".join(json.dumps({"text": t, "label": x}) for t, x in ROWS),
    "JSON array": json.dumps([{"Text": t, "labels": [x]} for t, x in ROWS], indent=2),
}


@pytest.mark.parametrize("name", ["data.csv", "data.txt"])
@pytest.mark.parametrize("form", SAVED_OTHERWISE)
def test_every_way_of_saving_a_table_reads_the_same(read, form, name):
    assert read(SAVED_OTHERWISE[form], name) == ROWS


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('text\tlabel\n"Wow\tgood\nso "so"\tbad\n', [('"Wow', "good"), ('so "so"', "bad")]),
        ('text\tlabel\n"Wow\tgood\nabout 5"\tbad\n', [('"Wow', "good"), ('about 5"', "bad")]),
        ('label, text\ngood, "yes, yes"\n', [("yes, yes", "good")]),
        ('text,label\n"a \\"b\\"",x\nC:\\new,y\n', [('a "b"', "x"), ("C:\\new", "y")]),
        ("text,label\nx y,\"[1, 2]\"\nx z,['a' 'b']\n", [("x y", "1|2"), ("x z", "a|b")]),
        (
            "how do I pay,question\n" + "a b,x\nc d,x\ne f,x\n",
            [("how do I pay", "question"), ("a b", "x"), ("c d", "x"), ("e f", "x")],
        ),
        ("| text | label |\n|:--|---|\n| a b | x |\n", [("a b", "x")]),
        ("text,label\nx y,\"('a', 'b')\"\nx z,(1)\n", [("x y", "a|b"), ("x z", "(1)")]),
        ('__label__a,"x, y"\n__label__a,z w\n', [("x, y", "__label__a"), ("z w", "__label__a")]),
        ('text,label\n"x,a\ny",a\n"z, w",a\n', [("x,a\ny", "a"), ("z, w", "a")]),
        ("text,label\n\x00,\x00\n\x00,\x00\n", [("\x00", "\x00")] * 2),
        ("text,label\ntext;label,a\n", [("text;label", "a")]),
        ("text,label\nno label\n,good\n", [("no label", ""), ("", "good")]),
        ("text,label\nx y,1.1\nx z,1.10\n", [("x y", "1.1"), ("x z", "1.10")]),
        ("text,label\nx y, b | a |b\n", [("x y", "b|a")]),
        ("text,label\nx y,\"['a', 'b c']\"\nx z,[red]\n", [("x y", "a|b c"), ("x z", "[red]")]),
        ("text,label\na\x00b\u2028c,good\n", [("a\x00b\u2028c", "good")]),
        (
            "is it on,question\nso is it,question\n",
            [("is it on", "question"), ("so is it", "question")],
        ),
        ("__label__a __label__b x, y\n\nz w __label__a\n", [("x, y", "a|b"), ("z w", "a")]),
        ('{"text": "a", "label": 5.0}\n{"label": 1.10, "text": null}', [("a", "5"), ("", "1.10")]),
        ('{"text": "cut \\ud83d", "label": true}', [("cut \ufffd", "true")]),
    ],
)
def test_awkward_rows(read, content, expected):
    assert read(content) == expected


def test_a_header_that_is_only_a_guess_is_noted(read, notes):
    read(table(header=("Satz", "Urteil")))
    assert "took 'Satz', 'Urteil' for the header" in notes.text
    content = "Customer remarks\nso slow\n"
    assert read(content, labelled=False, text_columns=("Customer remarks",)) == ["so slow"]
    assert "as a text" not in notes.text
    assert read(content, labelled=False) == ["Customer remarks", "so slow"]
    assert "read 'Customer remarks' as a text" in notes.text


@pytest.mark.parametrize(
    "header",
    [
        ("What did you think?", "Would you recommend us?"),
        ("Texte de l'avis", "Note"),
        ("Customer's comment", "Score (1-5)"),
        ("समीक्षा", "भावना"),
    ],
)
def test_a_header_stands_out_from_labels_that_repeat(read, header):
    rows = reviews()[:30]
    assert read(table(rows, header)) == read(workbook(A=[header, *rows])) == rows


@pytest.mark.parametrize("header", [("Kunde", "Bewertung"), ("Bewertung",)])
def test_a_header_stands_out_from_long_texts(read, header):
    rows = [(f"c{n}", text)[-len(header) :] for n, (text, _) in enumerate(reviews()[:30])]
    for content in (table(rows, header), workbook(A=[header, *rows])):
        assert read(content, labelled=False) == [row[-1] for row in rows]


def test_a_row_with_known_names_in_it_is_still_a_row(read, notes):
    rows = [*reviews()[:10], ("Feedback", "question"), *reviews()[10:20]]
    assert read(table(rows, None)) == rows
    assert "found no header" in notes.text
    wider = [(*row, "tweet") for row in rows]
    assert read(table(wider, ("text", "type", "source")), label_column="type") == rows


def test_labels_joined_by_commas_are_noticed(read, notes):
    read(table([("a b", "x"), ("c d", "y"), ("e f", "x, y")]))
    assert "3 labels in 'label' ('x', 'x, y', 'y')" in notes.text
    assert "--label-separator ','" in notes.text


def test_a_huge_cell(read):
    rows = [("word " * 40_000, "good"), ("short one", "bad")]
    assert read(table(rows)) == rows


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("text,label\n", "has no rows"),
        ('text,label\nfine,a\n"never closed,b\nlost,a\n', "line 3: a quote opens"),
        ('text,label\n"never closed,b\nlost,a\n"x, y",b\n', "line 2: a quote opens"),
        ("text,label\nfine,a\nslow, but fine,a\n", "line 3: this row has 3 cells"),
        ("title,body,label\nAn old tale,It was long,a\n", "'title', 'body'.*--text-column"),
        ("text,topic,rating\nx y,a,1\n", "'topic', 'rating'.*--label-column"),
        ("text\nx y\n", "no label column"),
        ('text,label\nfine,a\n"open,b\nlost,a\nscreen of 15",b\n', "line 3: a quote opens"),
        ('label,text\na,fine\nb,"open\na,lost\nb,screen of 15"\n', "line 3: a quote opens"),
        ('id,text,label,day\n1,"a,x,5\n2,b,y,6\n3,5",x,7\n4,c,y,8\n', "line 2: a quote opens"),
        ("text,label,label\nx y,a,b\n", "several columns named 'label'"),
        ('"text,label"\n"x y,a"\n', "each whole row in one cell"),
        ("title,post,label\nAn old tale,It was far too long for me,a\n", "'title', 'post'"),
        ("review,reviewer,label\nGood,A. Reader,a\n", "'review', 'reviewer'"),
        ("id,text,created\n1,x y,2024-01-05\n", "no label column"),
        ("id,label\n1,a\n2,b\n", "no text column"),
        ('{"text": "a", "label": "b"}\n{"text": "a"\n{"text": "c"}', "line 2: .* not valid JSON"),
        ('{"text": "a"}, "label": "b"}', "line 1: .* not valid JSON"),
        ('{"text": "a", "label": "b"}\n[1]', "row 2: expected an object"),
        (b"PK\x03\x04 and so on", "damaged zip"),
        (gzip.compress(table().encode())[:-20], "damaged gzip"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_place(read, content, message):
    with pytest.raises(InputError, match=rf"data\.csv.*{message}"):
        read(content)


def test_named_columns_are_joined_in_order(read):
    content = table([("Hi", "It broke", "bug"), ("", "Why?", "ask")], ("Subject", "Body", "Kind"))
    found = read(content, text_columns=("body", "subject"), label_column="kind")
    assert found == [("It broke\n\nHi", "bug"), ("Why?", "ask")]
    with pytest.raises(InputError, match=r"no column 'bodi'\. Did you mean 'Body'"):
        read(content, text_columns=("bodi",))


def test_remembered_columns_apply_only_where_they_exist(read, notes):
    remembered = ReadOptions(text_columns=("a", "b"))
    assert read("b,a\nx,y\n", labelled=False, remembered=remembered) == ["y\n\nx"]
    assert read("text,label\ny,z\n", remembered=remembered) == [("y", "z")]
    assert "learned from the columns 'a', 'b'" in notes.text


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("new.txt", "fine\n   \nbad\n\n", ["fine", "   ", "bad", ""]),
        ("new.txt", "slow, but fine\nlong, and dull\n", ["slow, but fine", "long, and dull"]),
        ("new.txt", '"Wow" I said\n[sic] it was', ['"Wow" I said', "[sic] it was"]),
        ("new.txt", '["Wow"] I said\n{"x"} y', ['["Wow"] I said', '{"x"} y']),
        ("new.csv", 'Review\n"a, b"\n""\n\nc\n', ["a, b", "", "", "c"]),
        ("new.csv", 'text\na b\n\nc d\n""\n\n', ["a b", "", "c d", ""]),
        ("new.csv", "text\r\r\na b\r\r\nc d\r\r\n", ["a b", "c d"]),
        ("new.csv", 'review;;\n"a; b";;\n;;\nc, d;;\n;;\n', ["a; b", "", "c, d"]),
        ("new.csv", "sep=;\nreview; ;\na b; ;\n", ["a b"]),
        ("new.csv", "Our survey,,\n,,\nReview,,\na b,,\n", ["a b"]),
        ("new.csv", "# Saved: today\n# By: me\ntext\na b\n", ["a b"]),
        ("new.csv", "Feedback,,\na b,,\n", ["a b"]),
        ("new.csv", '1,"a, b"\n2,c d\n', ["a, b", "c d"]),
        ("new.csv", '"a, b, c",good\nc d,bad\n', ["a, b, c", "c d"]),
        ("new.txt", '{"code": 5} is all I get\nwhy', ['{"code": 5} is all I get', "why"]),
        ("new.txt", '{"code": 5}\nwhy so\nhelp', ['{"code": 5}', "why so", "help"]),
        ("new.txt", "slow;\nlate;\n", ["slow;", "late;"]),
        ("new.csv", "text\nslow, but fine\nlong, and dull\n", ["slow, but fine", "long, and dull"]),
        ("new.csv", '"a, b"\nc d\n', ["a, b", "c d"]),
        ("new.csv", "row,label,comment\n7,,x y\n", ["x y"]),
        ("new.csv", "id,texto\n1,muy bien\n2,muy mal\n", ["muy bien", "muy mal"]),
        ("new.csv", "text,label\n", []),
        ("new.csv", "0\nx y\n", ["x y"]),
        ("new.csv", '""\nx y\n', ["", "x y"]),
        ("new.csv", ",0\n0,x y\n", ["x y"]),
        ("new.csv", "Timestamp,What did you think?\n1/2/2024 10:00,x y\n", ["x y"]),
        ("new.csv", 'text\n"a, b"\nc, d\n"e\nf"\n', ["a, b", "c, d", "e\nf"]),
        ("new.csv", "I loved it, really\nBad, very\n", ["I loved it, really", "Bad, very"]),
        ("new", "slow\nNice, review, rating\nthanks", ["slow", "Nice, review, rating", "thanks"]),
        ("new", "Question, why is it slow\nHi, bye", ["Question, why is it slow", "Hi, bye"]),
        ("new", "Question\nwhy", ["Question", "why"]),
        ("new", "id,text\n1,why so\n", ["why so"]),
    ],
)
def test_files_to_predict_need_no_labels(read, name, content, expected):
    assert read(content, name, labelled=False) == expected


def test_the_real_fasttext_file_inside_gensim(notes, datapath):
    source = read_file(Path(datapath("pang_lee_polarity.cor")), ReadOptions(), labelled=True)
    assert source.examples[0].text == "simplistic , silly and tedious ."
    assert "fastText lines, 200 rows, text in 'text', 2 labels in 'label'" in notes.text
    assert "read as cp1252" in notes.text


def test_a_header_may_be_named_as_one_of_its_labels(read):
    rows = [(f"{text} all told", label) for text, label in reviews()[:20]]
    assert read(table(rows, ("ticketText", rows[0][1]))) == rows


@pytest.mark.parametrize(
    "other",
    [
        "2024/03/{:02} 9:10:00 AM GMT+1",
        "Mon Apr {:02} 22:19:45 PDT 2009",
        "March {}, 2024",
        "k{:03}e",
    ],
)
def test_times_and_ids_are_neither_text_nor_label(read, other):
    rows = reviews()[:20]
    wider = [(other.format(at + 1), *row) for at, row in enumerate(rows)]
    assert read(table(wider, ("Sent", "What happened?", "Mood"))) == rows


def test_texts_that_spill_into_nameless_columns_are_noted(read, notes):
    rows = [(label, text, "", "") for text, label in reviews()[:20]]
    rows[4] = ("good", "slow at first", " then very good", " really")
    assert read(table(rows, ("v1", "v2", "", ""))) == [(text, label) for label, text, *_ in rows]
    assert "beyond the named columns in 1 row (row 5)" in notes.text


def test_neither_a_spill_before_other_columns_nor_an_id_is_the_text(read):
    rows = [
        (text, "and more" * (at == 4), label) for at, (text, label) in enumerate(reviews()[:20])
    ]
    assert read(table(rows, ("v2", "", "v1"))) == reviews()[:20]
    with pytest.raises(InputError, match="has no text column"):
        read("id,a,b\nc01,1,0\nc02,0,1\n")


def test_empty_lines_that_are_kept_as_rows_are_counted(read, notes):
    assert read("text\na b\n\nc d\n", labelled=False) == ["a b", "", "c d"]
    assert "kept 1 empty row" in notes.text


def test_without_a_header_remembered_positions_settle_a_doubt(read):
    remembered = ReadOptions(text_columns=("2", "3"))
    content = "x,a b,c d\nx,e f,g h\n"
    assert read(content, labelled=False, remembered=remembered) == ["a b\n\nc d", "e f\n\ng h"]
    assert read("a b,x,y\nc d,x,y\n", labelled=False, remembered=remembered) == ["a b", "c d"]


def test_a_question_over_one_column_is_noted_with_a_remedy(read, notes):
    content = "How was it?\nslow\n"
    assert read(content, labelled=False) == ["How was it?", "slow"]
    assert "read 'How was it?' as a text" in notes.text
    assert read(content, labelled=False, text_columns=("How was it?",)) == ["slow"]


def test_a_line_has_a_limit_unless_it_is_json(read, monkeypatch):
    monkeypatch.setattr("syngraph.io.formats.text_file._BLOCK_CHARACTERS", 50)
    monkeypatch.setattr("syngraph.io.formats.text_file.LINE_CHARACTERS", 100)
    with pytest.raises(InputError, match="line 3: it reaches the limit of 100 characters"):
        read("text,label\na b,x\n" + "word " * 100)
    rows = reviews()[:30]
    assert read(json.dumps([{"text": text, "label": label} for text, label in rows])) == rows
