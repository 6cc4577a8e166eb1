"""The CUDA side of each protocol. test_fake_cuda.py runs this on the fake driver."""

import ctypes as c
import os
import weakref

import numpy as np
import pytest
from array_samples import counting
from exchange_structs import (
    ArrowProducer,
    CurrentStream,
    DeviceColumn,
    ExportObject,
    Producer,
    Table,
    Versioned,
    capsule_of,
    struct_in,
)

import usmem

NEW = {"max_version": (1, 0)}
VALUES = counting(4)
driver = c.CDLL(os.environ["USMEM_CUDA_DRIVER"])


def stream_of(queue):
    return queue.__cuda_stream__()[1]


@pytest.fixture
def held():
    """A queue whose work does not run until release()."""
    queue = usmem.Queue("cuda")
    driver._ZN9fake_cuda4holdEPN3usm4cuda12OpaqueStreamE(c.c_void_p(stream_of(queue)))
    yield queue
    release()


def release():
    driver._ZN9fake_cuda13release_holdsEv()


def is_waiting(queue):
    return queue.submit_barrier().execution_status != usmem.event_status_type.complete


def being_written(queue):
    """An array on the default queue, into which `queue` will copy VALUES."""
    x = usmem.empty(4, "i4", queue="cuda")
    usmem.copy_async(x, usmem.asarray(VALUES, queue="cuda"), queue=queue)
    return x


def foreign_pointer(device=0):
    """16 bytes that the driver allocated for someone else."""
    context, pointer = c.c_void_p(), c.c_uint64()
    assert driver.cuDevicePrimaryCtxRetain(c.byref(context), device) == 0
    assert driver.cuCtxPushCurrent_v2(context) == 0
    assert driver.cuMemAlloc_v2(c.byref(pointer), c.c_size_t(16)) == 0
    assert driver.cuCtxPopCurrent_v2(c.byref(context)) == 0
    return pointer.value


class Interface:
    def __init__(self, pointer, **keys):
        plain = {"version": 3, "shape": (4,), "typestr": "<i4", "data": (pointer, False)}
        self.__cuda_array_interface__ = {**plain, **keys}


# First, because it counts frees, and some of the other tests' arrive late, from the background.
def test_a_profile_finds_the_line_behind_pytorch():
    # ctypes releases the GIL around a call, as PyTorch does around an operation.
    module = c.CDLL(usmem._usmem.__file__)
    module.usmem_torch_allocate.restype = c.c_void_p
    size = c.c_size_t(3000)
    with usmem.profile() as profile:
        pointer = c.c_void_p(module.usmem_torch_allocate(size, 0, None))
    with usmem.profile() as freeing:
        module.usmem_torch_free(pointer, size, 0, None)
    (row,) = profile.report["memory"]["never_freed"]
    assert (row["bytes"], row["memory"]) == (3000, "cuda:gpu:0 device")
    assert row["site"]["function"] == "test_a_profile_finds_the_line_behind_pytorch"
    assert freeing.report["frees"] == {"bytes": 3000, "count": 1}


@pytest.mark.parametrize(
    ("usm_type", "own", "plain"),
    [("device", (2, 1), (2, 1)), ("shared", (13, 0), (2, 1)), ("host", (3, 0), (1, 0))],
)
def test_each_kind_has_its_device_type_and_a_plain_one(usm_type, own, plain):
    x = usmem.asarray(VALUES, queue="cuda:1", usm_type=usm_type)
    for exporter, place in ((x, own), (x.usm_data, own), (x.dlpack_as(), plain)):
        managed = struct_in(exporter.__dlpack__(**NEW), Versioned)
        tensor = managed.tensor
        assert exporter.__dlpack_device__() == (tensor.device_type, tensor.device_id) == place
        assert (tensor.data, managed.flags) == (x._pointer, 0)
    assert struct_in(x.__dlpack__(dl_device=(2, 1), copy=False, **NEW), Versioned).flags == 0
    assert struct_in(x.__dlpack__(dl_device=(2, 0), **NEW), Versioned).flags == 2

    back = usmem.from_dlpack(
        Producer(VALUES, data=x._pointer, device_type=own[0], device_id=own[1])
    )
    assert (back.usm_type, back.device, back.tolist()) == (usm_type, x.device, [0, 1, 2, 3])


def test_the_consumers_stream_waits_and_the_host_does_not(held):
    x = being_written(held)
    ordered, unordered = usmem.Queue("cuda"), usmem.Queue("cuda")
    x.__dlpack__(stream=stream_of(ordered))
    x.__dlpack__(stream=-1)
    assert is_waiting(ordered) and not is_waiting(unordered) and not is_waiting(x.queue)
    with pytest.raises(ValueError, match="'stream' is 0"):
        x.__dlpack__(stream=0)


def by_table(x):
    managed = c.POINTER(Versioned)()
    struct_in(usmem.Array.__dlpack_c_exchange_api__, Table).export_object(x, c.byref(managed))
    managed[0].deleter(managed)


def by_interface(x):
    assert x.__cuda_array_interface__["stream"] == 1


@pytest.mark.parametrize(
    "export", [lambda x: x.__dlpack__(), lambda x: x.__dlpack__(stream=1), by_table, by_interface]
)
def test_the_legacy_stream_waits_by_default(held, export):
    x = being_written(held)
    assert not is_waiting(x.queue)
    export(x)
    assert is_waiting(x.queue)


def test_the_interface_describes_the_array():
    queue = usmem.Queue("cuda")
    x = usmem.empty((4, 6), "f2", queue=queue)[::-1, 1::2]
    x.flags.writable = False
    assert x.__cuda_array_interface__ == {
        "version": 3,
        "shape": (4, 3),
        "typestr": "<f2",
        "descr": [("", "<f2")],
        "data": (x.usm_data._pointer + 38, True),
        "strides": (-12, 4),
        "stream": stream_of(queue),
    }
    assert x[:0].__cuda_array_interface__["data"] == (0, True)


def test_an_interfaces_stream_becomes_the_queue(held):
    pointer = foreign_pointer()
    source = Interface(pointer, stream=stream_of(held))
    reference = weakref.ref(source)
    x, reader = usmem.asarray(source), usmem.Queue("cuda")
    del source
    assert (x.queue, x._pointer, x.usm_type) == (held, pointer, "device")
    usmem.copy_async(usmem.empty(4, "i4", queue=reader), x, queue=reader)
    assert is_waiting(reader) and reference() is not None


def test_our_own_queue_keeps_no_stranger_that_names_its_stream():
    x = usmem.empty(4, "i4", queue=usmem.Queue("cuda"))
    source = Interface(x._pointer, stream=stream_of(x.queue))
    source.array = x
    reference = weakref.ref(source)
    assert usmem.asarray(source).queue == x.queue
    del source
    assert reference() is None


def test_memory_whose_address_was_taken_waits_for_the_legacy_stream():
    legacy, reader = usmem.get_device_cached_queue("cuda"), usmem.Queue("cuda")
    x, y = (usmem.empty(4, "i4", queue=reader) for _ in range(2))
    blocker = usmem.Queue("cuda")
    driver._ZN9fake_cuda4holdEPN3usm4cuda12OpaqueStreamE(c.c_void_p(stream_of(blocker)))
    try:
        legacy.submit_barrier([blocker.submit_barrier()])
        assert x._pointer != 0
        usmem.copy_async(y, x, queue=reader)
        assert is_waiting(reader)
    finally:
        release()


def test_a_foreign_pointer_is_found_on_its_device_and_checked():
    pointer = foreign_pointer(device=1)
    x = usmem.asarray(Interface(pointer + 12, strides=(-4,)))
    x[:] = VALUES
    assert x.device == usmem.Device("cuda:1")
    producer = Producer(VALUES, data=pointer, device_type=2, device_id=1)
    assert usmem.from_dlpack(producer).tolist() == [3, 2, 1, 0]
    assert (producer.requests[0]["stream"], producer.deleted) == (1, 1)
    with pytest.raises(ValueError, match="'shape'"):
        usmem.asarray(Interface(pointer, shape=(5,)))
    with pytest.raises(ValueError, match="'data'"):
        usmem.asarray(Interface(VALUES.ctypes.data))
    assert usmem.asarray(Interface(0, shape=(0, 2))).shape == (0, 2)


def test_our_memory_comes_back_to_its_own_context():
    device = usmem.Device("cuda")
    x = usmem.asarray(VALUES, queue=usmem.Queue(usmem.Context([device]), device))
    back = usmem.asarray(Interface(x._pointer))
    assert (back.context, back.tolist()) == (x.context, [0, 1, 2, 3])


@pytest.mark.parametrize("like_torch", [False, True])
def test_a_tables_current_stream_is_followed(held, like_torch):
    def export(producer, out):
        out[0] = c.pointer(producer.managed)
        return 0

    def current_stream(device_type, device_id, out):
        out[0] = stream_of(held)
        return 0

    table = Table(
        1, 3, export_object=ExportObject(export), current_stream=CurrentStream(current_stream)
    )
    members = {"__dlpack_c_exchange_api__": capsule_of(table, b"dlpack_exchange_api")}
    if like_torch:
        members.update(is_neg=lambda _: False, is_conj=lambda _: False, requires_grad=False)
    producer = type("Fast", (Producer,), members)(VALUES, data=foreign_pointer(), device_type=2)
    x = usmem.asarray(producer)
    assert x.queue == (held if like_torch else usmem.get_device_cached_queue("cuda"))
    assert is_waiting(x.queue) and not producer.requests


def test_arrow_carries_an_event_both_ways(held):
    x = being_written(held)
    with pytest.raises(BufferError, match="asnumpy"):
        x.__arrow_c_array__()
    column = struct_in(x.__arrow_c_device_array__()[1], DeviceColumn)
    event = c.c_void_p(c.c_void_p.from_address(column.sync_event).value)
    assert (column.device_type, column.device_id, column.buffers[1]) == (2, 0, x._pointer)
    assert driver.cuEventQuery(event) != 0
    release()
    fields = {name: getattr(column, name) for name in ("buffers", "device_type", "sync_event")}
    assert np.array_equal(usmem.asnumpy(ArrowProducer(VALUES, **fields)), VALUES)
    assert driver.cuEventQuery(event) == 0
