import html
import json
import os
import re
import shutil

import pytest
from markdown_it import MarkdownIt
from playwright.sync_api import expect

import syngraph
from syngraph.evaluation.report import Report
from tests.support.samples import HOSTILE, SMALL_OPTIONS, reviews, write_csv

REPORTING = [option for option in SMALL_OPTIONS if option != "--no-report"]
FLIPPED = {"positive": "negative", "negative": "positive"}
ODD = "</select><b>🇫🇷"


@pytest.fixture(scope="module")
def mislabelled(tmp_path_factory):
    """Twenty rows, of which the first three have the wrong label."""
    rows = [(f"{text} Zanzibar", label) for text, label in reviews()[200:220]]
    rows[0] = (f"{rows[0][0]} {HOSTILE}", rows[0][1])
    rows[:3] = [(text, FLIPPED[label]) for text, label in rows[:3]]
    return write_csv(tmp_path_factory.mktemp("mislabelled") / "new.csv", rows)


def cells(page, table):
    return [row.locator("th, td").all_inner_texts() for row in page.locator(f"#{table} tr").all()]


def test_the_report_has_the_metrics_and_explains_the_worst_mistakes(
    run, model, mislabelled, tmp_path, browse
):
    result = run("evaluate", model, mislabelled, "--json", "--report", tmp_path / "r.html")
    metrics, page = json.loads(result.stdout), browse(tmp_path / "r.html")
    assert metrics["accuracy"] == 0.85
    # Wilson's interval for 17 of 20.
    assert "85.0%\n64.0% to 94.8%" in page.locator(".figures").inner_text()
    assert page.get_by_alt_text("Training loss").is_visible()
    assert [row[:5] for row in cells(page, "labels")[1:3]] == [
        [name, str(of["rows"]), *(f"{of[key]:.1%}" for key in ("precision", "recall", "f1"))]
        for name, of in metrics["per_label"].items()
    ]
    matrix = [[int(n.replace("·", "0")) for n in row[1:]] for row in cells(page, "confusion")[1:]]
    assert matrix == metrics["confusion"]["counts"]

    predicted = run("predict", model, mislabelled, "--format=jsonl").stdout.splitlines()[:3]
    surest = sorted(map(json.loads, predicted), key=lambda found: -max(found["scores"].values()))
    texts = [found["text"].replace("\x1b", "\\x1b") for found in surest]
    assert not page.locator(".explanation:visible").count()
    for row in page.locator(".mistake").all():
        row.click()
    assert page.locator(".mistake .text").all_inner_texts() == texts
    assert page.locator(".mistake svg:visible").count() == 3
    assert not page.get_by_role("navigation").is_visible()


@pytest.fixture(scope="module")
def many_mistakes(run, model, tmp_path_factory):
    """A report on 70 wrong rows and 10 right ones, and the true label of each wrong row."""
    folder = tmp_path_factory.mktemp("many")
    rows = [(f"{text} 👍🏽 <i>", label) for text, label in reviews()[:80]]
    rows[:70] = [(x, FLIPPED[label] if at > 2 else ODD) for at, (x, label) in enumerate(rows[:70])]
    run("evaluate", model, write_csv(folder / "rows.csv", rows), "--report", folder / "r.html")
    return folder / "r.html", {row: label for row, (_, label) in enumerate(rows[:70], start=1)}


def listed(page):
    lines = page.locator(".mistake:visible").all_inner_texts()
    return [int(re.match(r"Row (\d+)", line)[1]) for line in lines]


def test_every_mistake_is_on_some_page_with_its_reason(browse, many_mistakes):
    (path, truth), width = many_mistakes, 390
    page, seen = browse(path, width), []
    for status in ("1 to 25 of 70", "26 to 50 of 70", "51 to 70 of 70"):
        expect(page.get_by_role("status")).to_have_text(status)
        seen += listed(page)
        page.get_by_text("Next", exact=True).press("Enter")
    assert sorted(seen) == list(truth)
    assert page.locator(".mistake .text").count() == 70

    last = page.locator(".mistake").last
    last.locator("summary").press("Enter")
    assert last.locator(".text").inner_text().endswith("👍🏽 <i>")
    assert "Explained in parts" in last.inner_text()
    in_full = page.locator(".mistake:has(svg)").count()
    assert f"done for the first {in_full} rows" in page.inner_text("#mistakes")
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    page.go_back()
    expect(page.get_by_role("status")).to_have_text("26 to 50 of 70")


def test_mistakes_are_filtered_by_hand_and_from_the_matrix(browse, many_mistakes):
    path, truth = many_mistakes
    page = browse(path)
    page.get_by_label("True label").select_option(label=ODD)
    assert sorted(listed(page)) == [1, 2, 3]
    page.get_by_label("Predicted label").select_option(label=ODD)
    assert (listed(page), page.inner_text("[role=status]")) == ([], "No mistake has these labels.")

    count = list(truth.values()).count("negative")
    page.locator("#confusion tbody tr", has_text="negative").get_by_role("link").click()
    expect(page.get_by_role("status")).to_have_text(f"1 to 25 of {count}")
    expect(page.get_by_role("status")).to_be_in_viewport()
    assert {truth[row] for row in listed(page)} == {"negative"}
    assert page.locator("[name=predicted] :checked").text_content() == "positive"


def test_without_scripts_every_mistake_is_listed(browser, many_mistakes):
    page = browser.new_page(java_script_enabled=False)
    page.goto(many_mistakes[0].as_uri())
    assert page.locator(".mistake:visible").count() == 70


def test_what_qualifies_the_metrics_stands_under_them(run, model, tmp_path):
    file = write_csv(tmp_path / "rows.csv", [(text, FLIPPED[x]) for text, x in reviews()[:30]])
    options = ["--json", "--no-texts", "--report", tmp_path / "r.html"]
    notes = json.loads(run("evaluate", model, file, "--include-seen", *options).stdout)["notes"]
    shown = re.findall('class="caveat">(.*)</p>', (tmp_path / "r.html").read_text("utf-8"))
    assert list(map(html.unescape, shown)) == notes != []


def test_past_a_limit_mistakes_are_quoted_without_reasons(
    run, model, mislabelled, tmp_path, monkeypatch
):
    monkeypatch.setattr("syngraph.evaluation.report._WORDS_EXPLAINED", 1)
    run("evaluate", model, mislabelled, "--report", tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text("utf-8")
    assert (page.count('<details class="mistake"'), page.count('<div class="mistake"')) == (1, 2)
    assert "zanzibar" in page.partition('<div class="mistake"')[2].lower()
    assert "The last rows are not explained." in page


def test_a_report_for_sharing_has_no_word_of_the_texts(run, model, mislabelled, tmp_path):
    copy = shutil.copytree(model, tmp_path / "copy", ignore=shutil.ignore_patterns("history*"))
    run("evaluate", copy, mislabelled, "--report", tmp_path / "r.html", "--no-texts")
    page = (tmp_path / "r.html").read_text("utf-8")
    assert "zanzibar" not in page.lower()
    assert sorted(re.findall(r"Row (\d+),", page)) == ["1", "2", "3"]


def test_the_wrong_rows_are_quoted_only_outside_the_model(run, prepared, mislabelled, tmp_path):
    out, theirs = tmp_path / "model", tmp_path / "model.mistakes.html"
    out.mkdir(mode=0o700)
    theirs.write_bytes(b"mine")
    train = ["train", prepared, "--test", mislabelled, "--out", out, *REPORTING]
    printed, beside = run(*train).stdout, tmp_path / "model.mistakes-2.html"
    assert not [path.name for path in out.iterdir() if b"zanzibar" in path.read_bytes().lower()]
    page, card = ((out / name).read_text("utf-8") for name in ("report.html", "README.md"))
    assert "20 test rows" in page
    assert "The accuracy is **85.0%**" in card
    assert "report.html" in printed
    assert beside.name in printed
    assert "Zanzibar" in beside.read_text("utf-8")
    assert os.name != "posix" or not beside.stat().st_mode & 0o077

    (out / "report.html").chmod(0o600)
    assert "mistakes" not in run(*train, "--no-texts", "--overwrite", "--epochs=1").stdout
    assert sorted(tmp_path.iterdir()) == [out, theirs]
    assert theirs.read_bytes() == b"mine"
    assert os.name != "posix" or not (out / "report.html").stat().st_mode & 0o077


@pytest.mark.parametrize("lexicon", [True, False])
def test_the_card_says_that_a_lexicon_gives_words_away(run, prepared, tmp_path, lexicon):
    head = ["--model=rnn-capsule", "--vectors=learned", f"--set=head.lexicon={lexicon}".lower()]
    run("train", prepared, "--out", tmp_path / "model", *head, "--epochs=1", "--no-report")
    assert ("lexicon in" in (tmp_path / "model" / "README.md").read_text("utf-8")) == lexicon


def test_labels_stay_text_and_multi_label_rows_are_reported(run, tmp_path, browse):
    names = {"positive": "<script>alert(1)</script>👍🏽", "negative": "*a* [b](c) `d` _e_ | \x1b"}
    rows = [(text, names[x] + ";sure" * ("really" in text)) for text, x in reviews()[:120]]
    file, out = write_csv(tmp_path / "rows.csv", rows), tmp_path / "model"
    run(
        "train",
        file,
        "--label-separator",
        ";",
        "--out",
        out,
        *REPORTING,
        "--epochs",
        1,
        "--no-texts",
        "--set=labels.joined_rows=0",
    )
    shown = [names["negative"].replace("\x1b", "\\x1b"), names["positive"], "sure"]

    page = browse(out / "report.html", 390)
    assert "validation rows" in page.inner_text("body")
    assert [row[0] for row in cells(page, "labels")[1:4]] == shown
    assert cells(page, "commonest")[1:]
    expected = page.locator(".mistake", has_text=re.compile("sure, predicted")).count()
    page.get_by_label("True label").select_option(label="sure")
    assert len(listed(page)) == expected > 0
    card = MarkdownIt().enable("table").render((out / "README.md").read_text("utf-8"))
    (tmp_path / "card.html").write_text(card, "utf-8")
    first_cells = browse(tmp_path / "card.html").locator("td:first-child").all_inner_texts()
    assert first_cells[:3] == shown

    scored = ["evaluate", out, file, "--label-separator", ";", "--threshold", 0.2, "--json"]
    scored += ["--include-seen", "--no-texts"]
    accuracy = json.loads(run(*scored, "--report", tmp_path / "low.html").stdout)["accuracy"]
    page = browse(tmp_path / "low.html", 390)
    [(one, several)] = [row[1:] for row in cells(page, "thresholds") if row[0] == "0.2"]
    share = sum(";sure" in labels for _, labels in rows) / len(rows)
    mean = (1 - share) * float(one.rstrip("%")) + share * float(several.rstrip("%"))
    assert mean == pytest.approx(100 * accuracy, abs=0.1)
    assert "It is now 0.2." in page.inner_text("body")


def test_few_rows_give_a_report_without_metrics(run, tmp_path):
    file, out = write_csv(tmp_path / "few.csv", reviews()[:10]), tmp_path / "model"
    run("train", file, "--out", out, *REPORTING, "--epochs", 1)
    assert "No rows were held out" in (out / "report.html").read_text("utf-8")
    run("train", file, "--out", out, *SMALL_OPTIONS, "--epochs", 1, "--overwrite")
    assert not (out / "report.html").exists()


def test_a_report_that_fails_loses_no_model(run, tmp_path, monkeypatch):
    def interrupted(self):
        raise KeyboardInterrupt

    monkeypatch.setattr(Report, "page", interrupted)
    file, out = write_csv(tmp_path / "few.csv", reviews()[:10]), tmp_path / "model"
    run("train", file, "--out", out, *REPORTING, "--epochs", 1, status=1)
    assert syngraph.load(out).predict(["dull"])[0] in FLIPPED


def test_a_report_is_refused_before_the_work(run, model, mislabelled, tmp_path):
    for options in (
        ["--report", mislabelled],
        ["--report", mislabelled / "r.html"],
        ["--no-texts"],
    ):
        assert "CSV" not in run("evaluate", model, mislabelled, *options, status=2).stderr
