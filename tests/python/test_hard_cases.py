"""Inputs that break other libraries, on every device. Others are beside the calls they concern."""

import mmap
import pickle
import sys
import threading
import weakref

import numpy as np
import pytest
from array_samples import counting
from memory_helpers import CLASSES, Stranger
from soaking import SCALE

import usmem
from usmem.memory import MemoryUSMDevice, MemoryUSMHost, as_usm_memory

MIB = 1 << 20
GIB = 1 << 30
HUGE_SIZE = 4 * GIB + 4099
PLACES = [0, 2 * GIB - 1, 2 * GIB, 4 * GIB - 1, 4 * GIB, HUGE_SIZE - 2, HUGE_SIZE - 1]


def own_queues(device, count):
    context = usmem.Context([device])
    return [usmem.Queue(context, device) for _ in range(count)]


def need_room(device, size):
    with open("/proc/meminfo") as lines:
        free = next(int(line.split()[1]) << 10 for line in lines if "MemAvailable" in line)
    if device.max_mem_alloc_size < size or free < size + 2 * GIB:
        pytest.skip(f"{device.filter_string} has no room for {size / GIB:.1f} GiB")


def test_dropping_memory_under_long_work_returns_before_the_work_ends(device):
    queue, other = own_queues(device, 2)
    result = MemoryUSMDevice(32 * MIB, queue=queue)
    # The work grows until it outlasts the submitting. On a fast device that takes larger fills,
    # since it finishes a small one before the next is queued.
    for size, count in ((32 * MIB, 8), (32 * MIB, 64), (512 * MIB, 64), (GIB, 512)):
        need_room(device, 2 * size)
        result.memset(0)
        memory = MemoryUSMDevice(size, queue=queue)
        for _ in range(count):
            queue.memset_async(memory, 7)
        done = queue.memcpy_async(result, memory, result.nbytes)
        del memory
        returned_first = not done.is_complete
        MemoryUSMDevice(size, queue=other).memset(9)
        assert (result.copy_to_host() == 7).all()
        if returned_first:
            return
    pytest.fail("dropping the memory waited for its work")


def test_other_threads_run_during_a_long_memset(queue):
    memory, go, ran = MemoryUSMDevice(64 * MIB, queue=queue), threading.Event(), []
    thread = threading.Thread(target=lambda: (go.wait(), ran.append(True)))
    thread.start()
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # now the thread can run only where the GIL is given up
    try:
        go.set()
        for _ in range(200):
            if not ran:
                memory.memset(1)
        assert ran
    finally:
        sys.setswitchinterval(interval)
        thread.join()


def test_what_fits_with_one_queue_fits_with_two(device):
    queues = own_queues(device, 2)
    usmem.pool(queues[0]).limit = 20 * MIB
    results = [bytearray(16) for _ in range(6)]
    for turn, result in enumerate(results):
        queue = queues[turn % 2]
        big = MemoryUSMDevice(16 * MIB, queue=queue)
        queue.memset_async(big, turn)
        queue.memcpy_async(result, big[-16:], 16)
        del big
    for queue in queues:
        queue.wait()
    assert [set(result) for result in results] == [{turn} for turn in range(6)]


def test_a_read_only_array_stays_so_through_every_export(queue, kind):
    x = usmem.asarray(counting(4), queue=queue, usm_type=kind, copy=True)
    x.flags.writable = False
    with pytest.raises(BufferError, match="read-only"):
        x.__dlpack__()
    views = [x[::2], x.view("u1"), usmem.Array(4, "i4", buffer=x), usmem.asarray(x.usm_data)]
    views += [usmem.from_dlpack(x.__dlpack__(max_version=(1, 0))), usmem.asarray(as_usm_memory(x))]
    if kind != "device":
        views += [usmem.asarray(np.asarray(x)), usmem.asarray(memoryview(x))]
    for view in views:
        memory = view.usm_data
        writes = [
            (view.fill, 9),
            (usmem.copy, view, view.copy()),
            (usmem.copy_async, view, view.copy()),
            (setattr, view.flags, "writable", True),
            (memory.memset, 9),
            (memory.copy_from_host, b"9"),
            (memory.copy_from_device, MemoryUSMHost(1, queue=queue)),
            (MemoryUSMHost(1, queue=queue).copy_to_host, memory),
            (queue.memcpy_async, memory, b"9", 1),
            (queue.memset_async, memory, 9),
        ]
        for write, *arguments in writes:
            with pytest.raises(ValueError, match="read-only"):
                write(*arguments)
    assert x.tolist() == [0, 1, 2, 3]


def test_one_element_and_no_axes_through_the_sycl_interface(queue, kind):
    x = usmem.asarray(counting(10), queue=queue, usm_type=kind, copy=True)
    if not hasattr(x, "__sycl_usm_array_interface__"):
        pytest.skip(f"{queue.device.filter_string} has buffers, which have no address")
    stranger = Stranger(x[1])
    assert stranger.__sycl_usm_array_interface__["shape"] == ()
    assert (usmem.asarray(stranger).shape, usmem.asarray(stranger).item()) == ((), 1)
    assert as_usm_memory(stranger).tobytes() == np.int32(1).tobytes()


def test_unpickling_lands_on_the_arrays_own_device(queue, kind):
    loaded = pickle.loads(pickle.dumps(usmem.full(3, 5, usm_type=kind, queue=queue)))
    assert (loaded.device, loaded.usm_type, loaded.tolist()) == (queue.device, kind, [5] * 3)


@pytest.fixture
def huge(device):
    """Memory past 4 GiB. Where the device is a CPU, only the pages that are touched cost time."""
    need_room(device, HUGE_SIZE)
    return MemoryUSMDevice(HUGE_SIZE, queue=own_queues(device, 1)[0])


def sampled(memory):
    return [memory[place : place + 1].tobytes()[0] for place in PLACES]


def test_offsets_past_2_and_4_gib_are_exact(huge):
    for value, place in enumerate(PLACES):
        huge[place : place + 1].memset(value)
    assert sampled(huge) == [0, 1, 2, 3, 4, 5, 6]
    huge[4 * GIB - 1 :].copy_from_device(huge[2 * GIB - 1 : 2 * GIB + 1])
    assert sampled(huge) == [0, 1, 2, 1, 2, 5, 6]
    steps = usmem.Array(3, "u1", strides=(2 * GIB,), buffer=huge)
    steps[::-1] = [10, 11, 12]
    assert sampled(huge) == [12, 1, 11, 1, 10, 5, 6]


@pytest.mark.parametrize("start", [2 * GIB + 1, 4 * GIB + 1])
@pytest.mark.parametrize("other", ["host", "device"])
def test_rows_past_2_and_4_gib_are_exact(huge, start, other):
    rows = np.random.default_rng(start).integers(1, 256, (3, 301), "u1")
    for place in (1, start):
        huge[place : place + 1500].memset(0)
    far = usmem.Array(rows.shape, "u1", strides=(500, 1), buffer=huge[start:])
    near = usmem.asarray(rows, usm_type=other, queue=far.queue)
    far[...] = near
    assert huge[start : start + 1500].tobytes() == np.pad(rows, [(0, 0), (0, 199)]).tobytes()
    assert huge[1:1501].tobytes() == bytes(1500)
    near[...] = 0
    near[...] = far
    assert usmem.asnumpy(near).tolist() == usmem.asnumpy(far).tolist() == rows.tolist()


@pytest.mark.skipif(SCALE == 1, reason="it writes 8 GiB on each device; `make soak` runs it")
def test_a_copy_and_a_fill_longer_than_4_gib_are_exact(huge):
    # Pages that are only read take no memory.
    source = np.frombuffer(mmap.mmap(-1, HUGE_SIZE, flags=mmap.MAP_PRIVATE), "u1")
    source[PLACES] = [1, 2, 3, 4, 5, 6, 7]
    huge.copy_from_host(source)
    assert sampled(huge) == [1, 2, 3, 4, 5, 6, 7]
    huge[1:-1].memset(9)
    assert sampled(huge) == [1, 9, 9, 9, 9, 9, 7]


def test_a_request_above_the_largest_allocation_gives_that_limit(queue, kind):
    largest = queue.device.max_mem_alloc_size
    with pytest.raises(usmem.USMAllocationError, match=str(largest)):
        CLASSES[kind](largest + 1, queue=queue)


def test_a_large_host_allocation_takes_about_what_was_asked(device):
    # Just over a power of two; CUDA's own tests pin the full 8.1 GiB.
    size = int(8.1 * GIB) // 32
    need_room(device, size)
    (queue,) = own_queues(device, 1)
    memory = MemoryUSMHost(size, queue=queue)
    assert memory.nbytes <= usmem.pool(queue, "host").stats().reserved < 1.02 * size


def test_waiting_while_completion_drops_python_references(queue):
    memory, references = MemoryUSMDevice(MIB, queue=queue), []

    class Source(bytearray):
        def __del__(self):
            queue.memcpy(memory, b"\1", 1)

    for _ in range(10):
        source = Source(MIB)
        references.append(weakref.ref(source))
        queue.memcpy_async(memory, source, MIB)
        del source
    for _ in range(100_000):
        queue.wait()
        if all(reference() is None for reference in references):
            break
    assert [reference() for reference in references] == [None] * 10
