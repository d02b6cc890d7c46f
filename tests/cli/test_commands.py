import json
import os
import shutil
import subprocess
import sys
import tomllib

import pytest

import syngraph
from tests.support.samples import SMALL_OPTIONS, conllu, reviews, tree_of, write_csv
from tests.support.tables import workbook

QUICK = [*SMALL_OPTIONS, "--epochs", 1]


def manifest(folder):
    return json.loads((folder / "syngraph.json").read_bytes())


def test_help_needs_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "syngraph", "train", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "--text-column" in result.stdout
    assert "click" in imported
    assert not imported & {"torch", "numpy", "spacy", "stanza", "gensim", "transformers"}


def test_a_real_process_writes_utf8_whatever_the_locale(model):
    command = [sys.executable, "-m", "syngraph", "predict", model, "-", "--format", "jsonl"]
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    result = subprocess.run(
        command, input="a superb café 🙂".encode(), env=os.environ | locale, capture_output=True
    )
    assert json.loads(result.stdout.decode())["text"] == "a superb café 🙂"
    assert result.stderr.decode().splitlines() == [
        "standard input: plain lines, 1 row, text in 'text'."
    ]


def test_evaluate_gives_the_same_metrics_for_each_form_of_the_data(run, model, prepared, data):
    first, *others = (
        json.loads(run("evaluate", model, source, "--json").stdout)
        for source in (prepared, data, data / "test.csv")
    )
    assert others == [first, first]
    assert (first["rows"], set(first["per_label"])) == (40, {"negative", "positive"})
    assert first["accuracy"] >= 0.9
    assert set(first["micro"]) == set(first["macro"]) == {"precision", "recall", "f1"}
    assert "true \\ predicted" in run("evaluate", model, prepared).stdout


def test_a_label_only_in_the_test_file_counts_as_wrong(run, model, tmp_path):
    rows = [("The film was great.", "POSITIVE"), ("The film was so so.", "neutral")]
    result = run(
        "evaluate", model, write_csv(tmp_path / "new.csv", rows), "--json", "--include-seen"
    )
    assert json.loads(result.stdout)["accuracy"] == 0.5
    assert "'neutral' (1 row)" in result.stderr


def test_raw_and_prepared_data_give_the_same_model(run, model, data, tmp_path):
    result = run("train", data, "--out", tmp_path / "model", *SMALL_OPTIONS)
    assert "test accuracy" in result.stdout
    assert "Epoch 1" in result.stderr
    weights = [
        manifest(folder)["files"]["weights.safetensors"] for folder in (model, tmp_path / "model")
    ]
    assert weights[0] == weights[1]
    first = json.loads((model / "history.jsonl").read_bytes().splitlines()[0])
    assert list(first) == ["epoch", "steps", "loss", "val_score", "train_seconds"]


def test_one_reader_serves_every_command(run, tmp_path):
    rows = [(text, x == "positive", x == "negative", "really" in text) for text, x in reviews()]
    book, out = tmp_path / "rows.xlsx", tmp_path / "model"
    book.write_bytes(workbook(New=[("text", "pro", "con", "sure"), *rows], Old=[("text",), ("a",)]))
    run("preprocess", book, "--sheet=New", "--out", tmp_path / "prepared")
    run("train", tmp_path / "prepared", "--out", out, *QUICK)
    assert manifest(out)["labels"] == ["con", "pro", "sure"]
    assert manifest(out)["settings"]["labels"]["multi_label"]

    later = [("a", "Oslo", 0, 1, 0), ("b", "Rome", 1, 0, 1)]
    file = write_csv(tmp_path / "later.csv", later, ("text", "city", "sure", "con", "pro"))
    assert json.loads(run("evaluate", out, file, "--json").stdout)["per_label"]["sure"]["rows"] == 1
    (tmp_path / "texts" / "pro").mkdir(parents=True)
    (tmp_path / "texts" / "pro" / "1.txt").write_text("A great film", "utf-8")
    for command in ("evaluate", "predict", "explain"):
        assert "a folder of text files, 1 row" in run(command, out, tmp_path / "texts").stderr
    assert "sheet 'Old'" in run("explain", out, book, "--sheet=Old").stderr


def test_columns_and_groups_are_used_and_remembered(run, tmp_path):
    rows = [(f"Re: {n}", text, label, f"c{n // 60}") for n, (text, label) in enumerate(reviews())]
    file = write_csv(tmp_path / "mail.csv", rows, ("subject", "body", "verdict", "customer"))
    columns = ["--text-column", "subject", "--text-column", "body", "--group-column", "customer"]
    run("train", file, "--out", tmp_path / "model", *columns, *QUICK)
    assert manifest(tmp_path / "model")["rows"] == {"train": 180, "val": 60}
    new = write_csv(tmp_path / "new.csv", [("It was dull", "Hello")], ("Body", "Subject"))
    result = run("predict", tmp_path / "model", new, "--format", "jsonl")
    assert json.loads(result.stdout)["text"] == "Hello\n\nIt was dull"


def test_preprocess_is_keyed_on_content(run, tmp_path):
    file = write_csv(tmp_path / "data.csv", [("a fine film", "pos"), ("a dull film", "neg")])
    run("preprocess", file, "--out", tmp_path / "out")
    assert "up to date" in run("preprocess", file, "--out", tmp_path / "out").stderr
    stat = file.stat()
    file.write_bytes(file.read_bytes().replace(b"fine", b"nice"))
    os.utime(file, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert "--overwrite" in run("preprocess", file, "--out", tmp_path / "out", status=2).stderr
    run("preprocess", file, "--out", tmp_path / "out", "--overwrite")
    assert syngraph.GraphDataset(tmp_path / "out", vectors="learned").tree(0).words[1] == "nice"


def test_a_model_can_truncate_prepared_data_further_and_take_other_files(
    run, prepared, data, tmp_path
):
    options = ["--max-words", 4, "--test", data / "dev.csv", *QUICK]
    result = run("train", prepared, "--out", tmp_path / "model", *options)
    assert "Truncated 200 long texts to fit --max-words 4" in result.stderr
    assert (
        "Truncated 1 long text" in run("predict", tmp_path / "model", "--text", "a b c d e").stderr
    )


def test_data_from_another_parser_is_refused(run, model, data, tmp_path):
    run(
        "preprocess",
        data / "test.csv",
        "--out",
        tmp_path / "md",
        "--parser",
        "spacy:en_core_web_md",
    )
    assert "en_core_web_md" in run("evaluate", model, tmp_path / "md", status=2).stderr


def test_after_training_on_conllu_raw_text_needs_a_parser(run, tmp_path):
    trees, model = tmp_path / "trees.conllu", tmp_path / "model"
    trees.write_text(conllu((tree_of(text), label) for text, label in reviews()), encoding="utf-8")
    run("train", trees, "--out", model, *SMALL_OPTIONS)
    assert (
        json.loads(run("evaluate", model, trees, "--json", "--include-seen").stdout)["accuracy"]
        >= 0.9
    )
    assert "--parser" in run("predict", model, "--text", "a fine film", status=2).stderr
    result = run("predict", model, "--text", "a fine film", "--parser", "spacy")
    assert "relations that the training trees lacked: 'amod', 'det'" in result.stderr


def test_the_main_job_runs_on_stanza(run, tiny_stanza, tmp_path):
    run(
        "train",
        write_csv(tmp_path / "rows.csv", reviews()[:40]),
        "--out",
        tmp_path / "model",
        "--parser",
        f"stanza:{tiny_stanza}",
        *SMALL_OPTIONS,
    )
    assert "negative" in run("predict", tmp_path / "model", "--text", "The plot was dull.").stdout
    assert f"stanza:{tiny_stanza}" in run("info", tmp_path / "model").stdout


def test_info(run, model, prepared):
    assert "syntax-bert-capsule (default)" in run("info").stdout
    assert tomllib.loads(run("info", "syntax-at-capsnet").stdout)["head"]["primary_capsules"] == 32
    assert tomllib.loads(run("info", "bert-capsule-mr").stdout)["features"]["max_pieces"] == 80
    assert "160 rows" in run("info", prepared).stdout
    assert "head.capsule_width=8" in run("info", model).stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train missing.csv --out new", "does not exist"),
        ("train DATA --out new --model bert-capsules", "Did you mean 'bert-capsule'"),
        ("train DATA --out new --set head.dropuot=0.1", "Did you mean 'head.dropout'"),
        ("train DATA --out new --set head.rounds=2", "a setting of head.kind=routed"),
        ("train DATA --out new --set features.over=pieces", "features.over=words"),
        ("train DATA --out new --set context.kind=own", "from Python"),
        ("train DATA --out new --vectors learned --encoder auto", "only one"),
        ("train DATA --out new --encoder ./my/encoder", "neither a folder nor"),
        ("train DATA --out new --encoder DATA", "no config.json"),
        ("train DATA --out new --model bert --lang english", "a code such as en"),
        ("train DATA --out new --set rounds", "KEY=VALUE"),
        ("train DATA --out new --vectors glove.txt", "no vector file"),
        ("train DATA --out new --label-column mood", "no column 'mood'"),
        ("train DATA --out DATA --overwrite", "not part of a syngraph model"),
        ("train DATA --out MODEL", "--overwrite"),
        ("train PREPARED --out PREPARED --overwrite", "not part of a syngraph model"),
        ("train PREPARED --out new --parser stanza", "was prepared with"),
        (
            "train PREPARED --out new --group-column id",
            "Give --group-column to syngraph preprocess",
        ),
        ("train PREPARED --out new --keep head", "was prepared with"),
        ("train MODEL --out new", "no file named train"),
        ("evaluate PREPARED MODEL", "not a syngraph model"),
        ("predict nowhere --text x", "no such folder"),
        ("predict MODEL --text x --out new.doc", "--format"),
        ("predict MODEL --text x --parser spacy:en_core_web_md", "different parsers give"),
        ("info DATA", "neither a model nor prepared data"),
    ],
)
def test_a_mistake_exits_with_2_and_writes_nothing(
    run, data, prepared, model, tmp_path, monkeypatch, arguments, message
):
    monkeypatch.chdir(tmp_path)
    paths = {"DATA": data, "PREPARED": prepared, "MODEL": model}
    result = run(*(paths.get(word, word) for word in arguments.split()), status=2)
    assert message in result.stderr
    assert not result.stdout
    assert not list(tmp_path.iterdir())


def test_a_failed_run_keeps_the_last_good_model(run, model, prepared, tmp_path):
    out = shutil.copytree(model, tmp_path / "model")
    diverging = [*QUICK, "--set", "training.learning_rate=1e30"]
    result = run("train", prepared, "--out", out, "--overwrite", *diverging, status=1)
    assert "The loss became NaN" in result.stderr
    assert syngraph.load(out).predict(["The film was great."]) == ["positive"]
