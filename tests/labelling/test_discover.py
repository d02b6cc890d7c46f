import datetime
import json
import re
import shlex
from collections import Counter
from pathlib import Path

import openpyxl
import pytest

import syngraph
from syngraph.io.label_names import read_label_names
from syngraph.io.write import write_xlsx
from tests.support.samples import HOSTILE, WIDTHS

SUBJECTS = {
    "password": [
        "How do I reset my password?",
        "I forgot my password and cannot log in.",
        "Please reset the password of my account.",
        "The link to reset my password has expired.",
        "My password is not accepted at login.",
        "Can you reset my password today?",
        "I need a new password to sign in.",
        "Where can I change my password?",
    ],
    "parcel": [
        "My parcel has not arrived.",
        "Where can I track my parcel?",
        "The courier lost my parcel.",
        "When will you deliver the parcel?",
        "I cannot track the parcel that you shipped.",
        "The parcel was delivered to the wrong house.",
        "My parcel is a week late.",
    ],
    "refund": [
        "I would like to get a refund.",
        "When will I get my refund?",
        "Please refund my money.",
        "The refund has not reached my bank.",
        "Can I get a refund for this purchase?",
        "You promised me a full refund.",
    ],
}
NEW = [
    "The kettle leaks boiling water.",
    "My kettle does not heat the water.",
    "Water drips from the lid of the kettle.",
    "The kettle switches off before it boils.",
    "There is rust inside the kettle.",
    "This kettle takes ages to boil water.",
]
TEXTS = [text for texts in SUBJECTS.values() for text in texts]
# With a copy, a blank row, and a text that would harm a page, a sheet or a terminal.
ROWS = [*TEXTS, TEXTS[0].upper(), "", f"{HOSTILE} Please reset my password."]
EXPECTED = {
    "password": [*range(1, 9), 22, 24],
    "parcel": [*range(9, 16)],
    "refund": [*range(16, 22)],
}


def write_sheet(path, texts):
    write_xlsx(path, [["Ticket", "Message"], *([f"T{at}", x] for at, x in enumerate(texts, 1))])
    return path


@pytest.fixture(scope="module")
def sheet(tmp_path_factory):
    return write_sheet(tmp_path_factory.mktemp("topics") / "tickets.xlsx", ROWS)


@pytest.fixture(scope="module")
def found(run, sheet):
    """The JSON, from the run that also writes the page."""
    result = run("discover", sheet, "--json", "--out", sheet.with_name("topics.html"))
    return json.loads(result.stdout)


@pytest.fixture(scope="module")
def tutorial(run, tmp_path_factory):
    """The folder after the commands of the tutorial's first three steps, and the last's output."""
    folder = tmp_path_factory.mktemp("tutorial")
    write_sheet(folder / "tickets.xlsx", TEXTS)
    write_sheet(folder / "march.xlsx", [*TEXTS, *NEW])
    page = (Path(__file__).parents[2] / "docs" / "tutorial.md").read_text("utf-8")
    commands = re.findall(r"^syngraph (.*)", page.partition("## 4.")[0], re.MULTILINE)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        return folder, [run(*shlex.split(command)) for command in commands][-1].stdout


def test_every_row_with_a_text_is_in_one_named_topic(found):
    assert found["rows"] == len(ROWS)
    for topic, (subject, rows) in zip(found["topics"], EXPECTED.items(), strict=True):
        assert (topic["row_numbers"], topic["rows"]) == (rows, len(rows))
        assert subject in topic["name"]
        assert topic["phrases"][0] == topic["name"]
        assert topic["examples"] == [ROWS[row - 1] for row in topic["example_rows"]]
        assert len(set(topic["example_rows"]) & set(rows)) == 5
    assert found["topics"][0]["name"] == "reset password"


def test_python_gives_the_same(found):
    topics = syngraph.discover([text or None for text in ROWS])
    assert topics.to_dict() == found
    assert topics.labels[-3:] == [topics[0].name, None, topics[0].name]


@pytest.mark.parametrize("width", WIDTHS)
def test_the_page_counts_sorts_opens_and_prints(found, sheet, browse, width):
    page = browse(sheet.with_name("topics.html"), width)
    names, counts = [x["name"] for x in found["topics"]], list(map(len, EXPECTED.values()))
    header = page.inner_text("header")
    for fact in ("tickets.xlsx", found["encoder"], str(datetime.date.today().year), "predictions"):
        assert fact in header
    assert "The 23 rows fall into 3 topics" in page.inner_text("#findings")
    assert "1 blank row" in page.inner_text("#findings")
    assert page.locator(".chart .total").all_inner_texts() == list(map(str, counts))
    bars = [bar.bounding_box()["width"] for bar in page.locator(".chart .bar").all()]
    assert bars == pytest.approx([bars[0] * count / counts[0] for count in counts], abs=1)

    def column(at):
        return page.locator(f"tbody > :first-child > :nth-child({at})").all_inner_texts()

    assert (column(1), column(2)) == (names, list(map(str, counts)))
    assert column(3) == [f"{count / 23:.1%}" for count in counts]
    page.click("thead >> text=topic")
    assert column(1) == sorted(names)
    for descending in (True, False):
        page.click("thead >> text=rows")
        assert list(map(int, column(2))) == sorted(counts, reverse=descending)

    quotes = page.locator("blockquote:visible bdi")
    assert not quotes.count()
    page.click(f"summary >> text={names[2]}")
    assert quotes.all_inner_texts() == found["topics"][2]["examples"]
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    page.emulate_media(media="print")
    assert quotes.count() == 15


def test_examples_stay_text(run, put, browse):
    file = put(f"{HOSTILE}\n{HOSTILE} too\n", "lines.txt")
    out = file.with_suffix(".html")
    run("discover", file, "--topics", 1, "--parser", "words", "--out", out)
    assert browse(out).text_content("table").count("<script>alert(1)</script>") == 2


def test_the_workbook_has_each_row_with_its_topic(run, sheet, found, tmp_path):
    run("discover", sheet, "--out", tmp_path / "topics.xlsx")
    book = openpyxl.load_workbook(tmp_path / "topics.xlsx")
    header, *rows = book["Rows"].values
    assert header == ("Ticket", "Message", "topic")
    assert [row[0] for row in rows] == [f"T{at + 1}" for at in range(len(ROWS))]
    counts = {row[0]: row[1] for row in list(book["Topics"].values)[1:]}
    assert counts == Counter(row[2] for row in rows if row[2])
    assert counts == {topic["name"]: topic["rows"] for topic in found["topics"]}
    assert book["Rows"].cell(len(ROWS) + 1, 2).data_type == "s"
    assert len(book["Topics"]._charts) == 1


def test_the_tutorial_goes_from_no_labels_to_a_summary(tutorial):
    folder, _ = tutorial
    names = list(read_label_names(folder / "names.txt"))
    expected = [name for name, texts in zip(names, SUBJECTS.values(), strict=True) for _ in texts]
    assert list(syngraph.load(folder / "model").predict(TEXTS)) == expected
    assert all(name in (folder / "summary.html").read_text("utf-8") for name in names)


def test_only_new_topics_are_listed(run, tutorial, browse):
    folder, printed = tutorial
    assert "does not know 1 topic, with 6 of the 27 rows" in printed
    options = "--model", folder / "model", "--json", "--out", folder / "new.html"
    result = json.loads(run("discover", folder / "march.xlsx", *options).stdout)
    [new] = result["topics"]
    assert (new["row_numbers"], len(result["known_topics"])) == ([*range(22, 28)], 3)
    assert "kettle" in new["name"]
    familiarity = syngraph.load(folder / "model").familiarity(NEW).mean()
    assert new["familiarity"] == pytest.approx(familiarity, abs=1e-3)
    cells = browse(folder / "new.html").locator("tbody > :first-child > *").all_inner_texts()
    assert cells == [new["name"], "6", "22.2%", f"{familiarity:.2f}", new["nearest_label"]]
    assert not syngraph.discover(TEXTS, model=folder / "model").topics


def test_texts_without_words_get_numbered_topics(run, put):
    file = put("12345\n:-) :-)\n", "lines.txt")
    run("discover", file, "--out", out := file.with_name("names.txt"))
    assert list(read_label_names(out)) == ["topic 1", "topic 2"]


@pytest.mark.parametrize(
    ("texts", "options", "message"),
    [
        (["Same", "same ", None], {}, "in 1 different text"),
        (TEXTS, {"topics": 22}, "from 1 to 21"),
        (TEXTS, {"topics": 2.5}, "whole number"),
        ("one text", {}, "must be a list"),
        (TEXTS, {"model": 3}, "must be a classifier"),
    ],
)
def test_bad_arguments_are_refused(texts, options, message):
    with pytest.raises(syngraph.InputError, match=message):
        syngraph.discover(texts, **options)


def test_a_model_without_familiarity_is_refused(run, sheet, model):
    assert "cannot tell which" in run("discover", sheet, "--model", model, status=2).stderr


def test_edited_names_are_not_replaced(run, sheet, put):
    names = put("my own label\n", "names.txt")
    assert "--overwrite" in run("discover", sheet, "--out", names, status=2).stderr
    assert names.read_text() == "my own label\n"
