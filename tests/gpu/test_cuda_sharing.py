"""CUDA device memory in other processes: sharing, and MPI.

The tests that launch no kernel also run on the fake driver.
"""

import numpy as np
import pytest
from cuda_tools import LEGACY_STREAM, Stream, call, is_busy, need, needs_cuda, write_late
from mpi_launch import CASES, HALO_EXAMPLE, on_two_ranks
from sharing_cases import *  # noqa: F403
from sharing_cases import read

import usmem

pytestmark = needs_cuda


@pytest.fixture
def place():
    return "cuda"


@pytest.mark.parametrize("kind", ["host", "shared"])
def test_only_device_memory_can_be_shared(kind):
    with pytest.raises(usmem.UnsupportedError, match=f"cannot share {kind} memory"):
        usmem.empty(4, usm_type=kind, queue="cuda", shareable=True)


def test_new_memory_holds_nothing_of_earlier_allocations():
    usmem.full(64, 255, "uint8", queue="cuda", shareable=True)
    assert not usmem.asnumpy(usmem.empty(64, "uint8", queue="cuda", shareable=True)).any()


def test_the_handle_names_the_card_not_its_number(peer):
    array = usmem.full(2, 5, queue=usmem.get_devices(backend="cuda")[-1], shareable=True)
    assert read(peer, usmem.share(array)) == [5, 5]
    assert peer("x.device.filter_string") == array.device.filter_string


def test_dask_gets_device_frames():
    need("distributed")
    import dask.sizeof
    from distributed.protocol import deserialize, serialize

    from usmem import _dask

    _dask.register(dask.sizeof.sizeof)  # a build folder has no entry points
    values = np.arange(12, dtype=">i2").reshape(3, 4)
    header, frames = serialize(usmem.asarray(values, queue="cuda").T, serializers=["cuda", "dask"])
    assert frames[0].__cuda_array_interface__["shape"] == (24,)
    np.testing.assert_array_equal(usmem.asnumpy(deserialize(header, frames)), values.T)


def test_share_and_ready_wait_for_another_librarys_kernel(peer):
    array = usmem.zeros(4, "int32", queue="cuda", shareable=True)
    read(peer, usmem.share(array))
    address = array.__cuda_array_interface__["data"][0]
    write_late(LEGACY_STREAM, address, 4, 9)
    assert read(peer, usmem.share(array)) == [9] * 4
    write_late(LEGACY_STREAM, address, 4, 10)
    usmem.mpi.ready(array)
    assert not is_busy(LEGACY_STREAM)


def test_memory_dropped_under_another_librarys_kernel_stays_mapped():
    array, stream = usmem.zeros(4, "int32", queue="cuda", shareable=True), Stream()
    write_late(stream.handle, array.__cuda_array_interface__["data"][0], 4, 9)
    del array
    assert is_busy(stream.handle)
    call("cuStreamSynchronize", stream.handle)


def test_mpi_halo_exchange():
    assert "2 ranks on cuda:gpu:0 match" in on_two_ranks(HALO_EXAMPLE, "cuda", timeout=25)


def test_mpi_buffers_and_helpers():
    assert on_two_ranks(CASES, "cuda", timeout=25).count("passed") == 2
