"""A command that is stopped leaves no worker, no traceback, and nothing that is in the way."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from syngraph.cli.output.rows import RowWriter
from syngraph.parsing.spacy import SpacyParser
from tests.support.processes import finish, needs_fork, signalling, start
from tests.support.samples import reviews, write_csv

pytestmark = needs_fork

WITH_WORKERS = """
import os, time
from syngraph.utils.parallel import worker_pool
with worker_pool(2) as pool:
    if {started}:
        pool.executor.submit(os.getpid).result()
    pool.executor.submit(time.sleep, 60)
    try:
        print(flush=True)
        time.sleep(60)
    except KeyboardInterrupt:
        print(pool.executor.submit(abs, -1).result(), flush=True)
        os._exit(0)
"""
STOPPED_WHILE_IMPORTING = """
import runpy, signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
class Finder:
    def find_spec(name, *_):
        if name == {module!r}:
            try:
                signal.raise_signal(signal.SIGINT)
            except KeyboardInterrupt:
                {error}
sys.meta_path.insert(0, Finder)
sys.argv[1:] = ["serve", {model!r}, "--port=0"]
runpy.run_module("syngraph", run_name="__main__")
"""


def python(code):
    return subprocess.Popen(
        [sys.executable, "-c", code],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        cwd=Path(__file__).parents[2],
        start_new_session=True,
    )


@pytest.mark.parametrize(
    ("sent", "started"),
    [
        ("SIGKILL", False),
        ("SIGKILL", True),
        pytest.param("SIGTERM", False, marks=pytest.mark.slow),
        pytest.param("SIGTERM", True, marks=pytest.mark.slow),
    ],
)
def test_workers_end_with_their_parent(sent, started):
    parent = python(WITH_WORKERS.format(started=started))
    parent.stdout.readline()
    children = psutil.Process(parent.pid).children()
    parent.send_signal(getattr(signal, sent))
    try:
        parent.communicate(timeout=20)  # They hold its pipes open.
    except subprocess.TimeoutExpired:
        os.killpg(parent.pid, signal.SIGKILL)
        raise
    assert len(children) >= 2


def test_a_stop_ends_busy_workers_without_a_traceback():
    parent = python(
        "import os, time; from syngraph.utils.parallel import worker_pool\n"
        "with worker_pool(2) as pool:\n"
        "    pool.executor.submit(os.getpid).result()\n"
        "    tasks = [pool.executor.submit(time.sleep, 60) for _ in range(20)]\n"
        "    raise SystemExit(3)"
    )
    assert (parent.communicate(timeout=30)[1], parent.returncode) == ("", 3)


def test_ctrl_c_does_not_reach_workers_that_are_starting():
    handler = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    parent = python(handler + WITH_WORKERS.format(started=False))
    parent.stdout.readline()
    os.killpg(parent.pid, signal.SIGINT)
    out, errors = parent.communicate(timeout=60)
    assert (out, "Traceback" in errors) == ("1\n", False)


@pytest.mark.parametrize(
    ("module", "error"),
    [
        ("click", "raise"),
        ("pydantic", "raise ImportError"),
        ("numpy", "raise OSError"),
        ("numpy", "pass"),
    ],
)
def test_ctrl_c_in_the_first_moments_prints_no_traceback(tmp_path, module, error):
    names = {"module": module, "error": error, "model": str(tmp_path / "model")}
    command = python(STOPPED_WHILE_IMPORTING.format(**names))
    assert command.communicate(timeout=60)[1].strip() in ("", "Aborted!")
    assert command.returncode != 0


@pytest.mark.parametrize("sent", ["SIGTERM", "SIGHUP", "SIGKILL"])
def test_a_stopped_command_leaves_nothing_or_else_the_next_clears_it(run, model, tmp_path, sent):
    folder, number = tmp_path / "work", getattr(signal, sent)
    file = write_csv(folder / "rows.csv", reviews()[:5])
    other = write_csv(tmp_path / "new.csv", [(f"Never parsed before {sent}.", "a")])
    preprocess = ["preprocess", "--overwrite", "--out", folder / "prepared"]
    predict = ["predict", model, file, "--out", folder / "out.csv"]
    run(*preprocess, file)
    for arguments, stop in (
        ([*preprocess, other], signalling(SpacyParser, "parse", 1, sent=number)),
        (predict, signalling(RowWriter, "predictions", 1, after=True, sent=number)),
    ):
        status = finish(start(arguments, stop, tmp_path / "log"))
        assert status == (-number if sent == "SIGKILL" else 128 + number)
    if sent == "SIGKILL":
        assert "up to date" in run(*preprocess, file).stderr
        run(*predict)
        (folder / "out.csv").unlink()
    assert sorted(path.name for path in folder.iterdir()) == ["prepared", "rows.csv"]
