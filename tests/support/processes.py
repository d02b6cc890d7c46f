"""Real processes that can be killed or starved. They are forks, since imports take seconds."""

import importlib
import multiprocessing
import os
import re
import signal
import sys
import time
from contextlib import contextmanager
from itertools import count

import pytest
import torch

from syngraph.cli.main import main

# Or each fork would import them anew.
for module in (
    "syngraph.cli.training_job",
    "torch._dynamo",
    "transformers.models.bert.modeling_bert",
):
    importlib.import_module(module)

needs_fork = pytest.mark.skipif(sys.platform != "linux", reason="forks are safe only on Linux")


def start(arguments, prepare, log):
    """Start a command, with its notes and errors going to the file ``log``."""

    def child():
        torch.set_num_threads(1)  # The parent's threads did not come along.
        signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
        signal.signal(signal.SIGHUP, signal.SIG_DFL)  # nohup ignores it.
        sys.stdout = sys.stderr = log.open("w", encoding="utf-8", buffering=1)
        prepare()
        main(list(map(str, arguments)))

    return fork(child)


def fork(work):
    process = multiprocessing.get_context("fork").Process(target=work)
    process.start()
    return process


def finish(process):
    process.join(300)
    process.kill()
    return process.exitcode


def signalling(owner, name, call, *, after=False, sent=None):
    """Gives what makes a process signal itself at the ``call``-th call of a function."""

    def prepare():
        real, calls = getattr(owner, name), count(1)

        def stand_in(*arguments, **keywords):
            due = next(calls) == call
            result = real(*arguments, **keywords) if after or not due else None
            if due:
                os.kill(os.getpid(), sent or signal.SIGKILL)
            return result

        setattr(owner, name, stand_in)

    return prepare


@contextmanager
def serving(model, log, *options, prepare=lambda: None):
    process = start(["serve", model, "--port=0", *options], prepare, log)
    while not (found := log.exists() and re.search(r"http://127.0.0.1:\d+", log.read_text())):
        assert process.is_alive(), log.read_text()
        time.sleep(0.05)
    try:
        yield found[0]
    finally:
        os.kill(process.pid, signal.SIGINT)
        assert finish(process) == 0
    assert "Traceback" not in log.read_text()
