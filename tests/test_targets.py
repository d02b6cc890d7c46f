"""Rows with targets, from a file or a list to what is predicted, explained and served."""

import asyncio
import csv
import json
import random
import re
from itertools import permutations, product

import numpy as np
import openpyxl
import pytest
import torch
from playwright.sync_api import expect
from sklearn.base import clone
from support.targets import official_f1

import syngraph
from syngraph.models.features.transformer import Transformer
from syngraph.models.model import Model
from syngraph.models.runtime import Runtime
from syngraph.parsing.spacy import SpacyParser
from syngraph.serve.app import RequestLimits, create_app
from syngraph.serve.batcher import Batcher
from syngraph.storage.manifest import MODEL
from syngraph.transforms import PruneToTargets, RandomTree
from syngraph.viz.trees import nodes_of
from tests.support.processes import needs_fork, serving
from tests.support.samples import HOSTILE, QUICK_OPTIONS, WIDTHS, small_settings, write_csv
from tests.support.tiny_encoders import SMALL_BERT

pytestmark = pytest.mark.xdist_group("targets")

FEATURES = "screen battery keyboard price".split()
OPINIONS = {"great": "good", "lovely": "good", "awful": "bad", "poor": "bad"}
HEADER = ("text", "aspect", "label")
REVIEW = "The screen is great, but the battery is awful."
FIRE = ("The fire was caused by a spark from the old stove.", "fire", "spark")
FAST = {"training.learning_rate": 0.01, "training.batch_size": 16, "training.epochs": 6}
_NO_DROPOUT = ("context.input_dropout", "context.dropout", "context.word_dropout", "head.dropout")
SMALL = FAST | dict.fromkeys(_NO_DROPOUT, 0) | {"context.width": 32}


def aspects():
    """Each sentence has two features of opposite labels, so only the target can decide."""
    pairs = [(a, b) for a, b in permutations(OPINIONS, 2) if OPINIONS[a] != OPINIONS[b]]
    sentences = list(product(permutations(FEATURES, 2), pairs))
    random.Random(0).shuffle(sentences)
    return [
        (f"The {things[0]} is {said[0]}, but the {things[1]} is {said[1]}.", thing, OPINIONS[word])
        for things, said in sentences
        for thing, word in zip(things, said, strict=True)
    ]


ROWS = aspects()
X, Y = [row[:2] for row in ROWS], [row[2] for row in ROWS]


def lines(result):
    return list(map(json.loads, result.stdout.splitlines()))


def manifest(folder):
    return MODEL.read_manifest(folder)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("aspects")
    write_csv(folder / "train.csv", ROWS[:160], HEADER)
    write_csv(folder / "test.csv", ROWS[160:], HEADER)
    return folder


@pytest.fixture(scope="module")
def aspect_model(run, folder, tmp_path_factory):
    prepared, model = (tmp_path_factory.mktemp("out") / name for name in ("prepared", "model"))
    run("preprocess", folder, "--target-column=aspect", "--out", prepared)
    settings = (f"--set={key}={value}" for key, value in SMALL.items())
    run("train", prepared, "--out", model, f"--encoder={SMALL_BERT}", *settings)
    return model


@pytest.fixture(scope="module")
def relation_model():
    """Which of the two comes first."""
    rows = [(text, *text.split()[1::5]) for text, _, _ in ROWS[:80:2]]
    rows += [(text, second, first) for text, first, second in rows]
    model = syngraph.Classifier(vectors="learned", settings=SMALL | {"features.learned_width": 8})
    return model.fit(rows, ["forward"] * 40 + ["backward"] * 40)


def test_a_model_answers_by_target_and_remembers_its_column(run, aspect_model, folder):
    assert json.loads(run("evaluate", aspect_model, folder, "--json").stdout)["accuracy"] == 1
    asked = ["predict", aspect_model, "--text", REVIEW, "--target=Battery", "--target=screen"]
    assert [(x["targets"], x["label"]) for x in lines(run(*asked, "--format=jsonl"))] == [
        ([{"text": "battery", "start": 29, "end": 36}], "bad"),
        ([{"text": "screen", "start": 4, "end": 10}], "good"),
    ]
    assert run(*asked).stdout.splitlines()[1].split()[:3] == ["1", "battery", "bad"]
    assert "1 a row, from 'aspect'" in run("info", aspect_model).stdout
    assert '("a new text", "its target")' in (aspect_model / "README.md").read_text("utf-8")


def test_choices_overrule_what_the_default_takes_with_targets(run, aspect_model, tmp_path):
    settings = manifest(aspect_model).settings
    assert (settings.context.kind, settings.context.width) == ("target-syntax", 32)
    # The file asks for what the default has for whole texts.
    toml = tmp_path / "mine.toml"
    toml.write_text("[training]\nbatch_size = 24\n[context]\nwidth = 8", encoding="utf-8")
    options = ["--target-column=aspect", f"--encoder={SMALL_BERT}", "--epochs=1", "--no-report"]
    file = write_csv(tmp_path / "rows.csv", ROWS[:20], HEADER)
    run("train", file, "--out", tmp_path / "model", "--model", toml, *options)
    settings = manifest(tmp_path / "model").settings
    assert (settings.training.batch_size, settings.context.width) == (24, 8)
    assert settings.head.kind == "target-capsules"
    twin = clone(syngraph.load(tmp_path / "model")).fit(X[:20], Y[:20])
    twin.save(tmp_path / "twin")
    assert manifest(tmp_path / "twin").settings.training == settings.training


def test_found_targets_get_a_row_each_and_a_text_with_none_keeps_one(run, aspect_model, tmp_path):
    rows = [(REVIEW, "=1+1"), ("But it is great.", "b"), (" ", "c")]
    file = write_csv(tmp_path / "new.csv", rows, ("text", "id"))
    found = lines(run("predict", aspect_model, file, "--find-targets", "--format=jsonl"))
    assert [(x["row"], [t["text"] for t in x["targets"]], x["label"]) for x in found] == [
        (1, ["screen"], "good"),
        (1, ["battery"], "bad"),
        (2, [], None),
        (3, [], None),
    ]
    [given] = syngraph.load(aspect_model).predict_proba([(REVIEW, "battery")])
    assert list(found[1]["scores"].values()) == pytest.approx(given, abs=1e-5)
    run("predict", aspect_model, file, "--find-targets", "--out", tmp_path / "out.xlsx")
    header, *cells = openpyxl.load_workbook(tmp_path / "out.xlsx").active.values
    assert header[1:7] == ("id", "row", "aspect", "aspect_start", "aspect_end", "predicted_label")
    assert [row[1:7] for row in cells[1:3]] == [
        ("=1+1", 1, "battery", 29, 36, "bad"),
        ("b", 2, None, None, None, None),
    ]
    assert cells[2][-1] == "no target found"
    none = lines(run("predict", aspect_model, "--text= ", "--find-targets", "--format=jsonl"))
    assert [line["note"] for line in none] == ["blank text"]


@pytest.mark.parametrize("finding", [False, True])
def test_a_sentence_is_parsed_and_encoded_once(run, aspect_model, tmp_path, monkeypatch, finding):
    parsed, encoded, parse, forward = [], [], SpacyParser.parse, Transformer.forward
    monkeypatch.setattr(SpacyParser, "parse", lambda self, x: parsed.extend(x) or parse(self, x))
    monkeypatch.setattr(
        Transformer, "forward", lambda self, x, mask: encoded.extend(x) or forward(self, x, mask)
    )
    monkeypatch.setattr("syngraph.parsing.pipeline._BATCH_CHARACTERS", 100)
    rows = ROWS[:20:2] if finding else ROWS[:20:2] + ROWS[1:20:2]
    file = write_csv(tmp_path / "rows.csv", rows, HEADER)
    options = ["--format=jsonl", "--batch-size=3", *["--find-targets"] * finding]
    assert len(lines(run("predict", aspect_model, file, *options))) == 20
    assert (len(parsed), len(encoded) - 1) == (10, 10)  # Loading an encoder tries it once.


def test_an_explanation_marks_the_target_and_never_deletes_it(run, aspect_model, tmp_path):
    asked = ["explain", aspect_model, "--text", REVIEW, "--target=the battery"]
    [line] = lines(run(*asked, "--json"))
    assert line["targets"] == [{"text": "the battery", "start": 25, "end": 36}]
    weights = {word["start"]: word["weight"] for word in line["words"]}
    assert (weights[25], weights[29]) == pytest.approx((0, 0), abs=1e-4)
    assert max(weights, key=weights.get) == REVIEW.index("awful")
    assert "but [the battery] is" in run(*asked).stdout
    run(*asked, "--out", tmp_path / "why.svg")


def test_a_distant_passage_is_not_weighed_as_if_it_stood_by_the_target(aspect_model):
    text = "The battery is awful, " + "so it is, " * 20 + "but the screen is great."
    weights = {
        x.text: x.weight for x in syngraph.load(aspect_model).explain((text, "screen")).words
    }
    assert weights["great"] > 2 * abs(weights["awful"])


def test_a_category_is_read_after_the_text_and_stays_text(run, tmp_path):
    rows = [*X[:40], (REVIEW, "looks"), (REVIEW, "power")]
    model = syngraph.Classifier(vectors="learned", settings=SMALL | {"training.epochs": 1})
    model.fit(rows, [*Y[:40], "good", "bad"]).save(tmp_path / "model")
    asked = ["explain", tmp_path / "model", "--text", REVIEW, "--target", HOSTILE]
    [line] = lines(run(*asked, "--json", "--out", tmp_path / "why.html"))
    assert (line["text"], line["words"][-1]["end"]) == (REVIEW, len(REVIEW))
    assert line["targets"] == [{"text": HOSTILE, "start": None, "end": None}]
    page = (tmp_path / "why.html").read_text("utf-8")
    assert ("&lt;script&gt;" in page, "<script>" in page) == (True, False)
    assert "\x1b" not in run(*asked).stdout
    assert model.inspect((REVIEW, "value")).positions[-2:] == [".", "value"]


def test_a_blank_target_gets_a_note_and_stops_no_other_row(run, aspect_model, tmp_path):
    rows = [(REVIEW, "screen"), (REVIEW, ""), (REVIEW, "battery")]
    file = write_csv(tmp_path / "new.csv", rows, HEADER[:2])
    for command in (("predict", "--format=jsonl"), ("explain", "--json")):
        found = lines(run(command[0], aspect_model, file, command[1]))
        assert [(x["label"], x.get("note")) for x in found] == [
            ("good", None),
            (None, "blank target"),
            ("bad", None),
        ]
    assert json.loads(run("summarize", aspect_model, file, "--json").stdout)["unlabelled"] == 1
    assert not syngraph.load(aspect_model).embed(rows)[1].any()


def test_the_order_of_two_targets_counts(relation_model):
    rows = [(REVIEW, "screen", (29, 36)), (REVIEW, "battery", "screen"), ("", "a", "b")]
    assert relation_model.predict(rows).tolist() == ["forward", "backward", None]
    assert relation_model.embed(rows).shape == (3, 32 + 2 * 8)


def test_the_arcs_between_two_targets_weigh_the_most(relation_model):
    found = relation_model.explain(FIRE)
    strongest = max(found.arcs, key=lambda arc: abs(arc.weight))
    assert found.words[strongest.dependent].text in ("fire", "by", "spark")


def test_pictures_mark_the_targets_and_the_path(relation_model):
    [graph] = syngraph.GraphDataset.from_texts([FIRE], vectors="learned")
    assert graph.target_mask.nonzero().tolist() == [[1, 0], [6, 1]]
    nodes = nodes_of(graph)
    assert [node.word for node in nodes if node.in_target] == ["fire", "spark"]
    assert [node.word for node in nodes if node.bold] == ["fire", "by", "spark"]
    syngraph.plot_tree(graph)
    page = relation_model.explain(FIRE).to_html()
    assert page.count('<b class="target"') == 2
    assert "fire caused by spark" in page


@pytest.mark.parametrize(
    ("hops", "targets", "kept"),
    [
        (0, FIRE[1:], "fire caused by spark"),
        (1, FIRE[1:], "The fire was caused by a spark from ."),
        (1, ["stove"], "from the old stove"),
    ],
)
def test_pruning_keeps_what_is_near_the_path(hops, targets, kept):
    [graph] = syngraph.GraphDataset.from_texts([(FIRE[0], *targets)], ["a"], vectors="learned")
    pruned = PruneToTargets(hops)(graph)
    assert pruned.words == kept.split()
    assert [pruned.words[at] for at in pruned.target_mask.nonzero()[:, 0]] == list(targets)
    assert (len(pruned.x), len(pruned.edge_type)) == (len(pruned.words), len(pruned.words) - 1)


@pytest.mark.parametrize("transform", [RandomTree(), PruneToTargets(2)], ids=repr)
def test_a_transform_is_stored_with_a_model_that_still_finds_targets(run, tmp_path, transform):
    model = syngraph.Classifier(vectors="learned", epochs=1, transform=transform)
    model.fit(X[:20], Y[:20]).save(tmp_path / "model")
    loaded = syngraph.load(tmp_path / "model")
    np.testing.assert_array_equal(loaded.predict_proba(X[:4]), model.predict_proba(X[:4]))
    run("predict", tmp_path / "model", "--text", REVIEW, "--find-targets")


@pytest.mark.parametrize("preset", ["syntax-at-cnn", "rnn-capsule"])
def test_presets_on_word_vectors_take_targets(preset):
    settings = small_settings(preset, vectors=True) | FAST | {"features.dropout": 0}
    model = syngraph.Classifier(preset, settings=settings).fit(X[:160], Y[:160])
    assert model.score(X[160:], Y[160:]) >= 0.95


@pytest.mark.parametrize("preset", ["syntax-at-capsnet", "bert", "bert-capsule"])
def test_routing_and_the_presets_on_subwords_tell_targets_apart(preset):
    features = {"encoder": SMALL_BERT} if "bert" in preset else {"vectors": "learned"}
    model = syngraph.Classifier(preset, epochs=1, **features).fit(X[:20], Y[:20])
    assert not np.allclose(*model.raw_scores(X[:2]), atol=1e-6, rtol=0)


def test_baselines_and_random_trees_get_the_targets(run, tmp_path):
    file = write_csv(tmp_path / "rows.csv", ROWS[:64], HEADER)
    test = write_csv(tmp_path / "test.csv", ROWS[160:], HEADER)
    options = ["--target-column=aspect", f"--encoder={SMALL_BERT}", "--epochs=1", "--seeds=1"]
    options += ["--test", test, "--out", tmp_path / "out"]
    result = run("compare", file, "--random-trees", "--json", *options)
    means = {model["name"]: model["mean"] for model in json.loads(result.stdout)["models"]}
    assert len(means) == 4
    assert min(means["tfidf-svm"], means["encoder-logistic"]) > 0.7  # Blind, they would get half.
    assert "different labels" not in result.stderr


def test_an_audit_names_the_target_of_a_wrong_label(run, tmp_path):
    text, target, label = ROWS[7]
    rows = [*ROWS[:7], (text, target, "good" if label == "bad" else "bad"), *ROWS[8:]]
    file = write_csv(tmp_path / "rows.csv", rows, HEADER)
    options = ["--target-column=aspect", "--model=textcnn", "--folds=2", "--top=1", *QUICK_OPTIONS]
    [issue] = lines(run("audit", file, "--json", *options, "--epochs=5"))
    assert (issue["row"], issue["targets"][0]["text"], issue["suggested"]) == (8, target, label)


def test_the_report_marks_the_targets_of_mistakes(run, aspect_model, tmp_path):
    file = write_csv(tmp_path / "rows.csv", [(REVIEW, "battery", "good")], HEADER)
    run("evaluate", aspect_model, file, "--include-seen", "--report", tmp_path / "report.html")
    assert '">battery</b>' in (tmp_path / "report.html").read_text("utf-8")


def post(app, route, body, content_type=b"application/json"):
    """Straight into the application, with no socket."""
    sent, headers = [], [(b"content-type", content_type)]
    scope = {"type": "http", "method": "POST", "path": route, "query_string": b""}

    async def receive():
        return {"type": "http.request", "body": body.encode()}

    async def send(message):
        sent.append(message)

    asyncio.run(app(scope | {"headers": headers}, receive, send))
    return sent[0]["status"], sent[1]["body"].decode()


def test_a_target_that_is_not_in_the_text_gets_no_label_if_training_had_none(run, aspect_model):
    asked = "predict", aspect_model, "--text", REVIEW, "--target=price", "--format=jsonl"
    [found] = lines(run(*asked))
    assert (found["label"], found["scores"]) == (None, {})
    assert "not in the text" in found["note"]


@needs_fork
@pytest.mark.parametrize("width", WIDTHS)
def test_the_served_page_finds_the_features_unless_one_is_typed(
    aspect_model, browser, tmp_path, width
):
    with serving(aspect_model, tmp_path / "log") as url:
        page = browser.new_page(viewport={"width": width, "height": 800})
        page.goto(url)
        for text, target, shown in (
            (REVIEW, "", ["screen: good", "battery: bad"]),
            (REVIEW, "battery", ["battery: bad"]),
            (REVIEW, "price", ["not in the text"]),
        ):
            page.get_by_label("Text").fill(text)
            page.get_by_label("Feature (optional)").fill(target)
            page.get_by_role("button").click()
            expect(page.locator(".verdict")).to_have_count(len(shown))
            expect(page.locator(".verdict")).to_contain_text(shown)
            assert page.evaluate("document.documentElement.scrollWidth") <= width
        page.get_by_label("Text").fill("Thanks.")
        page.get_by_label("Feature (optional)").clear()
        page.get_by_role("button").click()
        expect(page.locator("#result")).to_contain_text("no target found")


def test_the_server_takes_a_list_of_targets_for_each_text(aspect_model):
    batcher = Batcher(Model.load(aspect_model).predictor(Runtime.choose("cpu")))
    batcher.warm_up()
    app = create_app(batcher, "model", "id", RequestLimits(10_000, 8, 8))
    for route in ("/predict", "/explain"):
        body = {"texts": [REVIEW] * 2, "targets": [["screen"], [[29, 36]]]}
        first, second = json.loads(post(app, route, json.dumps(body))[1])["results"]
        assert (first["label"], second["label"]) == ("good", "bad")
        assert second["targets"] == [{"text": "battery", "start": 29, "end": 36}]
    for targets, message in (
        (None, "takes 1 target"),
        ([[]], "takes 1 target"),
        ([], "one list for each"),
        ([[[5, 99]]], "Text 1: the target's offsets"),
        (["screen"], "body.targets.0"),
    ):
        status, answer = post(app, "/predict", json.dumps({"texts": [REVIEW], "targets": targets}))
        assert (status, message in answer) == (422, True), answer
    form = b"application/x-www-form-urlencoded"
    page = post(app, "/", f"text={REVIEW}&target=battery", form)[1]
    assert "battery: bad" in re.sub("<[^>]*>", "", page)


def test_rows_that_do_not_suit_the_model_name_the_option(run, aspect_model, tmp_path):
    plain = write_csv(tmp_path / "plain.csv", [(REVIEW, "good")])
    for arguments, message in (
        (["predict", "--text=fine"], "--target-column or --target"),
        (["explain", "--text=fine"], "takes 1 target a row"),
        (["predict", plain], "lacks the targets, which were in 'aspect'"),
        (["predict", plain], "use --find-targets"),
        (["evaluate", plain], "--target-column"),
        (["predict", plain, "--target=screen"], "--target goes with --text"),
        (["predict", "--text=a", "--target=a", "--find-targets"], "not both"),
        (["predict", "--text=a", f"--target={'a' * 1_001}"], "the limit is 1,000"),
        (["predict", *["--text=a"] * 2, *["--target=a"] * 3], "2 of --text and 3 of --target"),
    ):
        assert message in run(arguments[0], aspect_model, *arguments[1:], status=2).stderr


def test_python_is_told_what_a_row_should_be(relation_model, run, tmp_path):
    for method in (relation_model.predict, relation_model.embed):
        with pytest.raises(syngraph.InputError, match=r"as \(text, first, second\)"):
            method([(REVIEW, "screen")])
    whole = syngraph.Classifier("textcnn", vectors="learned", epochs=1).fit(["a", "b"], [0, 1])
    with pytest.raises(syngraph.InputError, match="as a string"):
        whole.predict(X[:1])
    with pytest.raises(syngraph.InputError, match="is for rows with targets"):
        syngraph.Classifier(settings={"head.kind": "target-capsules"}).fit(["a", "b"], [0, 1])
    relation_model.save(tmp_path / "model")
    refused = run("predict", tmp_path / "model", "--text=a", "--find-targets", status=2)
    assert "--find-targets needs a model that was trained on one target" in refused.stderr


def test_prepared_graphs_have_the_mask_and_csv_keeps_its_columns(run, aspect_model, tmp_path):
    file = write_csv(tmp_path / "rows.csv", [(REVIEW, "value", "good"), *ROWS[:2]], HEADER)
    run("preprocess", file, "--target-column=aspect", "--out", tmp_path / "prepared")
    graph = syngraph.GraphDataset(tmp_path / "prepared", encoder=SMALL_BERT)[0]
    assert graph.target_mask.dtype == torch.bool
    assert graph.target_mask[:, 0].tolist() == [word == "value" for word in graph.words]
    header, *rows = csv.reader(
        run("predict", aspect_model, file, "--format=csv").stdout.splitlines()
    )
    assert (header[:4], [row[3] for row in rows[1:]]) == ([*HEADER, "predicted_label"], Y[:2])


def test_the_official_f1_counts_direction_and_leaves_other_out():
    truth = ["A(e1,e2)", "A(e2,e1)", "B(e1,e2)", "Other", "Other"]
    predicted = ["A(e1,e2)", "A(e1,e2)", "B(e1,e2)", "B(e1,e2)", "Other"]
    assert official_f1(truth, predicted) == pytest.approx((1 / 2 + 2 / 3) / 2)


def test_found_targets_are_the_same_in_python_and_in_explain(run, aspect_model):
    [targets, none] = syngraph.load(aspect_model).find_targets([REVIEW, ""])
    assert [(x.text, REVIEW[x.start : x.end], x.label) for x in targets] == [
        ("screen", "screen", "good"),
        ("battery", "battery", "bad"),
    ]
    assert none == []
    result = run("explain", aspect_model, "--text", REVIEW, "--text= ", "--find-targets", "--json")
    assert [(x["row"], x["label"], x["targets"]) for x in lines(result)] == [
        *((1, x.label, [{"text": x.text, "start": x.start, "end": x.end}]) for x in targets),
        (2, None, []),
    ]


@pytest.mark.parametrize("rows", [[REVIEW], [(REVIEW, "screen"), (REVIEW, "battery")]])
def test_a_summary_gives_each_target_only_its_own_words(aspect_model, rows):
    found = syngraph.load(aspect_model).summarize(rows)
    assert [(x.text, [each[:3] for each in x.opinions]) for x in found.features] == [
        ("battery", [("awful", "bad", [len(rows)])]),
        ("screen", [("great", "good", [1])]),
    ]
    quoted = {x.text for label in found.labels.values() for x in label.phrases}
    assert quoted <= {"great", "awful"}


def test_a_summary_counts_a_review_once_however_many_targets_it_has(aspect_model):
    text, model = "The screen and the battery are awful.", syngraph.load(aspect_model)
    found = model.summarize([text]).labels["bad"]
    assert (found.rows, found.mentions) == (1, 2)
    marked = model.summarize([(text, "screen"), (text, "battery")]).labels["bad"]
    for label in (found, marked):
        assert [(phrase.text, phrase.rows) for phrase in label.phrases] == [("awful", 1)]
