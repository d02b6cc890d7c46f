import pytest

from syngraph.data.example import Example
from syngraph.evaluation.candidates import make_candidates
from syngraph.evaluation.leaderboard import FinishedRun, leaderboard
from syngraph.evaluation.results import RunRecord
from syngraph.presets import PRESETS


def test_macro_averages_cover_the_same_labels_for_every_model():
    truth = [("a",)] * 10 + [("b",)] * 10
    rows = [Example(row, f"text {row}", labels) for row, labels in enumerate(truth)]
    configs = [(name, PRESETS[name]) for name in ("textcnn", "syntax-cnn")]
    candidates = make_candidates(configs, baselines=False, random_trees=False)
    record = RunRecord(key="", seconds=1, val_score=None, settings={}, versions={})
    runs = [
        FinishedRun(candidate, 0, None, range(20), labels, record)
        for candidate, labels in zip(candidates, (truth, [("c",), *truth[1:]]), strict=True)
    ]
    found = leaderboard(rows, runs, "macro-f1", basic_splits=False)
    worse = found.models[1]
    assert [worse.mean, worse.runs[0].score] == pytest.approx([(18 / 19 + 1) / 2] * 2)
    assert found.differences[0].difference == pytest.approx(1 - worse.mean)
