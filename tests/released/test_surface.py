"""Every name that a release's docs showed is still there. More may be, but nothing less."""

import pytest

from tests.released.common import HERE, RELEASES, read_json
from tests.released.surface import PARTS, offered
from tests.support.processes import needs_fork

SURFACES = sorted(HERE.glob("*/surface.json"))


def test_the_releases_are_on_record():
    """Without their files, the tests of the releases would be skipped and not fail."""
    assert {HERE / "0.1.0", HERE / "69c40e9"} <= set(RELEASES)
    assert HERE / "69c40e9" / "surface.json" in SURFACES


@pytest.mark.parametrize(
    "part", [pytest.param(x, marks=needs_fork) if x == "routes" else x for x in PARTS]
)
def test_nothing_was_removed_or_renamed(part, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = offered(part)
    lost = [
        f"{surface.parent.name}: {place}: {name}"
        for surface in SURFACES
        for place, promised in read_json(surface)[part].items()
        for name in promised
        if name not in names[place]
    ]
    assert not lost, "\n".join(["Documented, and no longer offered:", *lost])
