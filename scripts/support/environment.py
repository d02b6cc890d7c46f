"""Make ``.venv`` and install the tested versions. Only the standard library is at hand here."""

from __future__ import annotations  # So that an old Python gets as far as the version check.

import argparse
import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
VENV = ROOT / ".venv"
PROGRAMS = VENV / ("Scripts" if os.name == "nt" else "bin")
PYTHON = PROGRAMS / ("python.exe" if os.name == "nt" else "python")
CONSTRAINTS = ROOT / "constraints.txt"


def add_cpu_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--cpu",
        action="store_true",
        help="install PyTorch's CPU-only build: on Linux without a GPU it saves several gigabytes",
    )


def run(*command: str | Path, cwd: Path | None = None) -> None:
    """Run a command, and exit as it did if it fails."""
    try:
        status = subprocess.run(command, cwd=cwd, check=False).returncode
    except KeyboardInterrupt:
        status = 130
    if status:
        sys.exit(status)


def run_module(name: str, *arguments: str | Path) -> None:
    """Run a module of ``scripts`` in ``.venv``, or else in this Python."""
    os.environ["PYTHONPATH"] = str(ROOT / "scripts")
    run(PYTHON if PYTHON.exists() else sys.executable, "-m", name, *arguments)


def install(*, dev: bool, cpu_only: bool) -> None:
    """Does nothing if the same has been installed before."""
    if sys.version_info < (3, 11):  # noqa: UP036 (any Python may run this script)
        sys.exit(f"syngraph needs Python 3.11 or later, and this is {sys.version.split()[0]}.")
    # Nothing is compiled on install, since little is used. What is must be kept, or each start
    # would take half a minute.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    recipe = CONSTRAINTS.read_bytes() + (ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)
    digest = hashlib.sha256(recipe).hexdigest()
    stamp = VENV / ("installed-dev" if dev else "installed")
    if PYTHON.exists() and stamp.exists() and stamp.read_text(encoding="ascii") == digest:
        return

    print(f"Installing into {VENV}. The first time takes a minute or more.", file=sys.stderr)
    if not (PYTHON.exists() and any(PROGRAMS.glob("pip*"))):
        venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
    pinned: list[str | Path] = ["install", "--constraint", CONSTRAINTS]
    pip: list[str | Path] = [PYTHON, "-m", "pip", *pinned, "--no-compile"]
    uv: list[str | Path] = [PYTHON, "-m", "uv", "pip", *pinned, "--python", PYTHON]
    run(*pip, "uv")
    # torch comes first, so that no other package gets to choose its build.
    if cpu_only and sys.platform == "linux":  # Elsewhere the usual build is the small one.
        run(*uv, "--torch-backend=cpu", "torch")
    else:
        run(*pip, "torch")
    # uv is several times quicker, but knows nothing of a mirror that only pip has been told of.
    project = ["--editable", ".[dev]" if dev else "."]
    if subprocess.run([*uv, *project], cwd=ROOT, check=False).returncode:
        run(*pip, *project, cwd=ROOT)
    stamp.write_text(digest, encoding="ascii")
