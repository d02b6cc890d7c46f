"""How an extractor's results are written, given made-up ones."""

import csv
import json
import random
from dataclasses import replace

import openpyxl
import pytest

from syngraph.cli.output.extractions import ExtractionWriter
from syngraph.data.table import Table
from tests.support.extractions import HEBREW, LONG, MARKUP, extracted, network
from tests.support.pages import assert_legible
from tests.support.samples import WIDTHS

FORMULA = extracted(
    "It rained. =Sum makes @pumps.", [("=Sum", "company"), ("@pumps", "product")], [(0, 1, "makes")]
)
OTHERS = [
    extracted("Porto", [("Porto", "place")]),
    extracted("No.", note="truncated"),
    extracted("", note="blank text"),
]


@pytest.fixture
def write(tmp_path):
    def write(documents, kind, relations=True):
        found = [
            replace(x, example=replace(x.example, row=at)) for at, x in enumerate(documents, 1)
        ]
        rows = [(f"<b>{x.example.row}.txt", x.text, "mine") for x in found]
        writer = ExtractionWriter(tmp_path / f"found.{kind}", kind, None, False, relations)
        writer.documents(iter(found), Table("in.csv", "CSV", ("file", "text", "Score"), rows))
        return writer.out

    return write


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_a_row_is_a_relation_and_every_document_keeps_one(write):
    first, *others = read_csv(write([FORMULA, *OTHERS], "csv"))
    assert first == {
        "file": "<b>1.txt",
        "text": FORMULA.text,
        "Score": "mine",
        "row": "1",
        "head": "'=Sum",
        "head_label": "company",
        "relation": "makes",
        "tail": "'@pumps",
        "tail_label": "product",
        "score_2": "0.7500",
        "head_start": "11",
        "head_end": "15",
        "tail_start": "22",
        "tail_end": "28",
        "sentence": "'=Sum makes @pumps.",
        "note": "",
    }
    assert [(row["row"], row["head"], row["note"]) for row in others] == [
        ("2", "", "1 span but no relations found"),
        ("3", "", "nothing found; truncated"),
        ("4", "", "blank text"),
    ]


def test_without_relations_a_row_is_a_span_and_a_sheet_has_numbers_and_no_formulas(write):
    sheet = openpyxl.load_workbook(write([FORMULA, OTHERS[1]], "xlsx", relations=False)).active
    assert [row[3:] for row in sheet.values] == [
        ("row", "span", "span_label", "score_2", "start", "end", "sentence", "note"),
        (1, "=Sum", "company", 0.9, 11, 15, "=Sum makes @pumps.", None),
        (1, "@pumps", "product", 0.9, 22, 28, "=Sum makes @pumps.", None),
        (2, *[None] * 6, "nothing found; truncated"),
    ]
    assert "f" not in {cell.data_type for row in sheet for cell in row}


def test_a_long_text_is_whole_only_in_its_first_row(write):
    long = replace(LONG, example=replace(LONG.example, text=LONG.text + " It rained." * 5_000))
    texts = [row["text"] for row in read_csv(write([long, LONG], "csv"))]
    assert texts == [long.text, *[LONG.text[:79] + "…"] * 4, *[LONG.text] * 5]


def test_the_table_and_json_lines(write):
    lines = write([FORMULA, OTHERS[1]], "table").read_text("utf-8").splitlines()
    assert [" ".join(line.split()) for line in lines] == [
        "row head head_label relation tail tail_label score sentence",
        "1 =Sum company makes @pumps product 0.75 =Sum makes @pumps.",
        "2 - - - - - - (nothing found; truncated) No.",
    ]
    lines = write([LONG, MARKUP], "jsonl").read_text("utf-8").splitlines()
    assert list(map(json.loads, lines)) == [LONG.to_dict(), MARKUP.to_dict()]


@pytest.mark.parametrize("width", WIDTHS)
def test_the_page_has_the_graph_and_then_the_texts(write, browse, width):
    page = browse(write([LONG, MARKUP, HEBREW, *OTHERS], "html"), width)
    assert "13 spans and 7 relations in 6 texts" in page.inner_text("h1 + p")
    nodes = page.locator("#graph svg:visible text")
    assert {"Tidewater Pumps", "👍🏽 🇫🇷", "<i>firm</i>", "Oslo"} <= set(nodes.all_text_contents())
    assert_legible(page.locator("svg:visible text"), width)
    assert page.locator(".frequent tbody tr").count() == 7
    assert page.inner_text("#row-2 .aside") == "Row 2: <b>2.txt"
    assert not page.locator("b, u, hr").count()
    assert page.pdf().startswith(b"%PDF")


def test_the_page_of_a_huge_input_is_bounded_and_says_so(write):
    page = write(network(2_500, 0, random.Random(0)), "html", relations=False).read_text("utf-8")
    assert len(page) < 500_000
    assert "30 of 2,500 nodes" in page
    assert "Only the first 500 of 2,500 texts" in page
