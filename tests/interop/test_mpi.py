"""mpi4py, on two ranks."""

import pytest
from mpi_launch import CASES, HALO_EXAMPLE, on_two_ranks

# The test device runs work as late as it can, and its device memory faults on the host.
pytestmark = pytest.mark.parametrize("backend", ["builtin", "test"])


@pytest.fixture(autouse=True)
def _backends(monkeypatch):
    monkeypatch.setenv("USMEM_BACKENDS", "builtin,test")


def test_the_halo_exchange_matches_one_process(backend):
    assert f"2 ranks on {backend}:" in on_two_ranks(HALO_EXAMPLE, backend)


def test_buffers_and_helpers(backend):
    assert on_two_ranks(CASES, backend).count("passed") == 2
