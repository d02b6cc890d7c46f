"""What each release stored still opens, and gives the same answers. ``make_fixtures`` made it."""

import json
import shutil
from functools import cache
from pathlib import Path

import pytest
from safetensors import safe_open

from tests.released import common
from tests.released.common import RELEASES, json_lines, read_json

TOLERANCE = 1e-4  # Room for other libraries and processors.
SOURCES = "data", "prepared", "encoder", "vectors.txt"


@cache
def expected(release):
    return read_json(release / "expected.json")


def each(part):
    cases = [(release, name) for release in RELEASES for name in expected(release)[part]]
    ids = [f"{release.name}-{name}" for release, name in cases]
    return pytest.mark.parametrize(("release", "name"), cases, ids=ids)


each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)


@pytest.fixture
def copy(release, tmp_path, monkeypatch):
    """Copy some of the release's files and folders into an empty working directory."""
    monkeypatch.chdir(tmp_path)

    def copy(*patterns):
        for path in (path for pattern in patterns for path in release.glob(pattern)):
            (shutil.copytree if path.is_dir() else shutil.copy)(path, path.relative_to(release))

    return copy


def assert_same(found, recorded, where="", tolerance=TOLERANCE):
    """Numbers may differ a little, and an object may have gained keys."""
    if isinstance(recorded, dict):
        for key, value in recorded.items():
            if key == "verdicts":  # They are sentences, whose wording is not promised.
                assert len(found[key]) == len(value), where
                continue
            assert key in found, where
            if key == "phrases" and len(found[key]) == len(value) + 1:
                # The strongest word is now listed, even if it is in no phrase.
                starts = {phrase["start"] for phrase in value}
                kept = [x for x in found[key] if x["start"] in starts or " " in x["text"]]
                assert_same(kept, value, f"{where}.{key}", tolerance)
                continue
            assert_same(found[key], value, f"{where}.{key}", tolerance)
    elif isinstance(recorded, list):
        assert len(found) == len(recorded), where
        for at, value in enumerate(recorded):
            assert_same(found[at], value, f"{where}[{at}]", tolerance)
    elif isinstance(recorded, float):
        assert found == pytest.approx(recorded, abs=tolerance, rel=tolerance), where
    else:
        assert (found, type(found)) == (recorded, type(recorded)), where


def assert_prints(run, command):
    # The first release had no other method, and so no option for it.
    method = ["--method=occlusion"] * (command["arguments"][0] == "explain")
    result = run(*command["arguments"], *method)
    assert_same(json_lines(result.stdout), command["output"], command["arguments"][0])
    return result


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@each("models")
def test_a_model_answers_the_same_in_python(copy, release, name):
    copy(f"models/{name}")  # It needs none of what it was made from.
    recorded = expected(release)["models"][name]
    model = common.load(f"models/{name}", **recorded["load"])
    rows = recorded.get("rows", expected(release)["texts"])
    rows = [row if isinstance(row, str) else tuple(row) for row in rows]
    assert_same(common.answers(model, rows), recorded["answers"])
    if recorded.get("familiarity"):
        assert_same(model.familiarity(rows).tolist(), recorded["familiarity"])
    assert_same(common.plain(model.get_params()), recorded["params"], tolerance=0)


@each("models")
def test_a_model_answers_the_same_to_the_commands(run, copy, release, name):
    copy(f"models/{name}", "*.csv", "*.conllu")
    run("info", f"models/{name}")
    for command in expected(release)["models"][name]["commands"]:
        assert_prints(run, command)


@each_release
def test_prepared_data_has_the_same_graphs(copy, release):
    copy("prepared", "encoder", "vectors.txt")
    for graphs in expected(release)["prepared"]["graphs"]:
        # It encodes in bf16 where the processor has that, and takes no precision.
        tolerance = 0.03 if "encoder" in graphs["arguments"] else TOLERANCE
        found = common.items("prepared", **graphs["arguments"])
        assert_same(found, graphs["items"], tolerance=tolerance)


@each_release
def test_prepared_data_trains_and_evaluates(run, copy, release):
    evaluate = expected(release)["prepared"]["evaluate"]
    copy("prepared", "encoder", *{"models/default", evaluate["arguments"][1]})
    run("info", "prepared")
    assert_prints(run, evaluate)
    run("train", "prepared", "--out=new", "--encoder=encoder", "--epochs=1", "--no-report")
    new, old = read_json("new/syngraph.json"), read_json("models/default/syngraph.json")
    for key in ("rows", "labels", "relations"):
        assert new[key] == old[key]


@each_release
def test_prepared_data_is_up_to_date(run, copy, release):
    copy("data", "prepared")
    before = contents("prepared")
    assert "up to date" in run("preprocess", "data", "--out=prepared").stderr
    assert contents("prepared") == before


@pytest.mark.parametrize("release", RELEASES[1:], ids=lambda release: release.name)
def test_prepared_data_keeps_its_targets_names_and_unlabelled_rows(run, copy, release):
    copy("prepared-*", "encoder", "models/aspects")
    options = "--encoder=encoder", "--epochs=1", "--no-report"
    run("train", "prepared-aspects", "--out=aspects", *options)
    new, old = read_json("aspects/syngraph.json"), read_json("models/aspects/syngraph.json")
    for key in ("rows", "labels", "data_hash"):
        assert new[key] == old[key]
    assert (new["task"]["targets"], new["task"]["finds_targets"]) == (1, True)
    run("train", "prepared-names", "--out=names", *options)
    new = read_json("names/syngraph.json")
    assert (new["rows"]["train"], new["unlabelled"]) == (20, 5)


@each("checkpoints")
def test_an_interrupted_run_ends_as_the_unbroken_one_did(run, copy, release, name):
    if common.rounding() != expected(release)["rounding"]:
        pytest.skip("numpy rounds differently here, so the release itself would not resume this")
    recorded = expected(release)["checkpoints"][name]
    copy(*SOURCES, f"checkpoints/{name}")
    Path("checkpoints", name).rename("model.partial")
    with safe_open("model.partial/checkpoint/run.safetensors", "np") as file:
        before = json.loads(file.metadata()["record"])["history"]
    run("train", *recorded["arguments"], "--out=model", "--resume")

    history = json_lines(Path("model/history.jsonl").read_text())
    # A run that started afresh could reach the same scores, but not in the same seconds.
    seconds = [epoch["train_seconds"] for epoch in history[: len(before)]]
    assert seconds == [epoch["train_seconds"] for epoch in before]
    assert_same([epoch["loss"] for epoch in history], recorded["losses"])
    answers = common.answers(common.load("model"), expected(release)["texts"])
    assert_same(answers, recorded["answers"])


@each("comparisons")
def test_a_comparison_is_found_done(run, copy, release, name):
    copy(*SOURCES, f"comparisons/{name}")
    runs = Path("comparisons", name, "runs")
    before = contents(runs)  # With each run's seconds, which another training would change.
    assert_prints(run, expected(release)["comparisons"][name])
    assert contents(runs) == before
