"""Each way to reach memory waits for its pending work. `make test-late` gives these their force."""

import ctypes
import pickle

import numpy as np
import pytest
from array_samples import assert_same, counting
from exchange_structs import Table, Versioned, struct_in
from late_work import download_late, on_device, pending, queue_beside, write_late

import usmem

VALUES = counting(64) + 1


def raw_bytes(address):
    return ctypes.string_at(address, VALUES.nbytes)


def through_the_table(x):
    table = struct_in(usmem.Array.__dlpack_c_exchange_api__, Table)
    managed = ctypes.POINTER(Versioned)()
    assert table.export_object(x, ctypes.byref(managed)) == 0
    managed[0].deleter(managed)


HOST_EXPORTS = {
    "buffer": memoryview,
    "array interface": lambda x: x.__array_interface__,
    "SYCL interface": lambda x: x.__sycl_usm_array_interface__,
    "DLPack": lambda x: x.dlpack_as("cpu").__dlpack__(),
    "DLPack without a stream": lambda x: x.dlpack_as("cpu").__dlpack__(stream=-1),
    "DLPack's table": lambda x: through_the_table(x.dlpack_as("cpu")),
    "Arrow": lambda x: x.__arrow_c_array__(),
    "Arrow's device array": lambda x: x.__arrow_c_device_array__(),
    "memory's buffer": lambda x: memoryview(x.usm_data),
    "memory's pointer": lambda x: x.usm_data._pointer,
    "MPI": lambda x: usmem.mpi.ready(x),
}


@pytest.fixture
def reachable(queue):
    """An array that the host can read behind usmem's back, at its `_pointer`."""
    if not queue.device.has_aspect_usm_host_allocations:
        pytest.skip(f"{queue.device.filter_string} has no host memory")
    return usmem.zeros(VALUES.shape, "i4", queue=queue, usm_type="host")


@pytest.mark.parametrize("export", HOST_EXPORTS)
def test_an_export_to_the_host_follows_a_write(reachable, export):
    write_late(reachable, VALUES)
    HOST_EXPORTS[export](reachable)
    assert raw_bytes(reachable._pointer) == VALUES.tobytes()


def test_a_writable_export_follows_a_read(reachable):
    usmem.copy(reachable, VALUES)
    result, other = on_device(0 * VALUES, reachable.queue), queue_beside(reachable.queue)
    pending(usmem.copy_async(result, reachable, queue=other), other)
    np.asarray(reachable)[:] = -1
    assert_same(usmem.asnumpy(result), VALUES)


def test_an_export_to_a_queue_holds_that_queue_back(reachable):
    consumer = queue_beside(reachable.queue)
    write_late(reachable, VALUES)
    reachable.__dlpack__(stream=consumer)
    consumer.submit_barrier().wait()
    assert raw_bytes(reachable._pointer) == VALUES.tobytes()


READS = {
    "asnumpy": usmem.asnumpy,
    "tolist": lambda x: x.tolist(),
    "elements": lambda x: [int(element) for element in x],
    "strided": lambda x: usmem.asnumpy(x[::-1])[::-1],
    "copy": lambda x: usmem.asnumpy(x.copy()),
    "another context": lambda x: x.to_device(usmem.Queue(usmem.Context([x.device]), x.device)),
    "built-in CPU": lambda x: x.to_device("builtin"),
    "pickle": lambda x: pickle.loads(pickle.dumps(x, 4)),
    "pickle out of band": lambda x: pickle.loads(pickle.dumps(x, 5)),
    "bytes": lambda x: np.frombuffer(x.usm_data.tobytes(), "i4"),
}


@pytest.mark.parametrize("read", READS)
def test_a_read_follows_a_write(queue, kind, read):
    x = usmem.empty(VALUES.shape, "i4", queue=queue, usm_type=kind)
    write_late(x, VALUES)
    assert usmem.asnumpy(READS[read](x)).tolist() == VALUES.tolist()


WRITES = {
    "bytes": lambda x: x.fill(-1),
    "elements": lambda x: x[::-1].fill(7),
    "copy": lambda x: usmem.copy(x, 0 * VALUES),
    "queued": lambda x: x.queue.memset_async(x.usm_data, 9).wait(),
}


@pytest.mark.parametrize("write", WRITES)
def test_a_write_follows_a_read(queue, kind, write):
    x = usmem.asarray(VALUES, queue=queue, usm_type=kind, copy=True)
    result, other = on_device(0 * VALUES, queue), queue_beside(queue)
    pending(usmem.copy_async(result, x, queue=other), other)
    WRITES[write](x)
    assert_same(usmem.asnumpy(result), VALUES)


WAITS = {
    "event": lambda queue, event: event.wait(),
    "events": lambda queue, event: usmem.Event.wait_for([usmem.Event(), event]),
    "queue": lambda queue, event: queue.wait(),
    "barrier": lambda queue, event: queue.submit_barrier().wait(),
    "a fill": lambda queue, event: usmem.zeros(1, queue=queue),
    "a copy on the host": lambda queue, event: queue.memcpy(bytearray(1), b"x", 1),
    "a copy that another queue runs": lambda queue, event: usmem.copy(
        usmem.empty(1, "i4", queue=usmem.Queue(usmem.Context([queue.device]), queue.device)),
        VALUES[:1],
        queue=queue,
    ),
}


@pytest.mark.parametrize("wait", WAITS)
def test_each_wait_covers_the_queues_work(queue, wait):
    out, event = download_late(on_device(VALUES, queue), queue)
    WAITS[wait](queue, event)
    assert_same(out, VALUES)


PLACES = {
    "the same context": queue_beside,
    "another context": lambda queue: usmem.Queue(usmem.Context([queue.device]), queue.device),
    "the built-in CPU": lambda queue: usmem.Queue("builtin"),
}
FOLLOWERS = {
    "barrier": lambda x, events: x.queue.submit_barrier(events),
    "memset": lambda x, events: x.queue.memset_async(x.usm_data, 1, dEvents=events),
    "memcpy": lambda x, events: x.queue.memcpy_async(x.usm_data, b"x", 1, events),
    "copy": lambda x, events: usmem.copy_async(x, VALUES, depends=events),
    "strided copy": lambda x, events: usmem.copy_async(x[::-1], VALUES, depends=events),
    "empty copy": lambda x, events: usmem.copy_async(x[:0], VALUES[:0], depends=events),
}


@pytest.mark.parametrize("follower", FOLLOWERS)
@pytest.mark.parametrize("place", PLACES)
def test_work_follows_the_events_that_it_names(queue, place, follower):
    unrelated = on_device(VALUES, PLACES[place](queue))
    out, event = download_late(on_device(VALUES, queue))
    FOLLOWERS[follower](unrelated, [event]).wait()
    assert_same(out, VALUES)


def test_a_strided_copy_keeps_its_place_in_the_queue(queue):
    unrelated = on_device(VALUES, queue)
    out, _ = download_late(on_device(VALUES, queue), queue)
    usmem.copy_async(unrelated[::-1], VALUES, queue=queue).wait()
    assert_same(out, VALUES)


def test_a_queue_follows_work_that_another_ran_for_it(queue):
    asked, out = usmem.Queue("builtin"), np.zeros_like(VALUES)
    event = usmem.copy_async(out, on_device(VALUES, queue), queue=asked)
    asked.wait()
    assert_same(out, VALUES)
    assert event.is_complete


def test_memory_lent_for_any_queue_has_no_work_pending(device):
    queue = usmem.Queue(usmem.Context([device]), device)
    usmem.pool(queue).limit = 6 << 20  # room for one, so the loan is the same block
    x = on_device(counting(1 << 20) + 1, queue)
    out, _ = download_late(x[: VALUES.size], queue)
    del x
    loan = usmem._usmem._Loan(queue, 4 << 20, True)
    assert_same(out, VALUES)
    del loan
