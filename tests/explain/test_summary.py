import datetime
import json
import re
from collections import Counter, defaultdict

import numpy as np
import openpyxl
import pytest

import syngraph
from syngraph.data.example import Example
from syngraph.data.targets import Target
from syngraph.explain import key_phrases, summary
from syngraph.explain.mentions import mentions, spelling_key
from syngraph.models.model import Model
from syngraph.models.runtime import Runtime
from syngraph.parsing.registry import load_parser
from syngraph.viz.colours import label_colours, tint
from tests.support import documents
from tests.support.samples import (
    EMOJI,
    HOSTILE,
    OPINIONS,
    QUICK,
    QUICK_OPTIONS,
    THINGS,
    WIDTHS,
    reviews,
    write_csv,
)

LABELS = {"positive": "<b>good</b> 👍🏽", "negative": "=1+1 " + "long " * 20 + "🇫🇷"}


@pytest.fixture(autouse=True)
def fewer_attributions(monkeypatch):
    monkeypatch.setattr(key_phrases, "_MIN_ATTRIBUTIONS", 160)


def phrases_in(text, *targets):
    [tree] = load_parser("spacy", "en").parse([text])
    found = mentions(Example(1, text, tree=tree, targets=targets)).values()
    return {key_phrases.Mention(Example(1, text, tree=tree), words).text for words in found}


def test_spellings_share_a_key_and_other_words_do_not():
    for alike in (["E-mail", "email", "e mail"], ["café", "CAFE\u0301", "cafe"], ["👍🏽", "👍"]):
        assert len(set(map(spelling_key, alike))) == 1
    assert len(set(map(spelling_key, ["good", "god", "か", "が", "कम", "काम", "👍", "👎"]))) == 8


def test_phrases_hang_together_and_have_a_content_word():
    found = phrases_in("The set-up is not easy, and it doesn't work.")
    assert {"set-up", "not easy", "doesn't work", "work"} <= found
    assert not found & {"The", "is not", "n't work", "easy, and", "work.", "and it"}
    assert phrases_in("A poor battery", Target("battery", 7, 14)) == {"poor"}
    assert not phrases_in("She has called three times for a refund") & {"has", "times for"}
    mixed = "The pizza was very greasy and the service was slow"
    assert phrases_in(mixed, Target("pizza", 4, 9)) == {"greasy", "very greasy", "was very greasy"}
    assert phrases_in(mixed, Target("service", 34, 41)) == {"slow", "was slow"}
    assert all(phrases_in(emoji) == {emoji} for emoji in EMOJI)


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    texts = [text for text, _ in reviews()]
    texts += ["The story was GREAT.", " ", f"It was dull {HOSTILE}", f"{' '.join(EMOJI)} superb"]
    return write_csv(tmp_path_factory.mktemp("new") / "new.csv", zip(texts), ["text"])


def test_counts_are_those_of_predict_and_the_deciding_words_lead(run, model, file):
    found = json.loads(run("summarize", model, file, "--json").stdout)
    lines = list(map(json.loads, run("predict", model, file, "--format=jsonl").stdout.splitlines()))
    assert (found["rows"], found["unlabelled"], "targets" in found) == (len(lines), 1, False)
    for name, label in found["labels"].items():
        texts = [line["text"].lower() for line in lines if line["label"] == name]
        assert label["rows"] == len(texts)
        assert {phrase["text"] for phrase in label["phrases"][:4]} == set(OPINIONS[name])
        for phrase in label["phrases"][:4]:
            assert phrase["rows"] == sum(phrase["text"] in text for text in texts)
            assert all(phrase["text"] in example.lower() for example in phrase["examples"])
            assert phrase["examples"] == [lines[row - 1]["text"] for row in phrase["example_rows"]]
        strengths = [phrase["rows"] * phrase["weight"] for phrase in label["phrases"]]
        assert strengths == sorted(strengths, reverse=True)


def test_a_file_of_one_label_has_its_reasons_and_not_its_commonest_words(run, model):
    texts = "\n".join(text for text, label in reviews() if label == "negative")
    lines = run("summarize", model, "-", "--top=4", stdin=texts).stdout.splitlines()
    assert lines[0].split()[:4] == ["feature", "complaints", "praise", "rows"]
    lines = lines[6:]
    assert lines[0] == "negative: 120 rows"
    assert {line.split()[0] for line in lines[2:6]} == set(OPINIONS["negative"])
    assert "positive: 0 rows" in lines
    assert "over a sample" in lines[-1]


def test_a_weight_is_the_phrases_shapley_value_and_memory_is_bounded(model, monkeypatch):
    def summed(predictor, label, kept):
        worth = dict.fromkeys(OPINIONS[label], 2.0)
        texts = ([example.parsed.words[at] for at in words] for example, words in kept)
        return np.array([sum(worth.get(word, 0.01) for word in text) for text in texts])

    monkeypatch.setattr(key_phrases, "log_odds_keeping", summed)
    for name, value in {"_KEPT_ROWS": 80, "_MIN_KEPT_ROWS": 1, "_MAX_COUNTED": 200}.items():
        monkeypatch.setattr(key_phrases, name, value)
    predictor = Model.load(model).predictor(Runtime.choose("cpu"))
    rows = [Example(row, text) for row, (text, _) in enumerate(reviews(), start=1)]
    found = summary.summarize(predictor, predictor.predict(rows), top=10)
    assert found.explained <= 80
    assert found == summary.summarize(predictor, predictor.predict(rows), top=10)
    for name, label in found.labels.items():
        assert {(x.text, x.rows, round(x.weight, 6)) for x in label.phrases} == {
            (word, 30, 2) for word in OPINIONS[name]
        }


@pytest.fixture(scope="module")
def awkward(run, tmp_path_factory):
    """A one-target model and a file for it, with markup and emoji in labels, targets and texts."""
    folder = tmp_path_factory.mktemp("awkward")
    rows = [
        (text, next(w for w in text.split() if w in THINGS), LABELS[y]) for text, y in reviews()
    ]
    rows += [(f"{HOSTILE} {x} was dull", HOSTILE, LABELS["negative"]) for x in EMOJI * 4]
    rows += [("I found the films great.", "films", LABELS["positive"])]
    file = write_csv(folder / "a&b.csv", rows, ("text", "aspect", "label"))
    arguments = ("--model=syntax-cnn", "--target-column=aspect", "--no-report", *QUICK_OPTIONS)
    run("train", file, "--out", folder / "model", *arguments, "--set=training.epochs=8")
    return folder / "model", file


@pytest.mark.parametrize("finding", [[], ["--find-targets"]])
def test_targets_are_counted_by_label(run, awkward, finding):
    found = json.loads(run("summarize", *awkward, "--json", *finding).stdout)
    lines = run("predict", *awkward, "--format=jsonl", *finding).stdout.splitlines()
    labelled = [line for line in map(json.loads, lines) if line["label"]]
    merged = (line["targets"][0]["text"].replace("films", "film") for line in labelled)
    distinct = {(x, line["label"], line["row"]) for x, line in zip(merged, labelled, strict=True)}
    expected = Counter(each[:2] for each in distinct)
    counts = {(x["text"], y): n for x in found["targets"] for y, n in x["labels"].items()}
    assert +Counter(counts) == expected
    assert found["targets"][0]["text"] == "film"
    assert found["rows"] == 261


def test_the_workbook_has_numbers_charts_and_no_formula(run, awkward, tmp_path):
    found = json.loads(run("summarize", *awkward, "--out", tmp_path / "a.xlsx", "--json").stdout)
    book = openpyxl.load_workbook(tmp_path / "a.xlsx")
    assert book.sheetnames == ["Labels", "Phrases", "Features", "Opinions", "About"]
    _, *counts = book["Labels"].values
    assert counts == [(name, label["rows"]) for name, label in found["labels"].items()]
    _, *features = book["Features"].values
    assert [x[1:4] for x in features] == [
        (*x["labels"].values(), x["rows"]) for x in found["features"]
    ]
    _, first, *_ = book["Phrases"].values
    phrase = found["labels"][first[0]]["phrases"][0]
    assert first[1:5] == (
        phrase["text"],
        phrase["rows"],
        round(phrase["weight"], 2),
        phrase["examples"][0],
    )
    assert [len(sheet._charts) for sheet in book] == [1, 0, 1, 0, 0]
    assert {cell.data_type for sheet in book for row in sheet for cell in row} == {"s", "n"}


def test_the_page_keeps_text_as_text_and_a_label_in_its_colour(run, awkward, tmp_path, browse):
    assert not run("summarize", *awkward, "--out", tmp_path / "a.html").stdout
    for width in WIDTHS:
        page = browse(tmp_path / "a.html", width)
        assert page.locator("h1").inner_text() == "Summary of a&b.csv"
        assert "<script>alert(1)</script>" in page.locator("#features").inner_text()
        assert not page.locator("b").count()
        phrase = page.locator("#phrases table").first.locator("tbody").first
        phrase.locator("summary").press("Enter")
        mark, colours = phrase.locator("mark").first, label_colours(LABELS.values())
        assert mark.inner_text() == phrase.locator("bdi").first.inner_text()
        [label] = (x for x in colours if x[:9] in page.locator("#phrases h3").first.inner_text())
        assert tint(colours[label], 0.5) in mark.get_attribute("style")


def test_wrong_requests_are_refused(run, model, file, tmp_path):
    for arguments, message in (
        (["--out", tmp_path / "a.csv"], "must end in .html or .xlsx"),
        (["--find-targets", "--out", tmp_path / "a.html"], "one target a row"),
        (["--find-targets", "--target-column=a"], "not both"),
    ):
        assert message in run("summarize", model, file, *arguments, status=2).stderr
    assert not list(tmp_path.iterdir())


MIXED = [
    "The plot was dull and tedious, but the music was great.",
    "The plot was dull. Honestly, the plot was dull!",
    " ",
    "The film was superb. The plot was great.",
    "The Movie was awful.",
    "The music was lovely.",
]


def opinions_of(found):
    return {
        feature["text"]: {(x["text"], x["label"]): x["row_numbers"] for x in feature["opinions"]}
        for feature in found["features"]
    }


def test_each_opinion_has_its_own_feature_and_label_and_a_row_counts_once(run, model, tmp_path):
    file = write_csv(tmp_path / "new.csv", zip(MIXED, range(6), strict=True), ["text", "id"])
    found = json.loads(run("summarize", model, file, "--json").stdout)
    assert opinions_of(found) == {
        "plot": {
            ("dull", "negative"): [1, 2],
            ("tedious", "negative"): [1],
            ("great", "positive"): [4],
        },
        "film": {("superb", "positive"): [4], ("awful", "negative"): [5]},
        "music": {("great", "positive"): [1], ("lovely", "positive"): [6]},
    }
    plot, film, _ = found["features"]
    assert (plot["rows"], plot["mentions"], plot["labels"]["negative"]) == (3, 4, 2)
    assert film["spellings"] == ["film", "Movie"]
    in_python = syngraph.load(model).summarize(MIXED, top=2)
    assert in_python.to_dict()["features"] == [plot, film]
    assert "Most complained about" in in_python._repr_html_()


@pytest.mark.parametrize("width", WIDTHS)
def test_the_page_gives_its_findings_first_and_each_count_is_right(
    run, model, tmp_path, browse, width
):
    texts = [text for text, _ in reviews()[:150] if "found" not in text] + MIXED[:2]
    file = write_csv(
        tmp_path / "new.csv", zip(texts, range(len(texts)), strict=True), ["text", "id"]
    )
    run("summarize", model, file, "--out", tmp_path / "a.html")
    rows = defaultdict(set)
    for row, text in enumerate(texts):
        for thing, word in re.findall(r"(\w+) (?:was|is really) (\w+)", text):
            rows[thing, word in OPINIONS["positive"]].add(row)

    page = browse(tmp_path / "a.html", width)
    header = page.inner_text("header")
    assert all(x in header for x in ("new.csv", "model", "predictions"))
    assert page.get_attribute("time", "datetime") == datetime.date.today().isoformat()
    lines = page.locator("#features tbody")
    counts = {}
    for line in lines.all():
        name, _, *numbers = line.locator("tr").first.locator("th, td").all_text_contents()
        counts[name] = list(map(int, numbers))
    assert set(counts) == set(THINGS)
    for thing in THINGS:
        negative, positive = rows[thing, False], rows[thing, True]
        assert counts[thing] == [len(negative), len(positive), len(negative | positive)]
    first = next(iter(counts))
    assert page.inner_text("#findings li").startswith(f"{first} in {counts[first][0]} rows: ")

    assert not page.locator("blockquote:visible").count()
    lines.first.locator("summary").press("Enter")
    assert lines.first.locator("blockquote:visible").count() > 3
    page.locator("#features").get_by_role("button", name="feature").click()
    assert lines.locator("summary").all_inner_texts() == sorted(counts, key=str.lower)
    page.emulate_media(media="print")
    assert page.locator("blockquote:visible").count() == page.locator("blockquote").count()


def test_an_extractors_relations_are_its_opinions(run, extractor, extractor_folder, tmp_path):
    texts = [each["text"] for each in documents.documents(20)]
    expected = defaultdict(lambda: defaultdict(set))
    for row, each in enumerate(extractor.predict(texts), start=1):
        for head, tail, label, _ in each.relations:
            expected[each.spans[head].text][each.spans[tail].text, label].add(row)
    file, page = write_csv(tmp_path / "new.csv", zip(texts), ["text"]), tmp_path / "a.html"
    options = "--json", "--top=99", "--out", page
    found = json.loads(run("summarize", extractor_folder, file, *options).stdout)
    assert found == extractor.summarize(texts, top=99).to_dict()
    assert opinions_of(found) == {
        name: {key: sorted(rows) for key, rows in own.items()} for name, own in expected.items()
    }
    assert expected
    assert "Most mentioned" in page.read_text("utf-8")


@pytest.mark.parametrize("sentiment", [True, False])
def test_complaints_are_told_from_topics_without_the_labels_names(sentiment):
    words = {
        0: ["bad", "poor", "terrible", "awful"],
        1: ["good", "great", "excellent", "wonderful"],
    }
    rows = [
        (f"The {thing} was {word}.", label if sentiment else at % 2)
        for label in words
        for word in words[label]
        for at, thing in enumerate(THINGS)
    ]
    model = syngraph.Classifier(
        "textcnn", vectors="learned", settings=QUICK | {"training.epochs": 20}
    )
    found = model.fit(*zip(*rows, strict=True)).summarize(["The plot was bad."])
    assert (found.sentiment and found.sentiment.negative) == (("0",) if sentiment else None)
