"""The loop from label names to a trained model, on the default's real encoder."""

import csv
import json
import re
from itertools import product

import numpy as np
import pytest
from openpyxl import load_workbook

import syngraph
from syngraph.labelling.suggest import spread_out
from syngraph.storage.manifest import MODEL
from tests.support.nonsense import sentences
from tests.support.samples import reviews, write_csv
from tests.support.tiny_encoders import SMALL_BERT

pytestmark = pytest.mark.xdist_group("few-labels")

FRAMES = {
    "billing": ["I was charged twice for the {}.", "The invoice for my {} has the wrong price."],
    "delivery": ["The courier never brought my {}.", "When will the {} be shipped to me?"],
    "fault": ["My {} is broken and will not start.", "The {} has a defect and stopped working."],
}
THINGS = "kettle lamp printer toaster radio heater blender fan router drill".split()
TEAM = {
    frame.format(thing): team
    for thing, (team, frames) in product(THINGS, FRAMES.items())
    for frame in frames
}
TEXTS, TEAMS = list(TEAM), list(TEAM.values())
STRANGER = "Photosynthesis turns sunlight into sugar in the leaves of trees."
QUICK = {"training.min_steps": 4}


def rows_in(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def json_lines(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


@pytest.fixture(scope="module")
def folder(run, tmp_path_factory):
    """With unlabelled tickets, and a model of them and the teams' names."""
    folder = tmp_path_factory.mktemp("loop")
    write_csv(folder / "tickets.csv", enumerate(TEXTS), ("Ticket", "Message"))
    (folder / "teams.txt").write_text("billing\ndelivery\nfault: a broken product\n")
    names = f"--label-names={folder / 'teams.txt'}"
    run("train", folder / "tickets.csv", names, "--out", folder / "first")
    return folder


@pytest.fixture(scope="module")
def trained():
    return syngraph.Classifier(settings=QUICK).fit(TEXTS[:54], TEAMS[:54])


def test_names_and_unlabelled_rows_give_a_model_that_says_it_was_not_evaluated(folder):
    model = syngraph.load(folder / "first")
    assert model.score(TEXTS, TEAMS) > 0.9
    assert any("not evaluated" in note for note in model.notes_)
    assert MODEL.read_manifest(folder / "first").val_score is None


def test_names_alone_give_a_model(run, folder, tmp_path):
    run("train", "--label-names", folder / "teams.txt", "--out", tmp_path / "model")
    assert syngraph.load(tmp_path / "model").score(TEXTS, TEAMS) > 0.8


@pytest.mark.parametrize("unlabelled", [TEXTS[:48], []], ids=["with unlabelled texts", "without"])
def test_rows_for_one_label_take_nothing_from_the_others_and_give_no_score(unlabelled, tmp_path):
    rows = [f"{text} Order {n}." for n in range(2) for text in TEXTS if TEAM[text] == "billing"]
    model = syngraph.Classifier(label_names=list(FRAMES))
    before = model.fit(unlabelled).score(TEXTS, TEAMS)
    model.fit([*rows, *unlabelled], ["billing"] * len(rows) + [None] * len(unlabelled))
    assert model.score(TEXTS, TEAMS) >= before > 0.8
    model.save(tmp_path / "model")
    assert MODEL.read_manifest(tmp_path / "model").val_score is None


def test_a_label_with_only_a_name_keeps_its_share_beside_two_with_rows():
    texts, teams = zip(*((x, team) for x, team in TEAM.items() if team != "fault"), strict=True)
    model = syngraph.Classifier(label_names=list(FRAMES), settings=QUICK).fit(texts, teams)
    assert model.score(TEXTS, TEAMS) > 0.9


def test_an_embedding_is_the_encoders_own_vector(trained):
    encoder = trained.module_.features.transformer
    states = encoder.model(**encoder.tokenizer(STRANGER, return_tensors="pt")).last_hidden_state
    np.testing.assert_allclose(trained.embed([STRANGER]), states.mean(1), atol=1e-4)


def test_a_text_in_another_language_has_a_note(run, folder):
    texts = [
        "Das Paket ist nie angekommen.",
        "Посылка не пришла.",
        "El pedido nunca llegó.",
        "Late",
    ]
    result = run("predict", folder / "first", *(f"--text={x}" for x in texts), "--format=jsonl")
    assert ["English" in line.get("note", "") for line in json_lines(result)] == [1, 1, 1, 0]


def test_other_presets_refuse_names_alone():
    with pytest.raises(syngraph.InputError, match="names alone can train only the default"):
        syngraph.Classifier("textcnn", vectors="learned", label_names=list(FRAMES)).fit(TEXTS)


@pytest.mark.parametrize("names", [list(FRAMES), [0, 1, 2]])
def test_two_rows_a_label_suffice_whatever_the_labels_are_called(names):
    labels = [names[list(FRAMES).index(team)] for team in TEAMS]
    model = syngraph.Classifier(settings=QUICK).fit(TEXTS[:6], labels[:6])
    assert model.score(TEXTS[6:], labels[6:]) > 0.95


def test_few_rows_are_all_trained_on_and_yet_measured_and_calibrated(trained, tmp_path):
    trained.save(tmp_path / "model")
    info = MODEL.read_manifest(tmp_path / "model")
    assert (info.rows, info.folds) == ({"train": 54, "val": 0}, 5)
    assert info.val_score > 0.9
    assert info.calibration.slope != 1
    reloaded = syngraph.load(tmp_path / "model")
    np.testing.assert_allclose(reloaded.predict_proba(TEXTS), trained.predict_proba(TEXTS), 1e-5)


def test_folds_do_not_flatter_random_labels():
    texts = [text for text, _ in reviews()[:60]]
    labels = np.random.default_rng(0).choice(["a", "b"], len(texts))
    model = syngraph.Classifier(encoder=SMALL_BERT, settings=QUICK).fit(texts, labels)
    assert any("no better" in note for note in model.notes_)


def test_the_filled_in_sheet_goes_back_into_train(run, folder, tmp_path):
    tickets, sheet, second = folder / "tickets.csv", tmp_path / "next.xlsx", tmp_path / "second"
    run("suggest", folder / "first", tickets, "--top=9", "--out", sheet)
    book = load_workbook(sheet)
    header, *rows = book.active.rows
    columns = ["Ticket", "Message", "label", "suggested_label", "suggestion_score"]
    assert [cell.value for cell in header] == columns
    assert [row[2].value for row in rows] == [None] * 9
    assert {TEAM[row[1].value] for row in rows} == set(FRAMES)

    refused = run("train", sheet, "--out", second, status=2)
    assert re.search("9 rows with no label.*--label-names", refused.stderr)
    assert not second.exists()
    for row in rows[:8]:
        row[2].value = TEAM[row[1].value]
    book.save(sheet)
    names = f"--label-names={folder / 'teams.txt'}"
    run(
        "train", tickets, sheet, names, "--out", second, "--no-report", "--set=training.min_steps=4"
    )
    info = MODEL.read_manifest(second)
    assert (info.rows["train"], info.unlabelled) == (8, 52)

    again = run("suggest", second, tickets, "--top=100", "--json")
    assert "Encoding" not in again.stderr
    assert "Only 52 rows" in again.stderr
    found = json_lines(again)
    assert list(found[0]) == ["row", "text", "label", "score"]
    assert all(TEXTS[each["row"] - 1] == each["text"] for each in found)
    assert {each["text"] for each in found} == set(TEXTS) - {row[1].value for row in rows[:8]}


def test_suggest_leaves_out_labelled_rows_blanks_and_copies(run, folder, tmp_path):
    rows = [(TEXTS[0], "billing"), (TEXTS[0].upper(), ""), ("", ""), (TEXTS[2], "delivery")]
    file = write_csv(tmp_path / "some.csv", [*rows, (TEXTS[4], ""), (TEXTS[4], "")])
    run("suggest", folder / "first", file, "--out", tmp_path / "next.csv")
    [row] = rows_in(tmp_path / "next.csv")
    assert (row["text"], row["label"], row["suggested_label"]) == (TEXTS[4], "", "fault")

    done = run("suggest", folder / "first", write_csv(tmp_path / "done.csv", rows), status=2)
    assert "Every text" in done.stderr


def test_suggest_takes_any_preset(run, model, tmp_path):
    file = write_csv(tmp_path / "new.csv", zip(TEXTS), ["text"])
    assert len(json_lines(run("suggest", model, file, "--top=3", "--json"))) == 3


def test_suggest_gives_positions_and_prefers_the_unsure(trained):
    assert sorted(trained.suggest(TEXTS, top=100)) == list(range(54, 60))
    texts = [text.replace("kettle", f"kettle {n}") for n in range(10) for text in TEXTS[:6]]
    scores = np.sort(trained.predict_proba(texts))
    unsure = np.argsort(scores[:, -1] - scores[:, -2])[:21]
    assert set(trained.suggest(texts, top=2)) < set(unsure)


def test_the_chosen_rows_come_from_different_clusters_and_never_twice():
    vectors = np.repeat(np.eye(4), [50, 3, 3, 3], axis=0)
    assert sorted(vectors[spread_out(vectors, 4)].argmax(1)) == [0, 1, 2, 3]
    assert len(set(spread_out(vectors, 9))) == 9


def test_a_text_on_another_subject_is_unfamiliar(trained):
    familiarity = trained.familiarity([*TEXTS[54:], STRANGER, ""])
    assert familiarity[-2] < 0.01 < np.median(familiarity[:-2])
    assert familiarity[-1] == 0


def test_a_model_and_its_export_can_abstain_on_an_unfamiliar_text(run, tmp_path):
    model = syngraph.Classifier(encoder=SMALL_BERT, parser="words", settings=QUICK)
    model.fit(TEXTS[:54], TEAMS[:54]).save(tmp_path / "model")
    model.export(tmp_path / "export")
    new = [*TEXTS[54:], STRANGER, ""]
    exported = syngraph.load(tmp_path / "export").familiarity(new)
    np.testing.assert_allclose(exported, model.familiarity(new), atol=1e-3)
    assert np.ptp(exported) > 0.2
    texts = f"--text={TEXTS[0]}", f"--text={STRANGER}"
    for name in ("model", "export"):
        result = run("predict", tmp_path / name, *texts, "--min-familiarity=0.05", "--format=jsonl")
        known, strange = json_lines(result)
        assert (known["label"], strange["label"]) == ("billing", None)
        assert "unfamiliar" in strange["note"]
    assert "is an export" in run("suggest", tmp_path / "export", __file__, status=2).stderr


def test_a_model_without_prototypes_refuses_to_judge_familiarity(run, model):
    result = run("predict", model, "--text=good", "--min-familiarity=0.05", status=2)
    assert "default" in result.stderr


def test_audit_finds_wrong_labels_without_parsing_or_training(run, tmp_path):
    rows = [*zip(TEXTS, TEAMS, strict=True)]
    rows[0], rows[20] = (TEXTS[0], "fault"), (TEXTS[20], "billing")
    result = run("audit", write_csv(tmp_path / "rows.csv", rows), "--json")
    found = {each["row"]: each["suggested"] for each in json_lines(result)}
    assert found == {1: TEAMS[0], 21: TEAMS[20]}
    assert "Pars" not in result.stderr
    assert "Fold" not in result.stderr


@pytest.mark.parametrize(("own_validation", "learned"), [(False, 120), (True, 100)])
def test_rows_that_were_held_out_become_prototypes_after_they_are_scored(
    run, tmp_path, own_validation, learned
):
    rows = [(text, f"kind {at % 6}") for at, text in enumerate(sentences(120))]
    options = [f"--val={write_csv(tmp_path / 'val.csv', rows[100:])}"] * own_validation
    file, out = write_csv(tmp_path / "rows.csv", rows[:learned]), tmp_path / "model"
    run("train", file, "--out", out, "--encoder", SMALL_BERT, "--epochs=1", "--no-report", *options)
    prototypes = syngraph.load(out).module_.prototypes.prototypes
    assert learned <= len(prototypes.unique(dim=0)) <= learned + 6  # Names may count too.
    score = MODEL.read_manifest(out).val_score
    assert score < 0.5
    assert f"{score:.1%}" in (out / "README.md").read_text("utf-8").partition("Measured on")[2]
