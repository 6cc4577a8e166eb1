"""The three memory classes, and their pools."""

import array
import sys
import weakref

import numpy as np
import pytest
from late_work import pending, queue_beside
from memory_helpers import CLASSES, filled, has_kind, random_bytes

import usmem
from usmem.memory import MemoryUSMDevice, MemoryUSMHost, MemoryUSMShared, USMAllocationError


def test_members(queue, kind):
    memory = CLASSES[kind](np.int16(160), queue=queue)
    assert memory.nbytes == memory.size == len(memory) == 160 < sys.getsizeof(memory)
    assert memory.queue == memory.sycl_queue == memory._queue == queue
    assert memory.context == memory.sycl_context == memory._context == queue.context
    assert memory.device == memory.sycl_device == queue.device
    assert memory.get_usm_type() == memory.get_usm_type(queue.context) == kind
    assert memory.get_usm_type_enum(queue) == {"device": 1, "shared": 2, "host": 3}[kind]
    assert memory.reference_obj is None
    assert repr(memory).startswith(f"<SYCL(TM) USM-{kind} allocation of 160 bytes at 0x")


def test_a_device_or_filter_stands_for_the_cached_queue(device):
    cached = usmem.get_device_cached_queue(device)
    assert MemoryUSMDevice(1, queue=device).queue == cached
    assert MemoryUSMDevice(other=1, **{"QUEUE".lower(): device.filter_string}).queue == cached


def test_another_context_does_not_know_the_memory():
    memory = MemoryUSMShared(8, queue="builtin")
    other = usmem.Context([memory.device])
    assert (memory.get_usm_type(other), memory.get_usm_type_enum(other)) == ("unknown", 0)
    with pytest.raises(TypeError, match="syclobj"):
        memory.get_usm_type(...)


@pytest.mark.parametrize(
    ("args", "keywords", "error", "words"),
    [
        ((0,), {}, ValueError, "positive"),
        ((-5,), {}, ValueError, "positive"),
        ((-(2**70),), {}, ValueError, "positive"),
        ((np.int8(0),), {}, ValueError, "positive"),
        ((8.0,), {}, ValueError, "float"),
        ((np.zeros(3),), {}, ValueError, "__sycl_usm_array_interface__"),
        ((2**70,), {}, USMAllocationError, str(2**70)),
        ((8,), {"alignment": 3}, ValueError, "power of two"),
        ((8,), {"alignment": 4 << 20}, ValueError, "power of two"),
        ((8,), {"alignment": "8"}, TypeError, "alignment"),
        ((8,), {"queue": 3}, TypeError, "Queue"),
        ((8,), {"size": 3}, TypeError, "size"),
        ((8,), {"other": 3}, TypeError, "repeated"),
        ((8, 64), {}, TypeError, "keywords"),
        ((), {}, TypeError, "number of bytes"),
    ],
)
def test_bad_construction(args, keywords, error, words):
    for make in (MemoryUSMDevice, type("Subclass", (MemoryUSMDevice,), {})):
        with pytest.raises(error, match=words):
            make(*args, **keywords)


def test_too_large_an_allocation_says_what_and_where(queue):
    with pytest.raises(MemoryError, match=queue.device.filter_string) as caught:
        MemoryUSMDevice(2**60, queue=queue)
    assert caught.type is USMAllocationError


@pytest.mark.parametrize("alignment", [-1, 0, 1, 256, 4096, 2 << 20])
def test_alignment(queue, kind, alignment):
    memories = [CLASSES[kind](24, alignment=alignment, queue=queue) for _ in range(3)]
    if not hasattr(memories[0], "_pointer"):
        pytest.skip("this memory has no address")
    assert [memory._pointer % max(alignment, 64) for memory in memories] == [0, 0, 0]


def test_a_view_shares_ownership(queue, kind):
    memory = filled(queue, kind, b"abcd")
    view = CLASSES[kind](memory)
    assert view.reference_obj is None
    memory.copy_from_host(b"x")
    del memory
    filled(queue, kind, b"zzzz")
    assert view.tobytes() == bytes(view) == b"xbcd"


def test_another_kind_needs_a_copy(queue, kind):
    memory = filled(queue, kind, b"abcd")
    for other in [k for k in CLASSES if k != kind and has_kind(queue.device, k)]:
        with pytest.raises(ValueError, match=f"{kind} memory as {other}"):
            CLASSES[other](memory)
        copied = CLASSES[other](memory, copy=True, queue=queue)
        assert (copied.get_usm_type(), copied.queue, bytes(copied)) == (other, queue, b"abcd")


def test_copy_to_host(queue, kind):
    data = random_bytes(24)
    memory = filled(queue, kind, data)
    result = memory.copy_to_host()
    assert (result.dtype, result.tobytes()) == (np.uint8, data)
    larger = np.zeros(4, np.float64)
    assert memory.copy_to_host(larger) is larger
    assert larger.tobytes() == data + bytes(8)
    small = bytearray(23)
    with pytest.raises(ValueError, match="23 bytes"):
        memory.copy_to_host(small)
    assert small == bytes(23)


@pytest.mark.parametrize(
    "source",
    [
        b"",
        array.array("h", [1, -2, 3]),
        np.arange(6.0).reshape(2, 3),
        np.arange(3).astype("datetime64[s]"),
        np.float32(1.5),
    ],
    ids=["empty", "array", "matrix", "datetime", "scalar"],
)
def test_copy_from_any_contiguous_buffer(queue, source):
    memory = filled(queue, "device", b"." * 48)
    memory.copy_from_host(source)
    expected = source if isinstance(source, bytes) else source.tobytes()
    assert memory.tobytes() == expected.ljust(48, b".")


def test_too_large_a_source_changes_nothing(queue, kind):
    memory = filled(queue, kind, b"abcd")
    with pytest.raises(ValueError, match="5 bytes"):
        memory.copy_from_host(b"12345")
    with pytest.raises(ValueError, match="5 bytes"):
        memory.copy_from_device(filled(queue, kind, b"12345"))
    with pytest.raises(ValueError, match="__sycl_usm_array_interface__"):
        memory.copy_from_device(b"12")
    assert memory.tobytes() == b"abcd"


@pytest.mark.parametrize("size", [100, 3 << 20])
@pytest.mark.parametrize(("to", "start"), [(0, 7), (7, 0), (3, 3)])
def test_overlap_behaves_as_memmove(queue, kind, size, to, start):
    data = bytearray(random_bytes(size))
    memory, count = filled(queue, kind, data), size - 7
    memory[to:].copy_from_device(memory[start : start + count])
    data[to : to + count] = data[start : start + count]
    assert memory.tobytes() == data


def test_copy_between_any_two_devices_and_contexts(queue, kind):
    data = random_bytes(5000)
    source = filled(queue, kind, data)
    for other in [d for d in usmem.get_devices() if has_kind(d, "device")]:
        for context in (usmem.Context(other), usmem.Context([other])):
            target = MemoryUSMDevice(len(data), queue=usmem.Queue(context, other))
            target.copy_from_device(source)
            assert target.tobytes() == data


@pytest.mark.parametrize(("value", "byte"), [(0x1AB, 0xAB), (-1, 0xFF), (2**80 + 5, 5)])
def test_memset_touches_only_its_bytes(queue, kind, value, byte):
    memory = filled(queue, kind, b"." * 20)
    memory[3:10].memset(value)
    memory[19:].memset()
    assert memory.tobytes() == b"..." + bytes([byte]) * 7 + b"." * 9 + b"\0"


def test_slices(queue, kind):
    data = random_bytes(10)
    memory = filled(queue, kind, data)
    for index in np.s_[2:5, :-3, -4:, 4:100, 7:2, 10:]:
        assert type(memory[index]) is CLASSES[kind]
        assert memory[index].tobytes() == data[index]
    with pytest.raises(ValueError, match="step"):
        memory[::2]
    with pytest.raises(TypeError, match="slice"):
        memory[0]


def test_buffer_protocol(queue, kind):
    memory = filled(queue, kind, b"abcd")
    if kind == "device":
        with pytest.raises(TypeError):
            memoryview(memory)
        return
    view = memoryview(memory)
    assert (view.format, view.shape, view.readonly) == ("B", (4,), False)
    view[1] = ord("x")
    assert memory.tobytes() == b"axcd"


def test_no_subclass_exposes_memory_that_the_host_cannot_reach(run_python):
    script = """
        from usmem.memory import *
        memoryview(type("Both", (MemoryUSMDevice, MemoryUSMHost), {})(8, queue="test"))
    """
    assert "BufferError" in run_python(script, USMEM_BACKENDS="test").stderr


def test_memory_outlives_its_queue_and_context(device):
    memory = filled(usmem.Queue(usmem.Context([device]), device), "device", b"kept")
    assert memory.tobytes() == b"kept"


def test_weak_references_and_subclasses():
    class Labelled(MemoryUSMHost):
        def __init__(self, size, **keywords):
            super().__init__(size, **keywords)
            self.label = size

    for make in (MemoryUSMHost, Labelled):
        memory = make(8, queue="builtin")
        assert type(memory) is make
        alive = weakref.ref(memory)
        assert alive() is memory
        del memory
        assert alive() is None
    assert Labelled(3, queue="builtin").label == 3
    with pytest.raises(TypeError):
        usmem.memory.Memory(8)


def test_dropped_memory_is_not_reused_under_its_work(device):
    size = 4 << 20
    queue, data = usmem.Queue(usmem.Context([device]), device), random_bytes(size)
    memory, out = filled(queue, "device", data), filled(queue, "device", bytes(size))
    event = pending(queue.memcpy_async(out, memory, size), queue)
    del memory
    MemoryUSMDevice(size, queue=queue_beside(queue)).memset(0xEE)
    event.wait()
    assert out.tobytes() == data


@pytest.fixture
def fresh_queue():
    device = usmem.Device("builtin")
    return usmem.Queue(usmem.Context([device]), device)


def test_pool_statistics(fresh_queue):
    pool = usmem.pool(fresh_queue, "shared")
    assert pool == usmem.pool(fresh_queue, usm_type="shared") != usmem.pool(fresh_queue)
    for _ in range(10):
        memory = None
        memory = MemoryUSMShared(4096, queue=fresh_queue)
    stats = pool.stats()
    assert stats.in_use == stats.peak == 4096 <= stats.reserved
    assert (stats.allocations, stats.driver_allocations) == (10, 1)
    assert pool.trim() == 0
    del memory
    assert pool.trim() == stats.reserved
    assert (pool.stats().in_use, pool.stats().reserved) == (0, 0)


def test_pool_limit_and_budget(fresh_queue):
    pool = usmem.pool(fresh_queue)
    assert pool.limit is None
    pool.limit, pool.budget = 8 << 20, 123
    assert (pool.limit, pool.budget) == (8 << 20, 123)
    with pytest.raises(USMAllocationError, match="limit"):
        MemoryUSMDevice(9 << 20, queue=fresh_queue)
    pool.limit = None
    assert len(MemoryUSMDevice(9 << 20, queue=fresh_queue)) == 9 << 20
    with pytest.raises(ValueError, match="negative"):
        pool.limit = -1
    with pytest.raises(ValueError, match="pinned"):
        usmem.pool(fresh_queue, "pinned")
