"""The runtime package in a new environment: its size, and the exports of earlier formats."""

import json
import subprocess
import venv
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from support.environment import CONSTRAINTS, PYTHON, ROOT, VENV
from syngraph.utils.formatting import megabytes

EXPORTS = ROOT / "tests" / "released" / "exports"
_SCORES = """
import importlib.util, json, sys, syngraph
assert not importlib.util.find_spec("torch"), "torch was installed"
print(json.dumps(syngraph.load(sys.argv[1]).predict_proba(sys.argv[2:]).tolist()))
"""
_FIRST_TEXT = "The plot was dull , but the music lovely"  # Of those whose scores were recorded.


def measure(folder: Path) -> Iterator[str]:
    venv.create(environment := folder / "runtime", with_pip=True)
    python = environment / PYTHON.relative_to(VENV)
    install = "-m", "pip", "install", "--quiet", "--constraint", CONSTRAINTS, ROOT / "runtime"
    subprocess.check_call([python, "-I", *install])
    files = (path for path in environment.rglob("*") if path.is_file() and not path.is_symlink())
    yield f"the runtime, without torch: {megabytes(sum(path.stat().st_size for path in files))}"
    for export in sorted(EXPORTS.glob("*/words")):
        found = subprocess.check_output([python, "-I", "-c", _SCORES, export, _FIRST_TEXT])
        recorded = json.loads(export.with_suffix(".json").read_bytes())["predict_proba"][:1]
        difference = np.abs(np.subtract(json.loads(found), recorded)).max()
        yield f"  format {export.parent.name}: within {difference:.1g} of its recorded scores"
