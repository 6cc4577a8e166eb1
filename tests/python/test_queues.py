"""Queues, events, capsules, and the copies that a queue runs."""

import copy
import gc
import time
import weakref

import numpy as np
import pytest
from late_work import download_late, is_late, on_device, pending, queue_beside
from memory_helpers import filled, random_bytes

import usmem
from usmem.memory import MemoryUSMDevice


def test_each_queue_is_new(device):
    first, second = usmem.Queue(device), usmem.Queue(usmem.Context(device), device)
    assert first != second
    assert first == usmem.Queue(first)
    assert (first.sycl_device, first.sycl_context) == (second.device, second.context)
    assert (first.name, first.backend) == (device.name, device.backend)


@pytest.mark.parametrize(
    ("given", "in_order", "profiling"),
    [
        ("default", False, False),
        ("in_order", True, False),
        (2, False, True),
        (["in_order", "enable_profiling", 0], True, True),
    ],
)
def test_properties(device, given, in_order, profiling):
    queue = usmem.Queue(device, property=given)
    assert (queue.is_in_order, queue.has_enable_profiling) == (in_order, profiling)


def test_bad_arguments():
    for given in (4.5, "fast", ["in_order", ()], 1, -1):
        with pytest.raises(ValueError, match="in_order"):
            usmem.Queue("builtin", property=given)
    context = usmem.Context("builtin")
    for args in [(context,), (context, None), (None, None), (None, None, None)]:
        with pytest.raises(TypeError):
            usmem.Queue(*args)
    with pytest.raises(ValueError, match="exists"):
        usmem.Queue(usmem.Queue("builtin"), property="enable_profiling")


def test_capsules_are_single_use(queue):
    for value in (queue, queue.context, queue.submit_barrier()):
        make, capsule = type(value), value._get_capsule()
        again = make(capsule)
        assert again.addressof_ref() == value.addressof_ref()
        with pytest.raises(TypeError, match="only once"):
            make(capsule)


def test_a_capsule_of_the_wrong_class_is_not_consumed(queue):
    capsule = queue._get_capsule()
    for make in (usmem.Context, usmem.Event):
        with pytest.raises(TypeError):
            make(capsule)
    assert usmem.Queue(capsule) == queue


def test_only_sycl_objects_get_sycls_capsule_names():
    queue = usmem.Queue("builtin")
    for value in (queue, queue.context, queue.submit_barrier()):
        assert "Sycl" not in repr(value._get_capsule())
    assert not hasattr(queue, "__cuda_stream__")


def test_a_malformed_cuda_stream_is_refused():
    class Stream:
        def __cuda_stream__(self):
            return (1, 2)

    with pytest.raises(TypeError, match="__cuda_stream__"):
        usmem.Queue(Stream())


def test_a_barrier_follows_work_on_another_queue(queue):
    values = np.arange(1, 65)
    out, download = download_late(on_device(values, queue), queue)
    barrier = queue_beside(queue).submit_barrier([download])
    barrier.wait()
    assert (out == values).all()
    assert download.execution_status is usmem.event_status_type.complete
    assert len(barrier.get_wait_list()) == 1
    assert barrier.backend is queue.backend
    with pytest.raises(TypeError, match="item 0"):
        queue.submit_barrier(range(3))
    with pytest.raises(TypeError):
        usmem.Event.wait_for(77)


def test_profiling(device):
    if not device.has_aspect_queue_profiling:
        pytest.skip(f"{device.filter_string} has no profiling")
    queue = usmem.Queue(device, property="enable_profiling")
    event = queue.memset_async(MemoryUSMDevice(1 << 20, queue=queue), 1)
    assert event.profiling_info_submit <= event.profiling_info_start <= event.profiling_info_end
    with pytest.raises(usmem.UnsupportedError, match="profiling"):
        _ = usmem.Queue(device).submit_barrier().profiling_info_end


def test_memcpy_in_every_direction(queue, kind):
    data = random_bytes(100)
    first, second = filled(queue, kind, bytes(100)), filled(queue, "device", b"x" * 100)
    out = np.zeros((10, 10), np.uint8)
    queue.memcpy(first, data, 100)
    queue.memcpy(dest=second, src=first, count=np.int64(60))
    queue.memcpy(out, second, 100)
    assert out.tobytes() == data[:60] + b"x" * 40
    queue.memcpy(out, data, 100)
    assert out.tobytes() == data


@pytest.mark.parametrize("method", ["memcpy", "memcpy_async", "copy", "copy_async"])
def test_a_refused_copy_changes_nothing(queue, method):
    run = getattr(queue, method)
    memory, small = filled(queue, "device", b"m" * 64), bytearray(b"s" * 8)
    for args, error, words in [
        ((small, memory, 9), ValueError, "dest 8"),
        ((memory, small, 9), ValueError, "src holds 8"),
        ((memory, bytes(100), 65), ValueError, "dest 64"),
        ((memory, small, -1), ValueError, "negative"),
        ((b"fixed", memory, 1), ValueError, "read-only"),
        ((memory, np.zeros(16, np.uint8)[::2], 4), ValueError, "contiguous"),
        ((np.empty(8, object), memory, 8), TypeError, "Python objects"),
        ((memory, None, 1), TypeError, "src"),
        (([0], memory, 1), TypeError, "dest"),
        ((memory, small, 1.0), TypeError, "count"),
    ]:
        with pytest.raises(error, match=words):
            run(*args)
    assert (memory.tobytes(), small) == (b"m" * 64, b"s" * 8)


def test_copy_counts_elements(queue):
    memory = filled(queue, "device", bytes(32))
    queue.copy(memory, b"a" * 32, 3, "f4")
    queue.copy_async(memory, b"b" * 32, 1, dtype=np.int16).wait()
    assert memory.tobytes() == b"bb" + b"a" * 10 + bytes(20)
    with pytest.raises(ValueError, match="elements of 8 bytes"):
        queue.copy(memory, bytes(64), 2**61, "f8")


# The device copies the small one itself, and a host thread the large one.
@pytest.mark.parametrize("size", [256, 8 << 20])
def test_a_temporary_lives_until_its_copy_ends_and_no_longer(queue, size):
    memory, source = MemoryUSMDevice(size, queue=queue), np.full(size, 7, np.uint8)
    alive = weakref.ref(source)
    event = queue.memcpy_async(memory, source, size)
    del source
    if is_late(queue.device) and size == 256:
        assert alive() is not None
    np.full(size, 9, np.uint8)
    event.wait()
    assert (memory.copy_to_host() == 7).all()
    deadline = time.monotonic() + 10
    while alive() is not None and time.monotonic() < deadline:
        queue.wait()
    assert alive() is None


def test_keep_args_alive(queue):
    held = np.zeros(1)
    alive = weakref.ref(held)
    other = queue_beside(queue)
    work = pending(other.memset_async(MemoryUSMDevice(8 << 20, queue=other), 1), other)
    event = queue._submit_keep_args_alive((held,), [work])
    del held
    gc.collect(0)
    usmem.Queue("builtin").wait()  # drops whatever has been let go
    assert alive() is not None or (work.is_complete and not is_late(queue.device))
    event.wait()
    assert work.is_complete
    deadline = time.monotonic() + 10
    while alive() is not None and time.monotonic() < deadline:
        queue.wait()
    assert alive() is None


def test_memset(queue, kind):
    memory = filled(queue, kind, bytes(11))
    queue.memset(memory, 1)
    queue.memset_async(memory, 0x102, 3).wait()
    with pytest.raises(ValueError, match="12 bytes"):
        queue.memset(memory, 5, 12)
    assert memory.tobytes() == b"\2" * 3 + b"\1" * 8


def test_hints_keep_the_data(queue, kind):
    memory = filled(queue, kind, b"hint" * 128)
    for count in (0, 100, 10**9):
        queue.prefetch(memory, count)
        queue.mem_advise(memory, count, 0)
    assert memory.tobytes() == b"hint" * 128
    with pytest.raises(TypeError, match="list"):
        queue.prefetch([], 1)


def test_the_host_sees_pending_work(queue, kind):
    memory, other = filled(queue, kind, bytes(4 << 20)), queue_beside(queue)
    pending(other.memset_async(memory, 3), other)
    seen = memory.tobytes() if kind == "device" else memoryview(memory)
    assert seen[-1] == seen[0] == 3


@pytest.mark.parametrize("finish", ["wait", "clear"])
def test_order_manager(queue, finish):
    managers, values = usmem.utils.SequentialOrderManager, np.arange(1, 65)
    manager = managers[queue]
    assert managers[usmem.Queue(queue)] is manager
    outs, events = zip(*[download_late(on_device(values, queue)) for _ in range(3)], strict=True)
    manager.add_event_pair([usmem.Event(), events[0]], events[1])
    manager.add_event_pair(usmem.Event(), events[2])
    if is_late(queue.device):
        assert manager.host_task_events == [events[0]]
        assert copy.copy(manager).submitted_events == list(events[1:])
    manager.wait() if finish == "wait" else managers.clear()
    assert all((out == values).all() for out in outs)
    assert manager.num_host_task_events == manager.num_submitted_events == 0
    with pytest.raises(TypeError):
        manager.add_event_pair(events[0], 3)
    managers.clear()
