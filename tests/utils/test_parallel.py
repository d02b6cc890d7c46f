"""Workers on this machine, and on a Dask cluster."""

import json
import os
import signal
import socket
import sys
from itertools import count

import pytest

from syngraph.cli.cluster import predict_on_cluster
from syngraph.errors import SyngraphError
from syngraph.parsing import pipeline
from syngraph.storage.prepared import open_prepared
from syngraph.utils import parallel
from syngraph.utils.parallel import worker_pool
from tests.support.processes import fork, needs_fork
from tests.support.samples import reviews, write_csv


@pytest.fixture
def cluster():
    """The address of a scheduler with two workers, of which one is killed in its second task."""
    import asyncio

    from distributed import Client, Scheduler, Worker, WorkerPlugin

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    address = f"tcp://127.0.0.1:{port}"

    class Doomed(WorkerPlugin):
        tasks = count(1)

        def transition(self, key, start, finish, **_):
            if finish == "executing" and next(self.tasks) == 2:
                os.kill(os.getpid(), signal.SIGKILL)

    def serve(kind, *arguments, **options):
        async def until_killed():
            async with kind(
                *arguments, host="127.0.0.1", dashboard_address="127.0.0.1:0", **options
            ) as node:
                await node.finished()

        return fork(lambda: asyncio.run(until_killed()))

    nodes = [
        serve(Scheduler, port=port),
        serve(Worker, address, nthreads=2),
        serve(Worker, address, nthreads=1, plugins=[Doomed()]),
    ]
    with Client(address, set_as_default=False) as client:
        client.wait_for_workers(2, timeout=60)
    yield address
    doomed = nodes[-1].exitcode
    for node in nodes:
        node.kill()
    assert doomed == -signal.SIGKILL


@needs_fork
def test_a_cluster_that_loses_a_worker_gives_the_same_graphs(run, cluster, tmp_path, monkeypatch):
    monkeypatch.setattr(pipeline, "_BATCH_CHARACTERS", 300)
    file = write_csv(tmp_path / "rows.csv", [(f"{text} Truly.", x) for text, x in reviews()])
    run("preprocess", file, "--out", tmp_path / "there", "--scheduler", cluster)
    run("clear-cache")
    run("preprocess", file, "--out", tmp_path / "here")
    here, there = (open_prepared(tmp_path / x)[0].splits["train"] for x in ("here", "there"))
    assert list(there) == list(here)


@needs_fork
def test_a_cluster_that_loses_a_worker_predicts_alike(run, model, cluster, tmp_path, monkeypatch):
    monkeypatch.setattr(sys.modules[predict_on_cluster.__module__], "_ROWS_PER_TASK", 10)
    file = write_csv(tmp_path / "rows.csv", [*reviews(), (" ", "x"), ("long " * 500, "x")])
    here, there = (
        run("predict", model, file, "--format=jsonl", *x) for x in ([], ["--scheduler", cluster])
    )
    assert "Truncated 1 long text" in there.stderr
    for lines in zip(here.stdout.splitlines(), there.stdout.splitlines(), strict=True):
        expected, found = map(json.loads, lines)
        assert found == expected | {"scores": pytest.approx(expected["scores"], abs=1e-5)}


@needs_fork
def test_a_cluster_extracts_alike(run, extractor_folder, cluster, put, monkeypatch):
    monkeypatch.setattr(sys.modules[predict_on_cluster.__module__], "_ROWS_PER_TASK", 3)
    file = put("Norvik makes rope.\nNothing happened.\nNorvik is based in Oslo.\n" * 12, "new.txt")
    here, there = (
        run("predict", extractor_folder, file, *x).stdout for x in ([], ["--scheduler", cluster])
    )
    assert "based in" in there
    assert there == here


def test_a_scheduler_that_is_not_there_is_named(run, data, tmp_path, monkeypatch):
    monkeypatch.setattr(parallel, "_CONNECT_SECONDS", 0.1)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        refused = run("preprocess", data, "--out", tmp_path / "x", "--scheduler", address, status=2)
    assert f"Cannot reach a Dask scheduler at {address}" in refused.stderr


def test_a_worker_that_dies_is_named_and_the_next_job_gets_new_ones():
    with worker_pool(2) as pool:
        first = pool.executor.submit(os.getpid).result()
    with pytest.raises(SyngraphError, match="A worker died"), worker_pool(2) as pool:
        pool.executor.submit(os._exit, 1).result()
    with worker_pool(2) as pool:
        assert pool.executor.submit(os.getpid).result() not in (first, os.getpid())
