"""A score that would mislead is put right, or else comes with a note."""

import csv
import json
import re
from unittest.mock import Mock

import pytest
from sklearn.base import clone

import syngraph
from syngraph.models.backend import TorchBackend
from syngraph.training.caveats import no_better
from tests.support.nonsense import CHANGES, randomly_labelled, sentences
from tests.support.samples import QUICK, QUICK_OPTIONS, reviews, write_csv
from tests.support.tiny_encoders import TINY_BERT

OPTIONS = ["--model=textcnn", *QUICK_OPTIONS]
COPIES = [(each.format(text), label) for text, label in randomly_labelled(80) for each in CHANGES]
NO_BETTER, GIVEN_AWAY = "no better than", "give their label away"


def quick(**settings):
    return syngraph.Classifier("textcnn", vectors="learned", settings=QUICK | settings)


@pytest.fixture
def train(run, tmp_path):
    """Gives the command's result, and the manifest of ``tmp_path / "model"``."""

    def train(rows, *options, header=("text", "label"), **splits):
        files = [f"--{name}={write_csv(tmp_path / f'{name}.csv', x)}" for name, x in splits.items()]
        file, out = write_csv(tmp_path / "rows.csv", rows, header), tmp_path / "model"
        result = run("train", file, "--out", out, "--no-report", *OPTIONS, *files, *options)
        return result, json.loads((out / "syngraph.json").read_bytes())

    return train


def test_near_copies_of_random_labels_validate_at_chance(train):
    _, info = train(COPIES, "--epochs=6", "--set=training.validation_share=0.3")
    assert info["val_score"] < 0.8


def test_folds_keep_near_copies_together_and_say_that_nothing_was_learned(run, tmp_path):
    file, options = write_csv(tmp_path / "rows.csv", COPIES), [*OPTIONS, "--folds=2"]
    found = json.loads(
        run("compare", file, "--out", tmp_path / "out", *options, "--no-baselines", "--json").stdout
    )
    assert (found["groups"], found["models"][0]["mean"] < 0.7) == (80, True)
    assert re.search(f"textcnn .*{NO_BETTER}", *found["notes"])
    assert NO_BETTER in run("audit", file, *options).stderr


def test_near_copies_across_the_users_own_splits_are_counted(run, train, tmp_path):
    val = [*COPIES[1:50:5], *randomly_labelled(100)[80:]]
    result, _ = train(COPIES[::5], val=val)
    for shown in (result.stderr, run("info", tmp_path / "model").stdout):
        assert "a near copy of 10 of 30 val rows" in shown


def rare(count):
    return [(text, "rare" if at < count else "usual") for at, text in enumerate(sentences(400))]


def test_a_rare_label_gets_a_validation_row_and_a_note(train):
    result, info = train(rare(3))
    assert info["val_score"] < 0.6
    assert "only one of 'rare'" in result.stdout


def test_a_label_that_validation_lacks_is_named_and_has_a_say_in_the_epoch(train, monkeypatch):
    real, epochs = TorchBackend.run, []

    def forgetting(self, graphs, outputs):
        """After the fifth epoch, the model never gives the rare label."""
        epochs.append(found := real(self, graphs, outputs))
        is_early = len(epochs) <= 10  # Each epoch scores the validation rows, then the rare ones.
        return found if is_early else [{"logits": x["logits"] - [100, 0]} for x in found]

    monkeypatch.setattr(TorchBackend, "run", forgetting)
    result, info = train(rare(2), "--epochs=7", "--class-weight=balanced")
    assert info["best_epoch"] <= 5 < info["epochs"]
    assert "could not be measured: the validation rows have none of 'rare'" in result.stdout


def test_labels_that_test_rows_or_folds_cannot_measure_are_named(run, model, tmp_path):
    file = write_csv(tmp_path / "some.csv", [x for x in reviews()[200:] if x[1] == "positive"])
    result = run("evaluate", model, file, "--json")
    for shown in (result.stderr, *json.loads(result.stdout)["notes"]):
        assert "have none of 'negative'" in shown
    file = write_csv(tmp_path / "rows.csv", [*reviews()[:40], ("Hm.", "odd"), ("Hm!", "odd")])
    assert "only one fold has 'odd'" in run("audit", file, *OPTIONS, "--folds=2").stderr


@pytest.mark.parametrize("rows", [60, 300], ids=["without validation", "with"])
@pytest.mark.parametrize("more", ["", "|all"], ids=["one label", "several"])
def test_a_model_that_learned_nothing_says_so_wherever_it_goes(run, train, tmp_path, rows, more):
    rows = [(text, "ab"[at % 3 == 0] + more) for at, text in enumerate(sentences(rows))]
    result, _ = train(rows, "--set=training.learning_rate=1e-9", "--epochs=1")
    out = tmp_path / "model"
    shown = result.stderr, run("info", out).stdout, (out / "README.md").read_text("utf-8")
    assert all(NO_BETTER in each for each in shown)
    assert NO_BETTER in syngraph.load(out).notes_[0]
    assert NO_BETTER in run("evaluate", out, tmp_path / "rows.csv", "--include-seen").stderr


def test_a_lead_on_few_rows_is_doubted_and_not_denied():
    truth, found = [("a",), ("b",)] * 3, [("a",), ("b",)] * 2 + [("a",)] * 2
    [note] = no_better("accuracy", truth, found, "these rows")
    assert "may be no better than guessing: with 6 rows" in note
    assert "(accuracy 83.3% against 50.0%)" in note
    assert no_better("accuracy", truth * 5, found * 5, "these rows") == []
    copies = [*range(len(truth))] * 5
    assert no_better("accuracy", truth * 5, found * 5, "these rows", groups=copies)


def test_a_sound_model_has_no_note(run, model, data):
    assert syngraph.load(model).notes_ == []
    assert json.loads(run("evaluate", model, data, "--json").stdout)["notes"] == []


@pytest.mark.parametrize(
    "spoil",
    [
        lambda at, text, label: f"{text} [{label.upper()}]",
        lambda at, text, label: f"{label} {text}" if at % 3 else text,
        lambda at, text, label: f"{text} queue{len(label)}",
        lambda at, text, label: f"escalated {text}" if label == "billing" else text,
        lambda at, text, label: f"Desk {len(label)}{at % 3}",
    ],
    ids=["name", "name in most", "code", "code for one label", "nothing but a code"],
)
def test_texts_that_give_their_label_away_are_noted(notes, spoil):
    rows = [(spoil(at, *row), row[1]) for at, row in enumerate(randomly_labelled(90))]
    model = quick(**{"training.epochs": 1}).fit(*zip(*rows, strict=True))
    assert GIVEN_AWAY in notes.text
    assert GIVEN_AWAY in model.notes_[0]


def test_a_column_that_gives_the_label_away_is_noted(train):
    rows = [(x, f"Team {len(y)}{at % 4}", y) for at, (x, y) in enumerate(randomly_labelled(90))]
    columns = ["--text-column=body", "--text-column=team"]
    result, _ = train(rows, *columns, header=("body", "team", "label"))
    assert re.search(f"{GIVEN_AWAY}.* columns 'body', 'team'. Row 1 has 'team .0'", result.stderr)


def test_texts_that_the_encoder_cannot_read_are_counted(run, notes, tmp_path):
    rows = [*reviews()[:20], ("😍😍😍", "positive"), ("หนังดีมาก", "positive")]
    model = syngraph.Classifier("bert", encoder=TINY_BERT, finetune=False, epochs=1)
    model.fit(*zip(*rows, strict=True)).save(out := tmp_path / "model")
    assert re.search(r"2 training texts as \[UNK\].*lang='multi'", notes.text)
    model.predict(["😍😍😍!!!!", "a great café 😍"])
    assert "1 text as [UNK]" in notes.text

    texts = ["--text=😍😍😍", "--text=a great café 😍", "--text=...", "--text=这部电影非常好看"]
    result = run("predict", out, *texts, "--format=csv")
    assert re.search(r"2 texts as \[UNK\].*--lang multi", result.stderr)
    found = [row["note"] for row in csv.DictReader(result.stdout.splitlines())]
    assert found == ["mostly unknown to the model", "", "", "mostly unknown to the model"]


def test_texts_without_any_word_vector_are_counted(run, model):
    result = run("predict", model, "--text=Очень хорошо.", "--text=A great flick.")
    assert "no vectors for the words of 1 text" in result.stderr
    assert result.stdout.count("(mostly unknown to the model)") == 1


def test_a_model_of_two_columns_says_when_it_gets_one(run, train, notes, tmp_path):
    rows = [("News" * (at % 2), *row) for at, row in enumerate(reviews()[:40])]
    train(rows, "--text-column=title", "--text-column=body", header=("title", "body", "label"))
    out, said = tmp_path / "model", "learned from the columns 'title', 'body'"
    for command in ("predict", "explain"):
        assert said in run(command, out, "--text=The film was great.").stderr
    line = run("predict", out, "--text=The film was great.", "--format=jsonl").stdout
    assert json.loads(line)["note"] == "has 1 of the text columns 'title', 'body'"
    assert said not in run("predict", out, "--text=News\n\nThe film was great.").stderr
    assert "columns 'title'" not in run("predict", out, tmp_path / "rows.csv").output
    notes.clear()
    syngraph.load(out).predict(["The film was great."])
    assert said in notes.text


def test_a_clone_says_that_it_gave_a_blank_text_a_class(notes):
    model = clone(quick()).fit(*zip(*reviews()[:20], strict=True))
    assert model.predict(["", "great", None])[0] == "negative"
    assert "Gave 2 blank texts the first class, 'negative'" in notes.text


@pytest.mark.parametrize("change", ["fewer rows", "one label", "one text"])
def test_resuming_a_model_that_finished_on_other_data_is_refused(run, train, tmp_path, change):
    rows = reviews()[:120]
    train(rows)
    assert "other settings" not in train(rows, "--resume")[0].stderr
    first = {"fewer rows": [], "one label": [(rows[0][0], "odd")], "one text": [("Hm", rows[0][1])]}
    file = write_csv(tmp_path / "new.csv", [*first[change], *rows[1:]])
    arguments = ["train", file, "--out", tmp_path / "model", "--resume", "--no-report", *OPTIONS]
    assert re.search("the data differs.*--overwrite", run(*arguments, status=2).stderr)
    assert "Epoch 1" in run(*arguments, "--overwrite").stderr
    assert "other settings: 'training.seed'" in run(*arguments, "--seed=1").stderr


def test_work_that_an_earlier_release_began_keeps_its_splits(run, train, tmp_path, monkeypatch):
    file, out = write_csv(tmp_path / "rows.csv", COPIES[:120]), tmp_path / "comparison"
    compare = ["compare", file, "--out", out, *OPTIONS, "--folds=2", "--no-baselines", "--json"]
    out.mkdir()
    (out / "syngraph-comparison.json").write_text('{"format_version": 1}', "utf-8")
    result = run(*compare)
    assert json.loads(result.stdout)["groups"] == 120
    assert "An earlier release began this work" in result.stderr

    with monkeypatch.context() as patch:
        patch.setattr("syngraph.cli.training_job.defaults_version_in", lambda folder: 1)
        patch.setattr("syngraph.training.checkpoint.DEFAULTS_VERSION", 1)
        patch.setattr("syngraph.training.fit.validate", Mock(side_effect=KeyboardInterrupt))
        run("train", file, "--out", tmp_path / "model", *OPTIONS, status=1)
    result, info = train(COPIES[:120], "--resume")
    assert "Resuming" in result.stderr
    assert info["settings"]["training"]["basic_splits"]
    assert "nothing to resume" in train(COPIES[:120], "--resume")[0].stderr
