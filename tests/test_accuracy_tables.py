import re
from pathlib import Path

from click.testing import CliRunner
from support.accuracy.ledger import Ledger
from support.accuracy.plan import JOBS, MULTI, Job
from support.accuracy.running import LEDGER, PAGE, Bench
from support.accuracy.tables import filled

from syngraph.cli.compare import compare
from syngraph.evaluation.results import RunRecord, run_files
from syngraph.evaluation.scoring import LabelScoring
from syngraph.presets import find_config
from syngraph.tasks.prediction import Prediction
from tests.support.samples import QUICK_OPTIONS, parsed, reviews, write_csv

DOCS = Path(__file__).parents[1] / "docs"


def page_of(*tables):
    return "".join(f"Kept.\n<!-- table: {name} -->\nOld.\n<!-- end -->\n" for name in tables)


def test_the_page_shows_what_the_ledger_holds():
    page = (DOCS / PAGE).read_text(encoding="utf-8")
    assert page == filled(page, Ledger.read(DOCS / LEDGER))
    assert all(f"<!-- table: {name} -->" in page for name in JOBS)


def test_every_job_is_a_command_that_compare_takes(tmp_path):
    for job in (job for jobs in JOBS.values() for job in jobs):
        (tmp_path / job.corpus).mkdir(exist_ok=True)
        given = compare.make_context("compare", job.arguments(tmp_path, tmp_path)[1:]).params
        assert (given["seeds"], given["multi_label"]) == (job.seeds, job.corpus == "reuters")
        find_config(*given["models"])


def test_a_job_reaches_the_page_and_other_figures_stay(tmp_path):
    rows = reviews()
    for split, own in {"train": rows[:160], "val": rows[160:200], "test": rows[200:]}.items():
        write_csv(tmp_path / "cr" / f"{split}.csv", own)
    (tmp_path / PAGE).write_text(page_of("sentences"), encoding="utf-8")
    earlier = Ledger.read(DOCS / LEDGER)
    earlier.write(tmp_path / LEDGER)
    bench = Bench(tmp_path, tmp_path / "work", tmp_path)
    job = Job("cr", "textcnn", seeds=2, options=tuple(QUICK_OPTIONS))
    done = CliRunner().invoke(compare, job.arguments(bench.data, bench.work)[1:])
    assert done.exit_code == 0, done.output
    bench.publish(job)

    entries, page = Ledger.read(tmp_path / LEDGER).entries, (tmp_path / PAGE).read_text("utf-8")
    assert entries == earlier.entries | {"cr/textcnn": entries["cr/textcnn"]}
    assert len(entries["cr/textcnn"].curve) == 3
    assert re.search(r"\| `textcnn` \| [^|]+ \| 100.0 \(89.5\) \|", page)
    assert page.startswith("Kept.")
    assert "Old." not in page


def lines_of(found, splits):
    return [LabelScoring().line(x) | {"split": y} for x, y in zip(found, splits, strict=True)]


def store(folder, name, truth, answers):
    rows = parsed((f"text {at}", labels) for at, labels in enumerate(truth))
    record = RunRecord(key="", seconds=1, val_score=0.5, settings={}, versions={})
    for seed in range(3):
        files = run_files(folder, name, seed, None)
        files.stem.parent.mkdir(parents=True, exist_ok=True)
        pairs = zip(rows, answers, strict=True)
        found = [Prediction(row, tuple(labels.split("|")), {}, {}) for row, labels in pairs]
        files.write(record, lines_of(found, ["test"] * len(rows)))


def test_reuters_multi_is_the_rows_with_several_labels(tmp_path):
    store(
        tmp_path / "reuters", "syntax-at-capsnet", ["a", "a|b", "b|c", "c"], ["a", "a|b", "b", "c"]
    )
    ledger = Ledger()
    ledger.add(Job("reuters", "syntax-at-capsnet"), tmp_path, "a CPU")
    several = ledger.entries[f"{MULTI}/syntax-at-capsnet"]
    assert (several.accuracy[0], several.precision[0], several.recall[0]) == (0.5, 1, 0.75)
    page = filled(page_of("reuters"), ledger)
    assert "| `syntax-at-capsnet` | 75.0 (88.1) | 50.0 (70.3) |" in page
    assert "**Not run:** `textcnn`, `at-cnn`" in page


def test_a_recipe_is_also_scored_by_the_papers_rule(tmp_path):
    rows, ledger = parsed([("one", "a|b"), ("two", "a|b"), ("three", "a")]), Ledger()
    raw = [{"a": 0.9, "b": 0.6}, {"a": 0.9, "b": 0.4}, {"a": 0.3, "b": 0.2}]
    found = [Prediction(row, row.labels, {}, x) for row, x in zip(rows, raw, strict=True)]
    files = run_files(tmp_path / "reuters", "textcnn-reuters", 0, None)
    files.stem.parent.mkdir(parents=True)
    record = RunRecord(key="", seconds=1, val_score=0.5, settings={}, versions={})
    files.write(record, lines_of(found, ["test"] * 3))
    ledger.add(Job("reuters", "textcnn-reuters", seeds=1), tmp_path, "a CPU")
    page = filled(page_of("recipes"), ledger)
    assert "| `textcnn-reuters` | 100.0 (85.0) | 100.0 (28.7) | 50.0 |" in page


def test_real_trees_are_set_against_random_ones_and_none(tmp_path):
    truth, ledger = list("ab" * 50), Ledger()
    wrong = {"syntax-at-capsnet": 0, "syntax-at-capsnet+random-trees": 20, "at-capsnet": 10}
    for name, count in wrong.items():
        store(tmp_path / "mr", name, truth, ["c"] * count + truth[count:])
    ledger.add(Job("mr", "syntax-at-capsnet", control=True), tmp_path, "a CPU")
    assert re.search(r"\| MR \| \+20\.0 \(.*\) \| not run \|", filled(page_of("syntax"), ledger))
    ledger.add(Job("mr", "at-capsnet"), tmp_path, "a CPU")
    [row] = (x for x in filled(page_of("syntax"), ledger).splitlines() if "| MR |" in x)
    *_, over_random, over_none = row.strip("| ").split(" | ")
    assert over_random.startswith("+20.0 (+1")
    assert over_none.startswith("+10.0 (+")

    elsewhere = tmp_path / "elsewhere"
    for answers, kept in ((truth, 2), (truth[::-1], 0)):
        store(elsewhere / "mr", "syntax-at-capsnet", truth, answers)
        ledger.add(Job("mr", "syntax-at-capsnet"), elsewhere, "a GPU")
        assert len(ledger.differences) == kept
        assert ledger.entries["mr/syntax-at-capsnet"].hardware == ("a CPU" if kept else "a GPU")

    ledger.add(Job("mr", "at-capsnet"), tmp_path, "a CPU")
    assert not ledger.differences, "the runs beside these are not those of the ledger"
