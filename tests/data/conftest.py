import pytest

from syngraph.data.load import load_corpus
from syngraph.data.options import ReadOptions
from syngraph.data.read import read_file


@pytest.fixture
def put(tmp_path):
    """Write a file, or from a dict a folder of them."""

    def put(content, name="data.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, dict):
            for inner, text in content.items():
                put(text, f"{name}/{inner}")
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return put


@pytest.fixture
def read(put):
    """Save ``content``, and give each row's text with its labels, or alone if not ``labelled``."""

    def read(content, name="data.csv", labelled=True, remembered=None, known=(), **options):
        path, options = put(content, name), ReadOptions(**options)
        source = read_file(
            path, options, labelled=labelled, remembered=remembered, known_labels=known
        )
        assert [e.row for e in source.examples] == list(range(1, len(source.examples) + 1))
        return [(e.text, "|".join(e.labels)) if labelled else e.text for e in source.examples]

    return read


@pytest.fixture
def load(put):
    """Save ``content``, and give the usable rows of each split."""

    def load(content, name="data", **options):
        splits = load_corpus(put(content, name), ReadOptions(**options), {}).splits
        return {name: [(e.text, "|".join(e.labels)) for e in rows] for name, rows in splits.items()}

    return load
