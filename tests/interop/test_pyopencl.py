"""Exchange with PyOpenCL, both ways and without copies."""

import ctypes
import gc
import importlib.util
import threading
from types import SimpleNamespace

import numpy as np
import pytest
from opencl_support import missing, opencl_devices, pocl_version, queue_fixture

import usmem

queue = queue_fixture(opencl_devices())
pytestmark = pytest.mark.filterwarnings("ignore:.*compiler output:UserWarning")

# On PoCL 7, PyOpenCL's loader must start before any test makes a context.
if importlib.util.find_spec("pyopencl") and any(pocl_version(d) >= 7 for d in opencl_devices()):
    importlib.import_module("pyopencl").get_platforms()

DOUBLE = "kernel void twice(global int* x) { x[get_global_id(0)] *= 2; }"


@pytest.fixture
def cl():
    if importlib.util.find_spec("pyopencl") is None:
        missing("pyopencl is not installed")
    import pyopencl
    import pyopencl.array
    import pyopencl.tools

    return pyopencl


@pytest.fixture
def theirs(cl, queue):
    """A queue in a context that PyOpenCL made."""
    # On Intel's runtime, a queue alone does not keep its context's handle valid.
    context = cl.Context([queue.device.to_pyopencl()])
    yield cl.CommandQueue(context)


@pytest.fixture
def gate(cl, queue):
    """Makes events that hold work back, and that open by themselves a little later."""
    if queue.device.has_aspect_emulated:
        pytest.skip("Oclgrind runs work as it is flushed, so nothing can be held back")
    timers = []

    def make(context):
        event = cl.UserEvent(context)
        complete = cl.command_execution_status.COMPLETE
        timers.append(threading.Timer(0.05, event.set_status, [complete]))
        timers[-1].start()
        return event

    yield make
    for timer in timers:
        timer.join()


def test_adoption_gives_one_object_for_each_handle(cl, queue, theirs):
    ours = usmem.Queue(theirs)
    assert ours == usmem.Queue(theirs.int_ptr) and ours.is_in_order
    assert ours.context == usmem.Context(theirs.context) == usmem.Context(theirs.context.int_ptr)
    assert ours.context == usmem.Context(theirs) != queue.context
    assert ours.device == usmem.Device(theirs.device) == queue.device
    assert ours.to_pyopencl() == theirs and ours.context.to_pyopencl() == theirs.context
    assert usmem.Queue(queue.to_pyopencl()) == queue


@pytest.mark.parametrize(
    ("tag", "own_data", "platform_data", "refused"),
    [
        (b"OPENCL31", 0, 8, True),
        (b"OPENCL31", 8, 8, False),
        (b"OPENCL31", 0, 0, False),
        (b"function", 0, 8, False),
    ],
)
def test_an_object_that_would_crash_a_newer_loader_is_refused(
    cl, monkeypatch, tag, own_data, platform_data, refused
):
    from usmem._pyopencl import _retain

    words = ctypes.c_size_t * 2
    table = words(int.from_bytes(tag, "big"))
    ours, platform = (words(ctypes.addressof(table), data) for data in (own_data, platform_data))
    listed = [SimpleNamespace(int_ptr=ctypes.addressof(platform))]
    monkeypatch.setattr(cl, "get_platforms", lambda: listed)
    theirs, handle = SimpleNamespace(from_int_ptr=hex), ctypes.addressof(ours)
    if refused:
        with pytest.raises(usmem.UnsupportedError, match="get_platforms"):
            _retain(theirs, handle)
    else:
        assert _retain(theirs, handle) == hex(handle)


def test_adoption_takes_and_returns_one_reference(cl, theirs):
    context = theirs.context
    buffer = cl.Buffer(context, cl.mem_flags.READ_WRITE, 64)
    for handle, adopt in ((context, usmem.Context), (theirs, usmem.Queue), (buffer, usmem.asarray)):
        before = handle.reference_count
        adopted = [adopt(handle), adopt(handle)]
        assert handle.reference_count > before
        del adopted
        gc.collect()
        assert handle.reference_count == before


def test_an_adopted_queue_outlives_pyopencls_objects(cl, queue):
    context = cl.Context([queue.device.to_pyopencl()])
    ours = usmem.Queue(cl.CommandQueue(context))
    del context
    gc.collect()
    assert usmem.asnumpy(usmem.full(3, 5, "i4", queue=ours)).tolist() == [5, 5, 5]


@pytest.mark.parametrize("skew", [1, 4])
def test_a_buffer_over_misaligned_host_memory_changes_layout(cl, theirs, skew):
    backing = np.zeros(128 * 256 + 256, "u1")
    start = -backing.ctypes.data % 128 + skew
    flags = cl.mem_flags.READ_WRITE | cl.mem_flags.USE_HOST_PTR
    buffer = cl.Buffer(theirs.context, flags, hostbuf=backing[start : start + 128 * 256])
    view = usmem.asarray(cl.array.Array(theirs, (128, 256), "u1", data=buffer))
    host = np.random.default_rng(skew).integers(0, 256, (256, 128), "u1")
    x = usmem.asarray(host, queue=view.queue)
    usmem.copy(view, x.reshape(128, 256)[0])
    np.testing.assert_array_equal(usmem.asnumpy(view), np.tile(host[:2].ravel(), (128, 1)))
    usmem.copy(view, x.T)
    np.testing.assert_array_equal(usmem.asnumpy(view), host.T)
    np.testing.assert_array_equal(usmem.asnumpy(view.T.copy("C")), host)


@pytest.mark.parametrize("storage", ["buffer", "pooled", "sub-buffer", "svm"])
def test_their_array_is_viewed(cl, theirs, storage):
    allocator = None
    if storage == "pooled":
        allocator = cl.tools.MemoryPool(cl.tools.ImmediateAllocator(theirs))
    elif storage == "sub-buffer":
        whole = cl.Buffer(theirs.context, cl.mem_flags.READ_WRITE, 8192)
        allocator = lambda size: whole.get_sub_region(1024, size)  # noqa: E731
    elif storage == "svm":
        if usmem.Device(theirs.device).has_aspect_emulated:
            pytest.skip("Oclgrind has no SVM")
        allocator = cl.tools.SVMAllocator(theirs.context, queue=theirs)
    host = np.arange(8 * 32, dtype="i4").reshape(8, 32)
    array = cl.array.to_device(theirs, host, allocator=allocator)

    view = usmem.asarray(array[1:, ::-3], copy=False)
    assert view.queue == usmem.Queue(theirs) and view.dtype == np.int32
    np.testing.assert_array_equal(usmem.asnumpy(view), host[1:, ::-3])
    view[0] = host[1, ::-3] = -1
    twice = usmem.program.create_program_from_source(view.queue, DOUBLE).get_sycl_kernel("twice")
    view.queue.submit(twice, [array[4]], [32])
    host[4] *= 2
    np.testing.assert_array_equal(array.get(), host)

    ours = usmem.asarray(array).copy()
    usmem.copy(array, ours[::-1])
    whole_view = usmem.asarray(array)
    del array, view
    gc.collect()
    np.testing.assert_array_equal(usmem.asnumpy(whole_view), host[::-1])


def test_overlapping_sub_buffers_copy_as_memmove(cl, theirs):
    host = np.arange(1024, dtype="i4")
    array = cl.array.to_device(theirs, host)
    usmem.copy(array.data.get_sub_region(1024, 3072), array.data.get_sub_region(0, 3072))
    np.testing.assert_array_equal(array.get()[256:], host[:768])


def test_odd_arrays_of_theirs(cl, theirs):
    assert usmem.asarray(cl.array.empty(theirs, (0, 3), "f4")).shape == (0, 3)
    scalar = cl.array.to_device(theirs, np.array(2.5, "f4"))
    assert usmem.asnumpy(scalar.with_queue(None)) == 2.5
    too_long = cl.array.Array(theirs, (100,), "f4", data=scalar.data)
    with pytest.raises(ValueError, match="does not fit in 4 bytes"):
        usmem.asarray(too_long)
    frozen = cl.Buffer(theirs.context, cl.mem_flags.READ_ONLY, 16)
    assert not usmem.asarray(frozen).flags.writable


@pytest.mark.parametrize("kind", ["device", "shared", "host"])
def test_our_array_goes_to_their_kernel(cl, queue, kind):
    if not getattr(queue.device, f"has_aspect_usm_{kind}_allocations"):
        pytest.skip(f"the device has no {kind} memory")
    neighbour = usmem.full(16, 7, "i4", queue=queue, usm_type=kind)
    x = usmem.asarray(np.arange(16, dtype="i4"), queue=queue, usm_type=kind)
    if kind == "host" and queue.device._query("kernels_copy_host_memory"):
        with pytest.raises(BufferError, match="mapped buffer"):
            x.to_pyopencl()
        return
    array = x.to_pyopencl()
    cl.Program(array.context, DOUBLE).build().twice(array.queue, (16,), None, array.data)
    assert usmem.asnumpy(x).tolist() == list(range(0, 32, 2))
    assert usmem.asnumpy(neighbour).tolist() == [7] * 16
    assert x[3:7].to_pyopencl().get().tolist() == [6, 8, 10, 12]
    assert usmem.asnumpy(x[12:2:-4].to_pyopencl()).tolist() == [24, 16, 8]


def test_their_view_keeps_our_memory(cl, queue):
    data = usmem.full(16, 3, "i4", queue=queue).to_pyopencl().data
    gc.collect()
    others = [usmem.zeros(16, "i4", queue=queue) for _ in range(4)]
    back = np.empty(16, "i4")
    cl.enqueue_copy(others[0].queue.to_pyopencl(), back, data)
    assert back.tolist() == [3] * 16


def test_what_cannot_be_exported(cl, queue):
    with pytest.raises(BufferError, match="queue=a_pyopencl_queue"):
        usmem.zeros(4, queue="builtin").to_pyopencl()
    x = usmem.zeros((0, 2), "f4", queue=queue)
    assert x.to_pyopencl().shape == (0, 2)
    x.flags.writable = False
    with pytest.raises(BufferError, match="read-only"):
        x.to_pyopencl()


def test_their_pending_write_on_another_queue_comes_first(cl, theirs, gate):
    array = cl.array.to_device(theirs, np.zeros(8, "i4"))
    other, wait_for = cl.CommandQueue(theirs.context), [gate(theirs.context)]
    array.add_event(cl.enqueue_fill_buffer(other, array.data, np.int32(9), 0, 32, wait_for))
    assert usmem.asnumpy(array).tolist() == [9] * 8


def test_an_out_of_order_queue_is_ordered(cl, theirs, gate):
    unordered = cl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE
    their_queue = cl.CommandQueue(theirs.context, properties=unordered)
    ours = usmem.Queue(their_queue)
    assert not ours.is_in_order
    buffer = cl.Buffer(theirs.context, cl.mem_flags.READ_WRITE, 32)
    x, y = usmem.asarray(buffer), usmem.zeros(32, "u1", queue=ours)
    cl.enqueue_fill_buffer(their_queue, buffer, np.uint8(4), 0, 32, [gate(theirs.context)])
    usmem.copy_async(y, x, queue=ours)
    ours.memset_async(x.usm_data, 5)
    assert usmem.asnumpy(y).tolist() == [4] * 32 and usmem.asnumpy(x).tolist() == [5] * 32


def test_memory_is_not_reused_under_their_work(cl, queue, gate):
    array = usmem.full(16, 3, "i4", queue=queue).to_pyopencl()
    back = np.zeros(16, "i4")
    read = cl.enqueue_copy(
        array.queue, back, array.data, is_blocking=False, wait_for=[gate(array.context)]
    )
    del array
    gc.collect()
    other = usmem.Queue(queue.device)
    others = [usmem.zeros(16, "i4", queue=other) for _ in range(4)]
    read.wait()
    assert back.tolist() == [3] * 16 and not usmem.asnumpy(others[0]).any()


def test_events_cross_both_ways(cl, theirs, gate):
    held = gate(theirs.context)
    usmem.Queue("builtin").submit_barrier([held]).wait()
    assert held.command_execution_status == cl.command_execution_status.COMPLETE
    ours = usmem.Queue(theirs).submit_barrier([gate(theirs.context)])
    ours.to_pyopencl().wait()
    assert ours.is_complete


def test_failed_work_is_reported(cl, theirs):
    event = cl.UserEvent(theirs.context)
    event.set_status(cl.status_code.OUT_OF_RESOURCES)
    with pytest.raises(usmem.DriverError, match="CL_"):
        usmem.Event(event).wait()
