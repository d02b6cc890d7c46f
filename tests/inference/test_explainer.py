import json
import pickle
import re
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib import pyplot
from scipy.special import logit

import syngraph
from tests.support.samples import HOSTILE, SMALL_OPTIONS, conllu, reviews, small_settings, tree_of

TEXTS, LABELS = map(list, zip(*reviews(), strict=True))


def cnn(labels, **arguments):
    settings = small_settings("textcnn", vectors=True) | {"training.min_steps": 40}
    return syngraph.Classifier("textcnn", settings=settings, **arguments).fit(TEXTS, labels)


@pytest.fixture(scope="module")
def treeless(tmp_path_factory):
    folder = tmp_path_factory.mktemp("treeless") / "model"
    cnn([int(label == "positive") for label in LABELS], epochs=2).save(folder)
    return folder


def explained(run, *arguments):
    return list(map(json.loads, run("explain", *arguments, "--json").stdout.splitlines()))


def test_attributions_equal_deleting_from_the_text_and_predicting_again(treeless):
    model, text = syngraph.load(treeless), "Honestly that dull film is really great"
    found = model.explain(text, label=1)
    parts = [*found.words, *found.phrases]
    without = [text[: part.start] + text[part.end :] for part in parts]
    whole, *others = logit(model.predict_proba([text, *without])[:, 1])
    np.testing.assert_allclose([part.weight for part in parts], whole - others, atol=1e-4)
    assert found.words[2].weight < 0 < found.words[6].weight
    assert found.scores == dict(zip([0, 1], model.predict_proba([text])[0], strict=True))


def test_of_two_labels_each_has_the_others_attributions_negated(treeless):
    model = pickle.loads(pickle.dumps(syngraph.load(treeless)))
    chosen, other = (model.explain("The plot was dull.", label) for label in (None, np.int64(1)))
    assert (chosen.label, chosen.explained, other.label, other.explained) == (0, 0, 0, 1)
    assert [w.weight for w in other.words] == pytest.approx([-w.weight for w in chosen.words])


def test_a_multi_label_model_explains_each_label_alone():
    labels = [[label, "sure"] if "really" in text else [label] for text, label in reviews()]
    model, text = cnn(labels, epochs=4), "Honestly, that film is really dull!"
    found = model.explain(text, "negative")
    assert sorted(found.labels) == ["negative", "sure"]
    whole, without = logit(model.predict_proba([text, text.replace("dull", "")])[:, 0])
    assert found.words[6].weight == pytest.approx(whole - without, abs=0.01)
    assert max(model.explain(text, "sure").words, key=lambda word: word.weight).text != "dull"


@pytest.mark.parametrize("multi_label", [False, True])
def test_attributions_still_move_when_a_score_rounds_to_one(multi_label):
    model, text = cnn(LABELS, epochs=2, multi_label=multi_label), "The film was great."
    modest = [word.weight for word in model.explain(text).words]
    for parameter in model._model.network.head.output.parameters():
        parameter.data *= 100
    assert model.raw_scores([text]).max() == 1
    sure = [word.weight / 100 for word in model.explain(text).words]
    assert sure == pytest.approx(modest, abs=1e-4)


def test_a_model_without_trees_parses_on_demand(run, treeless, tmp_path):
    [parsed] = explained(run, treeless, "--text", "The plot was dull.")
    assert [word["head"] for word in parsed["words"]] == [1, 2, None, 2, 2]
    assert parsed["phrases"][0]["text"] == "dull"

    [bare] = explained(run, treeless, "--text", "The plot was dull.", "--parser", "words")
    assert ({word["head"] for word in bare["words"]}, bare["phrases"]) == ({None}, [])
    assert bare["words"][3]["weight"] == pytest.approx(parsed["words"][3]["weight"], abs=1e-4)

    # Another parser's words need not be the model's.
    file = tmp_path / "own.conllu"
    file.write_text(conllu([(tree_of("The plot was dull.", [3, 0, 0, None]), "")]), "utf-8")
    [given] = explained(run, treeless, file)
    assert [word["head"] for word in given["words"]] == [3, 0, 0, None]
    assert max(given["words"], key=lambda word: word["weight"])["text"] == "dull."


def test_without_a_parser_at_hand_there_are_still_attributions(run, treeless, server):
    result = run("explain", treeless, "--text", "The plot was dull.")
    assert "no parser at hand" in result.stderr
    assert "dull +" in result.stdout
    run("explain", treeless, "--text", "dull", "--parser", "spacy:./nowhere", status=2)


def test_a_model_of_conllu_explains_without_any_parser(run, tmp_path, server):
    file = tmp_path / "trees.conllu"
    file.write_text(conllu((tree_of(text), label) for text, label in reviews()[:12]), "utf-8")
    run("train", file, "--out", tmp_path / "model", *SMALL_OPTIONS, "--epochs", 1)
    assert len(explained(run, tmp_path / "model", file)) == 12


def test_json_has_the_keys_of_predict_and_true_spans(run, model):
    texts = ["--text", "The  cafe\u0301\nwas great. I loved it", "--text", " ", "--text", HOSTILE]
    found = explained(run, model, *texts)
    predicted = run("predict", model, *texts, "--format", "jsonl").stdout.splitlines()
    for explanation, prediction in zip(found, map(json.loads, predicted), strict=True):
        assert {key: explanation[key] for key in prediction} == prediction
    first, blank, _ = found
    assert list(first["words"][1]) == ["text", "start", "end", "head", "relation", "weight"]
    assert [first["text"][w["start"] : w["end"]] for w in first["words"][:2]] == [
        "The",
        "cafe\u0301",
    ]
    assert [word["head"] for word in first["words"]].count(None) == 2
    assert (blank["words"], blank["phrases"], blank["explained"]) == ([], [], None)


def test_a_truncated_text_shows_where_words_are_missing(run, model):
    result = run("explain", model, "--text", "great " * 200 + "MIDDLE " + "film " * 400)
    assert "great … film" in result.stdout
    assert "MIDDLE" not in result.stdout
    assert "Truncated 1 long text" in result.stderr


def test_the_terminal_gets_colours_and_a_pipe_gets_none(run, model, monkeypatch):
    arguments = ("explain", model, "--text", f"The plot was dull. {HOSTILE}", "--label", "negative")
    plain = run(*arguments).stdout
    assert "\x1b" not in plain
    assert "[red] \\x1b[31m" in plain
    assert plain.splitlines()[2].split()[:3] == ["for", "negative", "dull"]

    for name, value in {"FORCE_COLOR": "1", "COLORTERM": "truecolor", "TERM": "xterm"}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.delenv("NO_COLOR", raising=False)
    coloured = run(*arguments).stdout
    assert re.search(r"48;2;[\d;]+mdull\x1b", coloured)
    assert "\x1b[31m" not in coloured


def test_pictures_and_json_lines_are_written(run, model, tmp_path):
    texts = ("--text", "The plot was dull.", "--text", "", "--text", HOSTILE)
    for name in ("a.svg", "a.png", "a.jsonl"):
        assert run("explain", model, *texts, "--out", tmp_path / name).stdout == ""
    written = {text.text for text in ElementTree.parse(tmp_path / "a.svg").iterfind(".//{*}text")}
    assert {"dull", "nsubj", "(blank text)"} <= written
    assert pyplot.imread(tmp_path / "a.png").min() < 0.5
    lines = (tmp_path / "a.jsonl").read_bytes().splitlines()
    assert list(map(json.loads, lines)) == explained(run, model, *texts)


def test_it_draws_itself_in_a_notebook_and_on_axes(model):
    found = syngraph.load(model).explain("The plot was dull.")
    assert (
        ElementTree.fromstring(found._repr_html_().replace(" open ", " ")).find(".//svg")
        is not None
    )
    ax = pyplot.subplot()
    assert found.plot(ax) is ax
    assert {"dull", f"negative ({found.scores['negative']:.2f})"} <= {
        t.get_text() for t in ax.texts
    }


def test_wrong_requests_are_refused(run, model, tmp_path):
    for arguments, message in (
        (["--label", "Positive"], "Did you mean 'positive'"),
        (["--out", tmp_path / "a.doc"], "must end in .html"),
        (["--insides"], "--out FILE.html"),
        (["--text=b"] * 20 + ["--out", tmp_path / "a.png"], "up to 20 texts"),
    ):
        assert message in run("explain", model, "--text=a", *arguments, status=2).stderr
    assert not list(tmp_path.iterdir())
    with pytest.raises(syngraph.InputError, match="one string"):
        syngraph.load(model).explain(["a", "b"])
