"""mpi4py, on several ranks."""

from pathlib import Path

import pytest
from mpi_launch import CASES, HALO_EXAMPLE, on_ranks, on_two_ranks
from opencl_support import missing, opencl_devices

FAILURES = Path(__file__).with_name("mpi_failures.py")
REQUESTS = Path(__file__).with_name("mpi_requests.py")
# The test device runs work as late as it can, and its device memory faults on the host.
backends = pytest.mark.parametrize("backend", ["builtin", "test"])


@pytest.fixture(autouse=True)
def _backends(monkeypatch):
    monkeypatch.setenv("USMEM_BACKENDS", "builtin,test")


@backends
def test_the_halo_exchange_matches_one_process(backend):
    assert f"2 ranks on {backend}:" in on_two_ranks(HALO_EXAMPLE, backend)


@backends
def test_buffers_and_helpers(backend):
    assert on_two_ranks(CASES, backend).count("passed") == 2


@pytest.mark.parametrize(
    "case",
    [
        "other_messages_are_refused_and_taken",
        "mpi4pys_own_recv_is_told_what_it_got",
        "a_refused_argument_strands_nobody",
        "a_failure_midway_strands_nobody",
        "memory_without_an_address_is_refused",
    ],
)
def test_failures(case):
    assert on_two_ranks(FAILURES, case, "test").count("passed") == 2


@backends
def test_requests(backend):
    assert on_two_ranks(REQUESTS, backend, "multiple").count("passed") == 2


def test_requests_where_mpi_allows_no_other_thread():
    assert on_two_ranks(REQUESTS, "test", "single").count("passed") == 2


@pytest.mark.parametrize("thread_level", ["multiple", "single"])
def test_exit_finishes_a_send_and_gives_up_an_unmatched_receive(thread_level):
    output = on_two_ranks(Path(__file__).with_name("mpi_exit.py"), thread_level, timeout=25)
    assert "passed" in output and "exit gave up 1 unfinished" in output


def test_intercommunicators():
    assert on_ranks(4, FAILURES, "intercommunicators_work", "test").count("passed") == 4


def test_opencl_device_memory_is_refused(monkeypatch):
    monkeypatch.setenv("USMEM_BACKENDS", "builtin,opencl")
    if not opencl_devices():
        missing("there is no OpenCL device; install pocl-opencl-icd")
    output = on_two_ranks(FAILURES, "memory_without_an_address_is_refused", "opencl")
    assert output.count("passed") == 2
