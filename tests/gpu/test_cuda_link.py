"""Transfers that share the link, and host memory that other libraries have pinned."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from cuda_tools import MIB, needs_cuda

import usmem
from usmem import _usmem

pytestmark = needs_cuda


def random_bytes(size, seed=0):
    return np.random.default_rng(seed).integers(0, 256, size, np.uint8)


def private_queue():
    """Of a context of its own, whose staging has not been used."""
    device = usmem.Device("cuda")
    return usmem.Queue(usmem.Context([device]), device)


@pytest.mark.parametrize("library", ["torch", "cupy"])
def test_their_pinned_memory_is_copied_behind_a_busy_stream_without_blocking(library):
    torch, size = pytest.importorskip("torch"), 16 * MIB
    if library == "torch":
        up, down = (torch.zeros(size, dtype=torch.uint8).pin_memory().numpy() for _ in range(2))
    else:
        pin = pytest.importorskip("cupy").cuda.alloc_pinned_memory
        up, down = (np.frombuffer(pin(size), np.uint8, size) for _ in range(2))
    up[:], down[:] = random_bytes(size), 0
    device = usmem.empty(size, "uint8", queue="cuda")
    torch.cuda._sleep(500_000_000)
    usmem.copy_async(device, up)
    done = usmem.copy_async(down, device)
    assert not torch.cuda.current_stream().query() and not down.any()
    done.wait()
    assert np.array_equal(down, up)


def test_the_owner_may_unpin_between_copies_and_pin_only_a_part():
    runtime = pytest.importorskip("cupy").cuda.runtime
    queue, host = private_queue(), random_bytes(8 * MIB)
    device = usmem.zeros(host.size, "uint8", queue=queue)
    runtime.hostRegister(host.ctypes.data, host.size, 0)
    usmem.copy(device, host)
    assert _usmem._staging_bytes(queue) == 0
    runtime.hostUnregister(host.ctypes.data)
    host[:] = random_bytes(host.size, 1)
    usmem.copy(device, host)
    assert _usmem._staging_bytes(queue) > 0
    assert np.array_equal(usmem.asnumpy(device), host)

    runtime.hostRegister(host.ctypes.data, 64 << 10, 0)
    try:
        for size in (128 << 10, host.size):
            host[:] = random_bytes(host.size, size)
            usmem.copy(device[:size], host[:size])
            assert np.array_equal(usmem.asnumpy(device[:size]), host[:size])
    finally:
        runtime.hostUnregister(host.ctypes.data)


def test_more_transfers_than_buffers_all_arrive():
    first = private_queue()

    def round_trips(seed):
        queue = usmem.Queue(first.context, first.device)
        host = random_bytes(3 * 4097 * (300 + 100 * (seed % 7)), seed).reshape(-1, 4097, 3)
        for view in (host, host.transpose(2, 0, 1), host[::-1, ::2]):
            device = usmem.asarray(view, queue=queue, order="C")
            assert np.array_equal(usmem.asnumpy(device.T), view.T)

    with ThreadPoolExecutor(40) as threads:
        list(threads.map(round_trips, range(40)))
    assert _usmem._staging_bytes(first) < 128 * MIB
