import json
from collections import Counter

import numpy as np
import openpyxl
import pytest

from syngraph.data.example import Example
from syngraph.data.targets import Target
from syngraph.explain import summary
from syngraph.explain.mentions import mentions, spelling_key, target_keys
from syngraph.models.model import Model
from syngraph.models.runtime import Runtime
from syngraph.parsing.registry import load_parser
from syngraph.viz.colours import label_colours
from tests.support.samples import (
    EMOJI,
    HOSTILE,
    OPINIONS,
    QUICK_OPTIONS,
    THINGS,
    WIDTHS,
    reviews,
    write_csv,
)

LABELS = {"positive": "<b>good</b> 👍🏽", "negative": "=1+1 " + "long " * 20 + "🇫🇷"}


@pytest.fixture(autouse=True)
def fewer_attributions(monkeypatch):
    monkeypatch.setattr(summary, "_MIN_ATTRIBUTIONS", 160)


def phrases_in(text, *targets):
    [tree] = load_parser("spacy", "en").parse([text])
    found = mentions(Example(1, text, tree=tree, targets=targets)).values()
    return {summary.Mention(Example(1, text, tree=tree), words).text for words in found}


def test_spellings_share_a_key_and_other_words_do_not():
    for alike in (["E-mail", "email", "e mail"], ["café", "CAFE\u0301", "cafe"], ["👍🏽", "👍"]):
        assert len(set(map(spelling_key, alike))) == 1
    assert len(set(map(spelling_key, ["good", "god", "か", "が", "कम", "काम", "👍", "👎"]))) == 8


def test_phrases_hang_together_and_have_a_content_word():
    found = phrases_in("The set-up is not easy, and it doesn't work.")
    assert {"set-up", "not easy", "doesn't work", "work"} <= found
    assert not found & {"The", "is not", "n't work", "easy, and", "work.", "and it"}
    assert phrases_in("A poor battery", Target("battery", 7, 14)) == {"poor", "A poor"}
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
    assert lines[0] == "negative: 120 rows"
    assert {line.split()[0] for line in lines[2:6]} == set(OPINIONS["negative"])
    assert "positive: 0 rows" in lines
    assert "over a sample" in lines[-1]


def test_a_weight_is_the_phrases_shapley_value_and_memory_is_bounded(model, monkeypatch):
    def summed(predictor, label, kept):
        worth = dict.fromkeys(OPINIONS[label], 2.0)
        texts = ([example.parsed.words[at] for at in words] for example, words in kept)
        return np.array([sum(worth.get(word, 0.01) for word in text) for text in texts])

    monkeypatch.setattr(summary, "log_odds_keeping", summed)
    for name, value in {"_KEPT_ROWS": 80, "_MIN_KEPT_ROWS": 1, "_MAX_COUNTED": 200}.items():
        monkeypatch.setattr(summary, name, value)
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
    expected = Counter(zip(merged, (line["label"] for line in labelled), strict=True))
    counts = {(x["text"], y): n for x in found["targets"] for y, n in x["labels"].items()}
    assert +Counter(counts) == expected
    assert found["targets"][0]["text"] == "film"
    assert found["rows"] == 261


def test_the_workbook_has_numbers_charts_and_no_formula(run, awkward, tmp_path):
    found = json.loads(run("summarize", *awkward, "--out", tmp_path / "a.xlsx", "--json").stdout)
    book = openpyxl.load_workbook(tmp_path / "a.xlsx")
    assert book.sheetnames == ["Labels", "Phrases", "Targets", "About"]
    _, *counts = book["Labels"].values
    assert counts == [(name, label["rows"]) for name, label in found["labels"].items()]
    _, first, *_ = book["Phrases"].values
    phrase = found["labels"][first[0]]["phrases"][0]
    assert first[1:5] == (
        phrase["text"],
        phrase["rows"],
        round(phrase["weight"], 2),
        phrase["examples"][0],
    )
    assert [len(sheet._charts) for sheet in book] == [1, 0, 1, 0]
    assert {cell.data_type for sheet in book for row in sheet for cell in row} == {"s", "n"}


def test_the_page_keeps_text_as_text_and_a_label_in_its_colour(run, awkward, tmp_path, browse):
    assert not run("summarize", *awkward, "--out", tmp_path / "a.html").stdout
    for width in WIDTHS:
        page = browse(tmp_path / "a.html", width)
        assert page.locator("h1").inner_text() == "Summary of a&b.csv"
        assert "<script>alert(1)</script>" in page.locator("#targets").inner_text()
        assert not page.locator("b").count()
        good = page.locator("article", has_text=LABELS["positive"])
        colour = label_colours(LABELS.values())[LABELS["positive"]]
        assert all(colour in bar.get_attribute("style") for bar in good.locator(".bar").all())
        phrase = good.locator("details").first
        phrase.locator("summary").press("Enter")
        assert phrase.locator("mark").first.inner_text() == phrase.locator("bdi").first.inner_text()


def test_wrong_requests_are_refused(run, model, file, tmp_path):
    for arguments, message in (
        (["--out", tmp_path / "a.csv"], "must end in .html or .xlsx"),
        (["--find-targets", "--out", tmp_path / "a.html"], "one target a row"),
        (["--find-targets", "--target-column=a"], "not both"),
    ):
        assert message in run("summarize", model, file, *arguments, status=2).stderr
    assert not list(tmp_path.iterdir())


def test_spellings_of_a_target_are_merged_and_different_products_are_not():
    same = [("Wi-Fi", "wifi", "wi fi"), ("price", "prices", "Prices")]
    apart = ["C", "C#", "C++", "1.5", "15", "iPhone 6", "iPhone 6s", "Windows", "window", "rosé"]
    keys = target_keys([*apart, "rose", *same[0], *same[1]])
    assert [len({keys[x] for x in group}) for group in same] == [1, 1]
    assert len(set(keys.values())) == len(apart) + 3
