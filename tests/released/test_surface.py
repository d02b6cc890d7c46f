"""Everything that a release offered is still there. More may be, but nothing less."""

import shutil

import pytest

from tests.released.common import HERE, RELEASES, read_json
from tests.released.surface import PARTS

# What a release said, and what has taken its place, which accepts all that it did.
WIDENED = {
    **{
        f"{command} argument 0 is DATA, nargs 1": f"{command} argument 0 is DATA, nargs -1"
        for command in ("train", "preprocess", "compare")
    },
    **{
        f"{model} labels.{name} = {value}": f'{model} labels.{name} = "auto"'
        for model in ("syntax-bert-capsule", "most-accurate")
        for name, value in (("joined_rows", 0.5), ("extra_share", 0.05))
    },
    "train requires 2 arguments or options": "train requires 1 arguments or options",
    "preprocess requires 2 arguments or options": "preprocess requires 1 arguments or options",
    "Classifier.fit requires (X, y)": "Classifier.fit requires (X)",
    "Classifier.fit(y) positional or keyword at 1": (
        "Classifier.fit(y=None) positional or keyword at 1"
    ),
}


def test_the_releases_are_on_record():
    """Without a folder, the other tests here would be skipped and not fail."""
    assert RELEASES[:2] == [HERE / "0.1.0", HERE / "69c40e9"]


@pytest.mark.parametrize("part", PARTS)
@pytest.mark.parametrize("release", RELEASES[:1], ids=lambda release: release.name)
def test_nothing_was_removed_or_renamed(release, part, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(release, tmp_path / "release"))
    promised = read_json(release / "surface.json").get(part, ())
    lost = {WIDENED.get(fact, fact) for fact in promised} - set(PARTS[part]())
    assert not lost, "\n".join([f"True of {release.name}, and no longer:", *sorted(lost)])


def test_a_failed_download_exits_with_1(run, server):
    """It is not in the record, since only the tests have a server that has nothing to give."""
    run("download", "gensim:glove-wiki-gigaword-50", status=1)
    assert server.requests
