"""An export of each format version still opens, and gives the same answers."""

import pytest

from syngraph.storage.manifest import EXPORT
from tests.released.common import read_json
from tests.released.make_exports import EXPORTS, recorded
from tests.released.test_stored import assert_same


@pytest.mark.parametrize("version", range(1, EXPORT.version + 1))
@pytest.mark.parametrize(("name", "tolerance"), [("words", 1e-4), ("aspects", 0.02)])
def test_an_export_answers_the_same(version, name, tolerance):
    """In int8, another processor's last bit may round a value the other way."""
    folder = EXPORTS / str(version) / name
    expected = read_json(folder.with_suffix(".json"))
    assert_same(recorded(folder), expected, tolerance=tolerance)
