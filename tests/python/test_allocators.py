"""NumPy allocating from a pool. The CUDA libraries are tested in tests/gpu."""

import threading

import numpy as np
import pytest

import usmem
from usmem import allocators


@pytest.fixture
def own_queue():
    """A queue whose pools nothing else uses."""
    device = usmem.Device("builtin")
    return usmem.Queue(usmem.Context([device]), device)


@pytest.mark.parametrize("usm_type", ["host", "shared"])
def test_numpy_allocates_from_the_pool_until_restored(own_queue, usm_type):
    pool = usmem.pool(own_queue, usm_type)
    with allocators.use_for_numpy(own_queue, usm_type):
        inside = np.arange(1024, dtype=np.int64)
    outside = np.arange(1024, dtype=np.int64)
    assert pool.stats().in_use == inside.nbytes
    assert inside.tolist() == outside.tolist()
    assert usmem.asarray(inside).usm_type == usm_type
    address = inside.ctypes.data
    del inside
    assert pool.stats().in_use == 0
    assert usmem.empty(1024, "int64", usm_type=usm_type, queue=own_queue)._pointer == address


def test_zeros_are_zero_in_a_reused_block(own_queue):
    with allocators.use_for_numpy(own_queue):
        address = np.full(1000, 7).ctypes.data
        zeros = np.zeros(1000, np.int64)
        assert np.empty(0).size == 0
    assert zeros.ctypes.data == address
    assert not zeros.any()


def test_resizing_keeps_the_values(own_queue):
    pool = usmem.pool(own_queue, "host")
    with allocators.use_for_numpy(own_queue):
        values = np.arange(100)
    values.resize(100_000, refcheck=False)
    assert values[:101].tolist() == [*range(100), 0]
    assert pool.stats().in_use >= values.nbytes
    values.resize(8, refcheck=False)
    assert values.tolist() == list(range(8))
    del values
    assert pool.stats().in_use == 0


def test_the_limit_is_numpys_memory_error_and_loses_nothing(own_queue):
    usmem.pool(own_queue, "host").limit = 1 << 20
    with allocators.use_for_numpy(own_queue):
        values = np.arange(10)
        with pytest.raises(MemoryError):
            np.empty(1 << 20)
        with pytest.raises(MemoryError):
            values.resize(1 << 20, refcheck=False)
    assert values.tolist() == list(range(10))


def test_an_array_outlives_its_queue_and_is_freed_on_another_thread():
    device = usmem.Device("builtin")
    queue = usmem.Queue(usmem.Context([device]), device)
    pool = usmem.pool(queue, "host")
    installed = allocators.use_for_numpy(queue)
    held = [np.ones(5000)]
    installed.restore()
    installed.restore()
    del queue, installed
    assert held[0].sum() == 5000
    thread = threading.Thread(target=held.clear)
    thread.start()
    thread.join()
    assert (pool.stats().allocations > 0, pool.stats().in_use) == (True, 0)


def test_numpy_is_refused_device_memory():
    with pytest.raises(ValueError, match="'host' or 'shared'"):
        allocators.use_for_numpy("builtin", "device")


def test_exit_is_quiet_with_the_handler_installed(run_python):
    done = run_python("""
        import numpy, usmem
        usmem.allocators.use_for_numpy("builtin")
        kept = numpy.ones(1 << 20)
    """)
    assert (done.returncode, done.stderr) == (0, "")


def test_without_cuda_the_reason_is_given(run_python):
    script = """
        import sys, types, usmem
        sys.modules["cupy"] = types.ModuleType("cupy")
        usmem.allocators.use_for_cupy()
    """
    done = run_python(script, USMEM_BACKENDS="builtin,cuda", USMEM_CUDA_DRIVER="libabsent.so")
    assert "install its driver" in done.stderr
