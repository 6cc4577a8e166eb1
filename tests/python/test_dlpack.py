"""DLPack both ways, against hand-made structs and NumPy."""

import ctypes
import gc
import threading
import time
import weakref

import numpy as np
import pytest
from array_samples import MINIFLOATS, NUMPY_TYPES, address, assert_same, counting
from exchange_structs import (
    CurrentStream,
    ExportObject,
    Legacy,
    Producer,
    SetError,
    Table,
    Tensor,
    Versioned,
    capsule_name,
    capsule_of,
    numbers,
    rename_capsule,
    struct_in,
)
from late_work import write_late

import usmem
import usmem.memory

NEW = {"max_version": (1, 0)}


def on_cpu(values, kind="device"):
    return usmem.asarray(values, queue="builtin", usm_type=kind, copy=True)


def test_the_versioned_struct_has_the_offset_folded_in():
    x = on_cpu(counting((4, 6), "i2"))[::-1, 1::2]
    capsule = x.__dlpack__(max_version=(7, 0))
    managed = struct_in(capsule, Versioned)
    tensor = managed.tensor
    assert capsule_name(capsule) == b"dltensor_versioned"
    assert (managed.major, managed.minor, managed.flags) == (1, 3, 0)
    assert (tensor.device_type, tensor.device_id) == x.__dlpack_device__() == (1, 0)
    assert (tensor.data, tensor.byte_offset) == (x.usm_data._pointer + 38, 0)
    assert (tensor.code, tensor.bits, tensor.lanes) == (0, 16, 1)
    assert (tensor.shape[: tensor.ndim], tensor.strides[:2]) == ([4, 3], [-6, 2])


@pytest.mark.parametrize("max_version", [None, (0, 8)])
def test_the_legacy_struct(max_version):
    capsule = on_cpu(counting((2, 0))).__dlpack__(max_version=max_version)
    tensor = struct_in(capsule, Legacy).tensor
    assert capsule_name(capsule) == b"dltensor"
    assert (tensor.data, tensor.shape[:2]) == (None, [2, 0])


@pytest.mark.parametrize("name", NUMPY_TYPES + MINIFLOATS)
def test_each_type_goes_out_and_back(name):
    x = usmem.full(3, 1, name, queue="builtin")
    tensor = struct_in(x.__dlpack__(**NEW), Versioned).tensor
    fields = {"data": tensor.data, "code": tensor.code, "bits": tensor.bits}
    producer = Producer(counting(3), **fields)
    back = usmem.from_dlpack(producer)
    assert (back.dtype_name, back._pointer, back.tolist()) == (name, x._pointer, [1, 1, 1])
    del back


def test_our_own_capsule_keeps_queue_and_kind(queue, kind):
    x = usmem.asarray(counting(6), queue=queue, usm_type=kind, copy=True)[::-2]
    try:
        capsule = x.__dlpack__(**NEW)
    except BufferError as error:
        assert kind == "device" and "usm_type='host'" in str(error)
        pytest.skip("DLPack has no type for this device")
    back = usmem.from_dlpack(capsule)
    x.fill(7)
    assert (back.queue, back.usm_type, back.tolist()) == (queue, kind, [7, 7, 7])
    with pytest.raises(ValueError, match="only once"):
        usmem.from_dlpack(capsule)


def test_edits_to_our_own_struct_count():
    x = on_cpu(counting(6))
    capsules = [x.__dlpack__(**NEW) for _ in range(4)]
    shorter, frozen, null, newer = (struct_in(capsule, Versioned) for capsule in capsules)
    shorter.tensor.shape[0], frozen.flags, null.tensor.data, newer.major = 2, 1, None, 2
    assert usmem.from_dlpack(shorter.capsule).tolist() == [0, 1]
    assert not usmem.from_dlpack(frozen.capsule).flags.writable
    with pytest.raises(ValueError, match="'data'"):
        usmem.from_dlpack(null.capsule)
    with pytest.raises(BufferError, match="'version'"):
        usmem.from_dlpack(newer.capsule)


def test_an_opencl_buffer_travels_as_its_handle_and_an_offset():
    exporters = [
        d
        for d in usmem.get_devices("opencl")
        if usmem.empty(1, queue=d).__dlpack_device__()[0] == 4
    ]
    if not exporters:
        pytest.skip("no device is served by the OpenCL back end")
    queue = usmem.Queue(exporters[0])
    x = usmem.asarray(counting(8), queue=queue, usm_type="device")
    managed = struct_in(x[5::-2].__dlpack__(**NEW), Versioned)
    tensor = managed.tensor
    names = ("data", "device_type", "device_id", "byte_offset", "strides")
    fields = {name: getattr(tensor, name) for name in names}
    back = usmem.from_dlpack(Producer(counting(3), **fields))
    assert (back.context, back.usm_type, back.tolist()) == (queue.context, "device", [5, 3, 1])
    back.fill(-1)
    assert x.tolist() == [0, -1, 2, -1, 4, -1, 6, 7]
    with pytest.raises(ValueError, match="'byte_offset'"):
        usmem.from_dlpack(Producer(counting(3), **{**fields, "byte_offset": 1 << 50}))


def test_read_only_stays_read_only():
    source = counting(4)
    source.flags.writeable = False
    producer = Producer(counting(4), flags=1)
    for x in (usmem.from_dlpack(source), usmem.from_dlpack(producer)[1:], usmem.asarray(b"abc")):
        assert struct_in(x.__dlpack__(**NEW), Versioned).flags == 1
        assert not usmem.from_dlpack(x).flags.writable
        with pytest.raises(BufferError, match="read-only"):
            x.__dlpack__()
        with pytest.raises(BufferError, match="read-only"):
            x.usm_data.__dlpack__()
        with pytest.raises(ValueError, match="read-only"):
            x.fill(0)
        assert struct_in(x.__dlpack__(copy=True, **NEW), Versioned).flags == 2


def test_export_copies_only_when_told_to():
    x = usmem.asarray(counting(4, ">i4"))
    for copy in (None, False):
        with pytest.raises(BufferError, match="byte order"):
            x.__dlpack__(copy=copy, **NEW)
    copied = usmem.from_dlpack(x.__dlpack__(copy=True, **NEW))
    x.fill(0)
    assert copied.tolist() == [0, 1, 2, 3]


def test_any_device_exports_to_the_host_after_its_pending_work(queue, kind):
    values = counting(1 << 18)
    x = usmem.empty(values.shape, "i4", queue=queue, usm_type=kind)
    write_late(x, values)
    managed = struct_in(x.__dlpack__(dl_device=(1, 0), **NEW), Versioned)
    assert ctypes.string_at(managed.tensor.data, values.nbytes) == values.tobytes()
    assert managed.tensor.device_type == 1
    if kind != "device" or queue.device == usmem.Device("builtin"):
        assert (managed.flags, managed.tensor.data) == (0, x._pointer)
        assert x.dlpack_as("cpu").__dlpack_device__() == (1, 0)
    else:
        assert managed.flags == 2
        with pytest.raises(BufferError, match="copy=False"):
            x.__dlpack__(dl_device=(1, 0), copy=False)
        with pytest.raises(BufferError, match="to_device"):
            x.dlpack_as("cpu")


@pytest.mark.parametrize(
    ("keywords", "error", "named"),
    [
        ({"stream": 1}, ValueError, "stream"),
        ({"stream": 0}, ValueError, "stream"),
        ({"stream": 1.5}, TypeError, "float"),
        ({"max_version": 1}, TypeError, "max_version"),
        ({"dl_device": "cpu"}, TypeError, "dl_device"),
        ({"dl_device": (8, 0)}, BufferError, "device"),
        ({"dl_device": (1, 5)}, BufferError, "dl_device"),
        ({"copy": "no"}, TypeError, "copy"),
    ],
    ids=str,
)
def test_bad_export_requests_are_named(keywords, error, named):
    with pytest.raises(error, match=named):
        on_cpu(counting(2)).__dlpack__(**keywords)


def test_memory_objects_export_their_bytes():
    memory = usmem.memory.MemoryUSMDevice(5, queue="builtin")
    memory.memset(3)
    assert_same(np.from_dlpack(memory[1:]), np.uint8([3] * 4))
    assert address(np.from_dlpack(memory)) == usmem.from_dlpack(memory)._pointer == memory._pointer


@pytest.mark.parametrize("keywords", [{}, NEW], ids=["legacy", "versioned"])
def test_an_unconsumed_capsule_releases_its_array(keywords):
    source = counting(3)
    reference = weakref.ref(source)
    capsule = usmem.asarray(source).__dlpack__(**keywords)
    del source
    assert reference() is not None
    del capsule
    assert reference() is None


def test_the_deleter_may_run_on_a_thread_without_the_gil():
    source = counting(3)
    reference = weakref.ref(source)
    capsule = usmem.asarray(source).__dlpack__(**NEW)
    managed = struct_in(capsule, Versioned)
    rename_capsule(capsule, b"used_dltensor_versioned")
    deleter, pointer = managed.deleter, ctypes.addressof(managed)
    del source, capsule, managed
    gc.collect()
    assert reference() is not None
    thread = threading.Thread(target=deleter, args=(pointer,))
    thread.start()
    thread.join()
    deadline = time.monotonic() + 10
    while reference() is not None and time.monotonic() < deadline:
        time.sleep(0.001)
    assert reference() is None


@pytest.mark.parametrize("legacy", [False, True])
@pytest.mark.parametrize("consume", [usmem.from_dlpack, usmem.asarray])
def test_an_import_is_a_view_that_deletes_once(consume, legacy):
    values = counting(12)
    producer = Producer(
        values, legacy=legacy, ndim=2, shape=numbers(2, 3), strides=numbers(-6, 2), byte_offset=28
    )
    x = consume(producer)
    assert x.tolist() == [[7, 9, 11], [1, 3, 5]]
    row = x[1]
    del x
    row.fill(0)
    assert (producer.deleted, values[3]) == (0, 0)
    del row
    assert producer.deleted == 1
    assert "stream" not in producer.requests[0]


def test_an_old_producer_is_asked_again_without_keywords():
    class Old(Producer):
        def __dlpack__(self, stream=None):
            return super().__dlpack__()

    producer = Old(counting((2, 2)), legacy=True)
    assert usmem.from_dlpack(producer).tolist() == [[0, 1], [2, 3]]


def test_a_null_deleter_and_null_data_for_no_elements_are_allowed():
    producer = Producer(counting((0, 3)), data=None)
    producer.managed.deleter = type(producer.managed.deleter)()
    assert usmem.from_dlpack(producer).shape == (0, 3)


@pytest.mark.parametrize(
    ("fields", "error", "named"),
    [
        ({"major": 2}, BufferError, "version"),
        ({"ndim": -1}, ValueError, "ndim"),
        ({"ndim": 65}, ValueError, "ndim"),
        ({"shape": None}, ValueError, "shape"),
        ({"shape": numbers(-1, 2)}, ValueError, "shape"),
        ({"shape": numbers(2**32, 2**32)}, ValueError, "shape"),
        ({"strides": numbers(2**62, 1)}, ValueError, "strides"),
        ({"strides": numbers(-(2**60), 1)}, ValueError, "strides"),
        ({"byte_offset": 2**64 - 1}, ValueError, "byte_offset"),
        ({"data": None}, ValueError, "data"),
        ({"lanes": 4}, BufferError, "dtype"),
        ({"bits": 24}, BufferError, "dtype"),
        ({"code": 17, "bits": 4}, BufferError, "dtype"),
        ({"device_type": 8}, BufferError, "device"),
        ({"device_type": 0}, BufferError, "device"),
        ({"device_type": 2, "device_id": 999}, BufferError, "device"),
    ],
    ids=lambda value: "-".join(value) if isinstance(value, dict) else "",
)
def test_a_malformed_struct_is_named_and_deleted_once(fields, error, named):
    producer = Producer(counting((2, 2)), **fields)
    with pytest.raises(error, match=f"'{named}'"):
        usmem.from_dlpack(producer)
    assert producer.deleted == 1


def test_a_cuda_producer_is_given_the_legacy_stream_as_1():
    producer = Producer(counting(2), device_type=2, device_id=999)
    with pytest.raises(BufferError):
        usmem.from_dlpack(producer)
    assert producer.requests[0]["stream"] == 1


def test_a_device_that_we_lack_is_asked_for_a_host_copy():
    class Remote(Producer):
        def __dlpack__(self, *, dl_device=None, **keywords):
            self.managed.tensor.device_type = 1 if dl_device == (1, 0) else 8
            return super().__dlpack__()

    producer = Remote(counting(2), device_type=8)
    assert usmem.from_dlpack(producer, device="builtin").tolist() == [0, 1]
    assert producer.deleted == 2


def test_a_view_is_never_a_producers_copy():
    producer = Producer(counting(2), flags=2)
    with pytest.raises(BufferError, match="copy"):
        usmem.copy(producer, counting(2))
    with pytest.raises(BufferError, match="copy"):
        usmem.from_dlpack(producer, copy=False)
    assert producer.deleted == 2


def test_from_dlpack_takes_a_device_and_copy(device):
    source = counting(4)
    moved = usmem.from_dlpack(source, device=device)
    copied = usmem.from_dlpack(source, copy=True)
    source[:] = 0
    assert (moved.device, copied.tolist()) == (device, [0, 1, 2, 3])
    if device == usmem.Device("builtin"):
        assert moved.tolist() == [0] * 4
    else:
        assert moved.tolist() == [0, 1, 2, 3]
        for error in (ValueError, BufferError):
            with pytest.raises(error, match="copy=False"):
                usmem.from_dlpack(source, device=device, copy=False)


def test_from_dlpack_passes_the_producers_errors_on():
    with pytest.raises(AttributeError, match="__dlpack__"):
        usmem.from_dlpack([1])
    for refused in (counting(2, ">i4"), np.array([None])):
        with pytest.raises(BufferError):
            usmem.from_dlpack(refused)


@pytest.fixture
def table():
    capsule = usmem.Array.__dlpack_c_exchange_api__
    assert capsule_name(capsule) == b"dlpack_exchange_api"
    return struct_in(capsule, Table)


def test_our_table_exports_and_imports(table):
    x = on_cpu(counting((2, 3))).T
    managed, back, stream = ctypes.POINTER(Versioned)(), ctypes.py_object(), ctypes.c_void_p(5)
    assert (table.major, table.minor) == (1, 3)
    assert table.export_object(x, ctypes.byref(managed)) == 0
    assert (managed[0].tensor.data, managed[0].tensor.strides[:2]) == (x._pointer, [1, 3])
    assert table.import_object(managed, ctypes.byref(back)) == 0
    assert (back.value._pointer, back.value.tolist()) == (x._pointer, x.tolist())
    ctypes.pythonapi.Py_DecRef(back)
    assert table.current_stream(1, 0, ctypes.byref(stream)) == 0 and stream.value is None
    with pytest.raises(BufferError, match="byte order"):
        table.export_object(usmem.asarray(counting(2, ">i4")), ctypes.byref(managed))


def test_our_table_allocates(table):
    errors = []
    set_error = SetError(lambda _, name, message: errors.append((name, message)))
    prototype, managed = Tensor(None, 1, 0, 2, 2, 32, 1, numbers(2, 5)), ctypes.POINTER(Versioned)()
    pool = usmem.pool("builtin", "host")
    before = pool.stats().in_use
    assert table.allocate(prototype, ctypes.byref(managed), None, set_error) == 0
    assert managed[0].tensor.strides[:2] == [5, 1] and pool.stats().in_use >= before + 40
    managed[0].deleter(managed)
    assert pool.stats().in_use == before
    prototype.ndim = -3
    assert table.allocate(prototype, ctypes.byref(managed), None, set_error) == -1
    assert len(errors) == 1 and errors[0][0] == b"ValueError" and b"'ndim'" in errors[0][1]


def test_a_producers_table_is_used_through_its_older_versions():
    def export(producer, out):
        out[0] = ctypes.pointer(producer.managed)
        return 0

    known = Table(1, 9, export_object=ExportObject(export), current_stream=CurrentStream(max))
    newest = Table(2, 0, ctypes.addressof(known))

    class Fast(Producer):
        __dlpack_c_exchange_api__ = capsule_of(newest, b"dlpack_exchange_api")

    class Overriding(Fast):
        def __dlpack__(self, **keywords):
            return super().__dlpack__(**keywords)

    for producer, calls in ((Fast(counting(3)), 0), (Overriding(counting(3)), 1)):
        assert usmem.asarray(producer).tolist() == [0, 1, 2]
        assert (len(producer.requests), producer.deleted) == (calls, 1)
