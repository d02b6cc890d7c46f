import json
import pickle
import re
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib import pyplot
from scipy.special import logit

import syngraph
from syngraph.data.example import Example
from syngraph.explain.ablation import log_odds_lost_by_edge
from syngraph.explain.explainer import Explainer
from syngraph.models.features.transformer import Transformer
from syngraph.models.model import Model
from syngraph.models.runtime import Runtime
from syngraph.transforms import ChainGraph
from tests.support.owen import exact_values
from tests.support.samples import HOSTILE, SMALL_OPTIONS, conllu, reviews, small_settings, tree_of
from tests.support.tiny_encoders import SMALL_BERT

pytestmark = pytest.mark.xdist_group("explainer")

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
    found = model.explain(text, label=1, method="occlusion")
    parts = [*found.words, *found.phrases]
    without = [text[: part.start] + text[part.end :] for part in parts]
    whole, *others = logit(model.predict_proba([text, *without])[:, 1])
    np.testing.assert_allclose([part.weight for part in parts], whole - others, atol=1e-4)
    assert found.words[2].weight < 0 < found.words[6].weight
    assert found.scores == dict(zip([0, 1], model.predict_proba([text])[0], strict=True))


def test_shapley_values_equal_their_definition_over_shortened_texts(treeless):
    model, text = syngraph.load(treeless), "that dull film is great"
    found = model.explain(text, label=1)

    def worth(coalitions):
        texts = [" ".join(text.split()[at] for at in sorted(words)) for words in coalitions]
        return np.where(list(map(bool, texts)), logit(model.predict_proba(texts)[:, 1]), 0)

    exact = exact_values([word.head for word in found.words], worth)
    np.testing.assert_allclose([word.weight for word in found.words], exact, atol=1e-4)
    assert found.method == "shapley"


def test_sampled_weights_add_up_to_the_phrases_and_the_log_odds_each_time(model):
    loaded, text = syngraph.load(model), "I found the dull story clumsy, but the music was great."
    found = loaded.explain(text)
    assert sum(w.weight for w in found.words) == pytest.approx(
        logit(found.scores[found.label]), abs=1e-3
    )
    assert found.phrases
    for phrase in found.phrases:
        inside = [word.weight for word in found.words if phrase.start <= word.start < phrase.end]
        assert phrase.weight == pytest.approx(sum(inside))
    assert found == syngraph.load(model).explain(text)


def test_an_arc_weighs_what_the_log_odds_lose_in_a_tree_without_it(run, tmp_path, monkeypatch):
    file, folder, heads = tmp_path / "trees.conllu", tmp_path / "model", [1, 2, None, 2]
    file.write_text(conllu((tree_of(text), label) for text, label in reviews()[:48]), "utf-8")
    run("train", file, "--out", folder, f"--encoder={SMALL_BERT}", "--epochs=2", "--no-report")
    loaded = Model.load(folder).predictor(Runtime.choose("cpu"))
    cut = [[None if at == gone else x for at, x in enumerate(heads)] for gone in (None, 0, 1, 3)]
    trees = [replace(tree_of("The plot was dull", heads), heads=tuple(each)) for each in cut]
    rows = [Example(1, tree.text, tree=tree) for tree in trees]
    whole, *without = logit([x.scores["negative"] for x in loaded.predict(rows)])

    [found] = Explainer(loaded).explain(rows[:1], "negative")
    assert [arc[:2] for arc in found.arcs] == [(1, 0), (2, 1), (2, 3)]
    assert [arc.weight for arc in found.arcs] == pytest.approx(whole - np.array(without), abs=1e-4)
    assert all(arc.weight for arc in found.arcs)

    encoded, forward = [], Transformer.forward
    monkeypatch.setattr(Transformer, "forward", lambda *x: encoded.extend(x[1]) or forward(*x))
    log_odds_lost_by_edge(loaded, "negative", rows[0], [range(4)])
    assert len(encoded) == 1


def test_arcs_weigh_nothing_where_a_transform_replaces_them():
    settings = small_settings("syntax-cnn", vectors=True)
    model = syngraph.Classifier("syntax-cnn", settings=settings, epochs=1, transform=ChainGraph())
    arcs = model.fit(TEXTS, LABELS).explain("The plot was dull.").arcs
    assert [str(arc.weight) for arc in arcs] == ["0.0"] * 4


def test_of_two_labels_each_has_the_others_attributions_negated(treeless):
    model = pickle.loads(pickle.dumps(syngraph.load(treeless)))
    chosen, other = (model.explain("The plot was dull.", label) for label in (None, np.int64(1)))
    assert (chosen.label, chosen.explained, other.label, other.explained) == (0, 0, 0, 1)
    assert [w.weight for w in other.words] == pytest.approx([-w.weight for w in chosen.words])


def test_a_multi_label_model_explains_each_label_alone():
    labels = [[label, "sure"] if "really" in text else [label] for text, label in reviews()]
    model, text = cnn(labels, epochs=4), "Honestly, that film is really dull!"
    found = model.explain(text, "negative", "occlusion")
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
    asked = ("--text", "The plot was dull.", "--method=occlusion")
    [parsed] = explained(run, treeless, *asked)
    assert [word["head"] for word in parsed["words"]] == [1, 2, None, 2, 2]
    assert parsed["phrases"][0]["text"] == "dull"
    assert [arc["weight"] for arc in parsed["arcs"]] == [0, 0, 0, 0]

    [bare] = explained(run, treeless, *asked, "--parser", "words")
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
    assert "No parser is available" in result.stderr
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


def test_a_truncated_text_shows_where_words_are_missing(run, tmp_path):
    model, text = tmp_path / "model", "great " * 8 + "MIDDLE " + "film " * 16
    settings = small_settings("textcnn", vectors=True) | {"parsing.max_words": 16}
    syngraph.Classifier("textcnn", settings=settings, epochs=1).fit(TEXTS, LABELS).save(model)
    [line] = explained(run, model, "--text", text)
    [(start, end)] = [span.values() for span in line["unread"]]
    assert text[start:end] == "great " * 4 + "MIDDLE" + " film" * 4
    result = run("explain", model, "--text", text)
    assert "great … film" in result.stdout
    assert "MIDDLE" not in result.stdout
    assert "Truncated 1 long text" in result.stderr
    assert "characters after “great great great”" in result.stdout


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
    with pytest.raises(syngraph.InputError, match="Did you mean 'shapley'"):
        syngraph.load(model).explain("a", method="shap")
