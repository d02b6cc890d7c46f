import psutil
import pytest
import torch

from syngraph.models import runtime
from syngraph.models.runtime import Runtime

HOST_CORES = psutil.cpu_count()


@pytest.fixture
def quota_of_one_core(monkeypatch):
    """As in a new process. joblib treats this variable as it does a container's quota."""
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.delenv("MKL_NUM_THREADS", raising=False)
    before = torch.get_num_threads()
    torch.set_num_threads(HOST_CORES)
    runtime._fit_threads_to_quota.cache_clear()
    yield
    torch.set_num_threads(before)


def threads_after_choosing():
    Runtime.choose("cpu")
    return torch.get_num_threads()


def test_threads_obey_the_quota_until_the_user_sets_them(quota_of_one_core):
    assert threads_after_choosing() == 1
    torch.set_num_threads(HOST_CORES)
    assert threads_after_choosing() == HOST_CORES


def test_threads_that_the_user_set_earlier_stay(quota_of_one_core):
    torch.set_num_threads(HOST_CORES + 1)
    assert threads_after_choosing() == HOST_CORES + 1


def test_threads_that_a_variable_set_stay(quota_of_one_core, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", str(HOST_CORES))
    assert threads_after_choosing() == HOST_CORES
