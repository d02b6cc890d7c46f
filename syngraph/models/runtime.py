"""Where and how torch runs: the device, the precision and the random state."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from typing import Self, get_args

import joblib
import psutil
import torch

from syngraph.config import Precision
from syngraph.errors import InputError
from syngraph.models.distributed import SINGLE_PROCESS, Ranks
from syngraph.utils.formatting import did_you_mean


@dataclass(frozen=True)
class Runtime:
    device: torch.device
    trains_in_bf16: bool = False
    predicts_in_bf16: bool = False
    workers: int | None = None
    ranks: Ranks = SINGLE_PROCESS

    @classmethod
    def choose(
        cls, device: str = "auto", precision: Precision = "auto", workers: int | None = None
    ) -> Self:
        """``auto`` trains in bf16 where the hardware has it, and always predicts in fp32."""
        if precision not in get_args(Precision):
            advice = did_you_mean(str(precision), get_args(Precision))
            raise InputError(f"There is no precision {precision!r}. {advice}")
        if workers is not None and workers < 1:
            raise InputError(f"workers must be 1 or more, not {workers}.")
        _fit_threads_to_quota()
        found, asked = _device(device), precision == "bf16"
        return cls(found, asked or (precision == "auto" and has_bf16(found)), asked, workers)

    def autocast(self) -> torch.autocast:
        """As for training."""
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.trains_in_bf16)


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Make a block repeatable, and give the caller's random state back after it."""
    before = (
        torch.are_deterministic_algorithms_enabled(),
        torch.is_deterministic_algorithms_warn_only_enabled(),
    )
    if device.type == "cuda":  # Scattering along edges is otherwise summed in any order.
        os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
        torch.use_deterministic_algorithms(True, warn_only=True)
    try:
        with torch.random.fork_rng(devices=[device] if device.type == "cuda" else []):
            # manual_seed also reseeds every GPU, which a run on the CPU has no cause to do.
            generator = torch.default_generator if device.type == "cpu" else torch
            generator.manual_seed(seed)
            yield
    finally:
        if device.type == "cuda":
            torch.use_deterministic_algorithms(before[0], warn_only=before[1])


@contextmanager
def without_cudnn_attention() -> Iterator[None]:
    """On Hopper GPUs, that kernel can give NaN gradients (pytorch/pytorch#196678)."""
    before = torch.backends.cuda.cudnn_sdp_enabled()
    torch.backends.cuda.enable_cudnn_sdp(False)
    try:
        yield
    finally:
        torch.backends.cuda.enable_cudnn_sdp(before)


def random_states(device: torch.device) -> dict[str, torch.Tensor]:
    states = {"cpu": torch.get_rng_state()}
    if device.type != "cpu":
        states[device.type] = torch.get_device_module(device).get_rng_state(device)
    return states


def set_random_states(states: Mapping[str, torch.Tensor], device: torch.device) -> None:
    """They may come from a run on another kind of device."""
    torch.set_rng_state(states["cpu"])
    if device.type != "cpu" and device.type in states:
        torch.get_device_module(device).set_rng_state(states[device.type], device)


def library_versions() -> dict[str, str]:
    names = ("syngraph", "torch", "torch_geometric", "spacy", "stanza", "gensim", "transformers")
    return {name: version(name) for name in names if find_spec(name)}


@cache  # Once, so that a later torch.set_num_threads stands.
def _fit_threads_to_quota() -> None:
    """torch starts a thread for each of the host's cores, though a container may have fewer."""
    if os.environ.get("OMP_NUM_THREADS") or os.environ.get("MKL_NUM_THREADS"):
        return
    threads, quota = torch.get_num_threads(), joblib.cpu_count()
    # Any other number is the user's own choice.
    if threads > quota and threads in (psutil.cpu_count(logical=False), psutil.cpu_count()):
        torch.set_num_threads(quota)


def _device(name: str) -> torch.device:
    present = ["cpu"]
    if torch.cuda.is_available():
        present = ["cuda", *(f"cuda:{index}" for index in range(torch.cuda.device_count())), "cpu"]
    elif torch.backends.mps.is_available():
        present = ["mps", "cpu"]
    if name == "auto":
        return torch.device(present[0])
    if str(name) not in present:
        raise InputError(f"This machine has no device {name!r}. Choose from {', '.join(present)}.")
    return torch.device(name)


def has_bf16(device: torch.device) -> bool:
    """Emulated, bf16 is slower than fp32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
