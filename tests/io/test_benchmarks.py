import csv
import hashlib

import pytest

from syngraph.io.benchmarks import BENCHMARKS
from syngraph.utils.cache import cache_folder
from tests.support.samples import QUICK_OPTIONS, reviews

ROWS = [*reviews()[:59], ("a ‘naïve’ film…", "negative")]


def lines(rows, encoding):
    return "".join(f"{int(label == 'positive')} {text} \n" for text, label in rows).encode(encoding)


def read(folder, split):
    with (folder / f"{split}.csv").open(encoding="utf-8", newline="") as file:
        return [(row["text"], row["label"]) for row in csv.DictReader(file)]


@pytest.fixture
def publish(server, monkeypatch):
    """Put made-up files in the place of a corpus's own."""
    monkeypatch.setenv("SYNGRAPH_CORPUS_URL", f"{server.url}/corpora")

    def publish(name, *contents, **changes):
        files = dict(zip(BENCHMARKS[name].checksums, contents, strict=True))
        server.files |= {f"/corpora/{file}": content for file, content in files.items()}
        checksums = {file: hashlib.sha256(content).hexdigest() for file, content in files.items()}
        changed = BENCHMARKS[name]._replace(checksums=checksums, **changes)
        monkeypatch.setitem(BENCHMARKS, name, changed)
        return cache_folder() / "corpora-1" / name

    return publish


def test_one_file_loses_blanks_and_copies_and_is_split_by_a_fixed_shuffle(run, publish):
    folder = publish("cr", lines([*ROWS, ("", "positive"), ROWS[3]], "cp1252"), held_out=(10, 5))
    result = run("download", "corpus:cr")
    assert str(folder) in result.stdout
    assert "Hu and Liu 2004" in result.stderr
    val, test, train = (read(folder, split) for split in ("val", "test", "train"))
    assert (len(val), len(test)) == (10, 5)
    assert sorted(val + test + train) == sorted(ROWS)
    # The published results were measured on this order.
    assert [ROWS.index(row) for row in test] == [55, 58, 23, 27, 28]


def test_a_corpus_serves_as_data_and_is_fetched_once(run, publish, server, tmp_path):
    parts = ROWS[:40], ROWS[40:50], ROWS[50:]
    folder = publish("sst2", *(lines(part, "utf-8") for part in parts))
    options = ["--model=textcnn", "--no-report", *QUICK_OPTIONS]
    assert "on 10 rows" in run("train", "corpus:sst2", "--out", tmp_path / "m", *options).stdout
    assert "on 40 rows" in run("evaluate", tmp_path / "m", "corpus:sst2", "--split=train").stdout
    assert tuple(read(folder, split) for split in ("train", "val", "test")) == parts
    assert len(server.requests) == 3
    run("clear-cache", "--downloads")
    assert not folder.exists()


def test_a_changed_file_is_refused_and_nothing_is_kept(run, publish, server):
    folder = publish("mr", lines(ROWS, "cp1252"))
    server.files["/corpora/rt-polarity.all"] += b"1 one more\n"
    assert "checksum is wrong" in run("download", "corpus:mr", status=1).stderr
    assert not folder.exists()


def test_an_unknown_corpus_is_named(run, server):
    assert "Did you mean 'sst2'" in run("audit", "corpus:sst-2", status=2).stderr
    assert not server.requests
