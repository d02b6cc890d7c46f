import json
import random
import shutil
from collections import Counter

import pytest

from syngraph.data.corpus import Corpus
from syngraph.data.example import Example
from syngraph.evaluation.candidates import with_random_trees
from syngraph.training.optimizer import Optimizer
from tests.support.processes import finish, needs_fork, signalling, start
from tests.support.samples import QUICK_OPTIONS, assert_forest, conllu, reviews, tree_of, write_csv
from tests.support.tiny_encoders import SMALL_BERT

OPTIONS = ["--model=textcnn", "--no-baselines", "--seeds=2", *QUICK_OPTIONS]


def predictions(folder):
    return {path.name: path.read_bytes() for path in folder.glob("runs/textcnn/*.jsonl")}


@pytest.fixture(scope="module")
def compared(run, data, tmp_path_factory):
    out = tmp_path_factory.mktemp("compared") / "out"
    run("compare", data, "--out", out, *OPTIONS)
    return out


def test_metrics_follow_from_the_predictions_that_are_kept(run, data, tmp_path):
    options = [
        f"--encoder={SMALL_BERT}",
        "--epochs=1",
        "--seeds=2",
        "--json",
        "--set=training.min_steps=0",
    ]
    found = json.loads(run("compare", data, "--out", tmp_path, *options).stdout)
    names = [model["name"] for model in found["models"]]
    assert sorted(names) == ["encoder-logistic", "syntax-bert-capsule", "tfidf-svm"]
    assert (found["rows"], found["seeds"], len(found["differences"])) == (40, 2, 3)
    for model in found["models"]:
        files = tmp_path.glob(f"runs/{model['name']}/*.jsonl")
        rows = [json.loads(line) for path in files for line in path.read_bytes().splitlines()]
        assert model["mean"] == pytest.approx(sum(x["labels"] == x["truth"] for x in rows) / 80)
        assert model["mean"] > 0.8 or model["name"] == "syntax-bert-capsule"
    assert "is not significant" in found["verdicts"][0]
    assert json.loads((tmp_path / "comparison.json").read_bytes()) == found
    assert (tmp_path / "comparison.png").read_bytes().startswith(b"\x89PNG")


def test_baselines_give_several_labels(run, tmp_path):
    rows = [
        (text, label + "|all" + "|sure" * ("really" in text)) for text, label in reviews()[:120]
    ]
    options = [f"--encoder={SMALL_BERT}", "--model=textcnn", "--epochs=1", "--folds=2", "--json"]
    options += ["--set=head.feature_maps=8", "--set=labels.joined_rows=0"]
    file = write_csv(tmp_path / "rows.csv", rows)
    found = json.loads(run("compare", file, "--out", tmp_path / "out", *options).stdout)
    assert {model["name"]: model["mean"] for model in found["models"]}["tfidf-svm"] > 0.9


def test_syntax_is_found_to_help_where_only_the_tree_tells(run, tmp_path):
    draw, rows = random.Random(0), []
    for number in range(200):
        words = [*draw.sample(["dog", "cat", "bites"], 3), f"w{number}"]
        root = words.index(label := draw.choice(["dog", "cat"]))
        rows.append((tree_of(words, [None if at == root else root for at in range(4)]), label))
    (tmp_path / "rows.conllu").write_text(conllu(rows), encoding="utf-8")
    options = [
        "--vectors=learned",
        "--set=features.learned_width=32",
        "--no-baselines",
        "--folds=2",
    ]
    options += ["--set=training.learning_rate=0.03", "--epochs=15"]
    out = tmp_path / "out"
    found = run("compare", tmp_path / "rows.conllu", "--out", out, "--random-trees", *options)
    assert "Syntax helps syntax-bert-capsule" in found.stdout
    assert "200 rows in 2 folds" in found.stdout


def random_tree(tree, seed):
    corpus = Corpus({"train": [Example(1, tree.text, tree=tree)]})
    return with_random_trees(corpus, seed).splits["train"][0].tree


def test_a_random_tree_keeps_the_words_and_the_shape():
    tree = tree_of("a b c d e f g h", [None, 0, 0, 2, 2, None, 5, 6])
    shuffled = random_tree(tree, seed=0)
    assert_forest(shuffled)
    assert shuffled.heads == (2, 2, 4, 5, None, None, 3, 4)  # As in stored comparisons.
    assert shuffled == random_tree(tree, seed=0) != random_tree(tree, seed=1)
    assert (shuffled.words, shuffled.spans) == (tree.words, tree.spans)
    assert sorted(Counter(shuffled.heads).values()) == sorted(Counter(tree.heads).values())
    assert [head is None for head in shuffled.heads] == [x == "root" for x in shuffled.relations]


@needs_fork
def test_a_killed_comparison_goes_on_within_its_run(run, data, compared, tmp_path):
    arguments = ["compare", data, "--out", tmp_path / "out", *OPTIONS]
    assert finish(start(arguments, signalling(Optimizer, "step", 45), tmp_path / "log")) == -9
    assert list(tmp_path.glob("out/runs/textcnn/seed-1.*.partial/checkpoint/*"))
    assert "Reusing 1 finished run of 2" in run(*arguments).stderr
    assert predictions(tmp_path / "out") == predictions(compared)
    assert not list(tmp_path.rglob("*.partial*"))


def test_other_runs_and_other_files_are_never_replaced_unasked(run, data, compared, tmp_path):
    out = shutil.copytree(compared, tmp_path / "out")
    changed = ["compare", data, "--out", out, *OPTIONS, "--epochs=1"]
    assert "--overwrite" in run(*changed, status=2).stderr
    assert predictions(out) == predictions(compared)
    run(*changed, "--overwrite")
    assert predictions(out) != predictions(compared)
    assert "not a comparison" in run("compare", data, "--out", tmp_path, *OPTIONS, status=2).stderr


def test_a_damaged_run_is_done_again(run, data, compared, tmp_path):
    out = shutil.copytree(compared, tmp_path / "out")
    (out / "runs/textcnn/seed-0.jsonl").write_bytes(b"{")
    run("compare", data, "--out", out, *OPTIONS)
    assert predictions(out) == predictions(compared)
