"""Jobs as processes. Each one's figures reach the page as soon as it ends."""

import os
import subprocess
import sys
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import torch
from filelock import FileLock

from support.accuracy.ledger import Ledger
from support.accuracy.plan import Job
from support.accuracy.tables import filled
from syngraph.models.features.encoder_cache import CAP_VARIABLE
from syngraph.models.runtime import Runtime, has_bf16
from syngraph.utils.files import atomic_file

PAGE, LEDGER = "results.md", "accuracy.json"
_STATES_GB = "20"  # IMDB's alone nearly fill the usual cap, and are slow to make again.


@dataclass(frozen=True)
class Bench:
    data: Path | None
    work: Path
    docs: Path

    def run(self, jobs: Sequence[Job], *, at_once: int) -> list[Job]:
        """Gives those that failed. A corpus's jobs share a folder, and so take turns."""
        threads = max(1, torch.get_num_threads() // at_once)

        stopping = threading.Event()

        def failed(corpus: str) -> list[Job]:
            own = (job for job in jobs if job.corpus == corpus and not stopping.is_set())
            return [job for job in own if not self._succeeds(job, threads)]

        with ThreadPoolExecutor(at_once) as pool:
            try:
                corpora = dict.fromkeys(job.corpus for job in jobs)
                return [job for own in pool.map(failed, corpora) for job in own]
            finally:
                stopping.set()  # After Ctrl-C, no thread may go on to its next job.

    def publish(self, job: Job | None = None) -> None:
        with FileLock(self.docs / f"{LEDGER}.lock"):
            ledger = Ledger.read(self.docs / LEDGER)
            if job:
                ledger.add(job, self.work, _hardware())
                ledger.write(self.docs / LEDGER)
            page = filled((self.docs / PAGE).read_text(encoding="utf-8"), ledger)
            with atomic_file(self.docs / PAGE) as path:
                path.write_bytes(page.encode())

    def _succeeds(self, job: Job, threads: int) -> bool:
        command = [sys.executable, "-m", "syngraph", *job.arguments(self.data, self.work)]
        environment = {CAP_VARIABLE: _STATES_GB, **os.environ, "OMP_NUM_THREADS": str(threads)}
        status = subprocess.run(command, env=environment, check=False).returncode
        if not status:
            self.publish(job)
        return not status


def _hardware() -> str:
    device = Runtime.choose().device
    name = torch.cpu.get_capabilities().get("cpu_name", "CPU") if device.type == "cpu" else device
    if device.type == "cuda":
        name = torch.cuda.get_device_name()
    return f"{name} in {'bf16' if has_bf16(device) else 'fp32'}"
