"""The buffer protocol, __array_interface__, __cuda_array_interface__ and Arrow."""

import ctypes
import gc
import weakref

import numpy as np
import pytest
from array_samples import NUMPY_TYPES, address, assert_same, counting
from exchange_structs import ArrowProducer, Callback, DeviceColumn, Schema, capsule_name, struct_in
from late_work import write_late

import usmem
import usmem.memory

WRITABLE, FORMAT, ND, STRIDES = 0x1, 0x4, 0x8, 0x18
C_CONTIGUOUS, F_CONTIGUOUS, ANY_CONTIGUOUS, INDIRECT = 0x38, 0x58, 0x98, 0x118


class RawBuffer(ctypes.Structure):
    _fields_ = [
        ("buf", ctypes.c_void_p),
        ("obj", ctypes.c_void_p),
        ("len", ctypes.c_ssize_t),
        ("itemsize", ctypes.c_ssize_t),
        ("readonly", ctypes.c_int),
        ("ndim", ctypes.c_int),
        ("format", ctypes.c_char_p),
        ("shape", ctypes.POINTER(ctypes.c_ssize_t)),
        ("strides", ctypes.POINTER(ctypes.c_ssize_t)),
        ("suboffsets", ctypes.c_void_p),
        ("internal", ctypes.c_void_p),
    ]


def request(exporter, flags):
    """What a C consumer gets for these flags; None if it is refused."""
    view = RawBuffer()
    try:
        ctypes.pythonapi.PyObject_GetBuffer(ctypes.py_object(exporter), ctypes.byref(view), flags)
    except (BufferError, ValueError) as error:
        assert isinstance(error, BufferError) or isinstance(exporter, np.ndarray)
        return None
    shape = view.shape[: view.ndim] if view.shape else None
    strides = view.strides[: view.ndim] if view.strides else None
    seen = view.buf, view.len, view.itemsize, view.readonly, view.format, shape, strides
    assert view.suboffsets is None
    ctypes.pythonapi.PyBuffer_Release(ctypes.byref(view))
    return seen


@pytest.mark.parametrize(
    "layout", [0, ND, STRIDES, C_CONTIGUOUS, F_CONTIGUOUS, ANY_CONTIGUOUS, INDIRECT], ids=hex
)
def test_each_buffer_request_is_answered_as_numpy_answers_it(layout):
    base = counting((4, 6), "i2")
    for source in (base, base.T, base[::-1, ::2], base[1], base[1, 1, ...]):
        for writable in (True, False):
            view = source.view()
            view.flags.writeable = writable
            for extra in (0, WRITABLE, FORMAT, WRITABLE | FORMAT):
                flags = layout | extra
                assert request(usmem.asarray(view), flags) == request(view, flags), (view, flags)


@pytest.mark.parametrize("dtype", NUMPY_TYPES + [">i8", ">c8"])
def test_each_type_passes_through_a_buffer(dtype):
    source = counting((2, 3), dtype).T
    back = usmem.asarray(memoryview(usmem.asarray(source)))
    assert (back.dtype, back._pointer, back.byte_strides) == (
        dtype,
        address(source),
        source.strides,
    )
    assert np.asarray(memoryview(back)).dtype == dtype


class Described:
    def __init__(self, attribute, interface, keep=None):
        setattr(self, attribute, interface)
        self.keep = keep


@pytest.mark.parametrize(
    "export",
    [memoryview, lambda x: Described("__array_interface__", x.__array_interface__, x)],
    ids=["buffer", "interface"],
)
def test_the_host_sees_pending_work_and_never_device_memory(queue, kind, export):
    values = counting(1 << 18)
    x = usmem.empty(values.shape, "i4", queue=queue, usm_type=kind)
    write_late(x, values)
    if kind == "device":
        with pytest.raises((BufferError, AttributeError), match="asnumpy"):
            export(x)
        return
    view = np.asarray(export(x))
    assert address(view) == x._pointer
    assert_same(view, values)


def test_numpy_is_told_to_use_asnumpy_for_device_memory(queue):
    x = usmem.zeros(3, queue=queue)
    for source in (x, x[0], x.usm_data, [x, x]):
        with pytest.raises(TypeError, match="asnumpy"):
            np.asarray(source)


def test_numpy_views_small_floats_through_ml_dtypes():
    dtype = pytest.importorskip("ml_dtypes").bfloat16
    x = usmem.full((2, 2), 1.5, "bfloat16", queue="builtin", usm_type="shared")
    view = np.asarray(x)
    assert (view.dtype, address(view)) == (dtype, x._pointer)
    assert address(np.array(x)) != x._pointer
    with pytest.raises(BufferError, match="bfloat16"):
        memoryview(x)
    assert request(x, 0)[1] == 8


def test_the_array_interface_goes_both_ways():
    source = counting((4, 6), ">f4")[::-1, 1::2]
    source.flags.writeable = False
    assert usmem.asarray(source).__array_interface__ == source.__array_interface__
    holder = Described("__array_interface__", source.__array_interface__, source)
    reference = weakref.ref(holder)
    x = usmem.asarray(holder)
    del holder
    assert (x._pointer, x.flags.writable) == (address(source), False)
    assert_same(usmem.asnumpy(x), source)
    assert reference() is not None
    del x
    assert reference() is None


def test_the_array_interface_may_hold_a_buffer():
    interface = {"version": 3, "shape": (2,), "typestr": "|u1", "data": b"abcd", "offset": 2}
    x = usmem.asarray(Described("__array_interface__", interface))
    assert (x.tolist(), x.flags.writable) == ([99, 100], False)
    with pytest.raises(ValueError, match="shape"):
        usmem.asarray(Described("__array_interface__", {**interface, "offset": 3}))


MALFORMED = [
    ("version", None),
    ("version", "3"),
    ("shape", None),
    ("shape", (-1,)),
    ("shape", (1.0,)),
    ("shape", (2**63 - 1,)),
    ("shape", (2**64,)),
    ("strides", (4, 4)),
    ("strides", "4"),
    ("typestr", None),
    ("typestr", "|O8"),
    ("data", (1, False, 0)),
    ("data", ("1", False)),
    ("data", (-8, False)),
    ("data", 8),
    ("mask", object()),
]


@pytest.mark.parametrize("attribute", ["__array_interface__", "__cuda_array_interface__"])
@pytest.mark.parametrize(("key", "value"), MALFORMED, ids=[key for key, _ in MALFORMED])
def test_a_malformed_interface_names_the_key(attribute, key, value):
    source = counting(2)
    interface = {**source.__array_interface__, key: value}
    with pytest.raises(ValueError, match=f"'{key}'"):
        usmem.asarray(Described(attribute, interface))


def test_other_faults_of_the_interfaces():
    interface = counting(2).__array_interface__
    for attribute, value, named in [
        ("__array_interface__", [], "dict"),
        ("__array_interface__", {**interface, "data": (0, False)}, "'data'"),
        ("__cuda_array_interface__", {**interface, "stream": 0}, "'stream'"),
    ]:
        with pytest.raises(ValueError, match=named):
            usmem.asarray(Described(attribute, value))


def test_only_cuda_memory_has_the_cuda_interface(queue, kind):
    x = usmem.empty(2, queue=queue, usm_type=kind)
    for exporter in (x, x.usm_data):
        is_cuda = queue.device.backend == usmem.backend_type.cuda
        assert hasattr(exporter, "__cuda_array_interface__") == is_cuda


def test_the_arrow_structs_describe_the_array_and_release_it_once():
    source = counting(8, "u2")
    reference = weakref.ref(source)
    x = usmem.asarray(source)[3:]
    schema, capsule = x.__arrow_c_device_array__(None, ignored=None)
    assert (capsule_name(schema), capsule_name(capsule)) == (b"arrow_schema", b"arrow_device_array")
    assert struct_in(schema, Schema).format == b"S"
    column = struct_in(capsule, DeviceColumn)
    assert (column.length, column.null_count, column.offset, column.n_buffers) == (5, 0, 0, 2)
    assert column.buffers[:2] == [None, x._pointer]
    assert (column.device_type, column.device_id, column.sync_event) == (1, -1, None)

    moved = DeviceColumn.from_buffer_copy(column)
    column.release = Callback()
    del source, x, capsule, column
    gc.collect()
    assert reference() is not None
    ctypes.cast(moved.release, ctypes.PYFUNCTYPE(None, ctypes.c_void_p))(ctypes.addressof(moved))
    assert reference() is None and not moved.release


def test_an_unconsumed_arrow_capsule_releases_its_array():
    source = counting(2)
    reference = weakref.ref(source)
    capsules = usmem.asarray(source).__arrow_c_array__()
    del source
    assert capsule_name(capsules[1]) == b"arrow_array" and reference() is not None
    del capsules
    assert reference() is None


@pytest.mark.parametrize(
    ("source", "named"),
    [
        (counting((2, 2)), "one axis"),
        (counting(4)[::2], "adjacent"),
        (counting(2, ">i4"), "other order"),
        (counting(2, "bool"), "bool"),
        (counting(2, "c8"), "complex64"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_arrow_export_never_copies(source, named):
    x = usmem.asarray(source)
    for export in (x.__arrow_c_array__, x.__arrow_c_device_array__, x.__arrow_c_schema__):
        with pytest.raises(BufferError, match=named):
            export()


def test_arrow_export_refuses_unknown_keywords():
    with pytest.raises(NotImplementedError, match="stream"):
        usmem.asarray(counting(2)).__arrow_c_device_array__(stream=1)


def test_an_arrow_import_is_a_read_only_view_that_releases_once():
    values = counting(12)
    validity = np.uint8([0b11111000, 0b00000011])
    producer = ArrowProducer(values, offset=3, length=7, null_count=-1, validity=validity)
    x = usmem.asarray(producer)
    assert (x._pointer, x.tolist()) == (address(values) + 12, list(range(3, 10)))
    assert not x.flags.writable and producer.released == 0
    with pytest.raises(ValueError, match="'release'"):
        usmem.asarray(producer)
    del x
    assert producer.released == 1


@pytest.mark.parametrize(
    ("fields", "error", "named"),
    [
        ({"format": b"b"}, BufferError, "format"),
        ({"format": None}, ValueError, "format"),
        ({"length": -1}, ValueError, "length"),
        ({"length": 2**62}, ValueError, "length"),
        ({"offset": -1}, ValueError, "offset"),
        ({"n_buffers": 3}, ValueError, "n_buffers"),
        ({"n_children": 1}, ValueError, "n_children"),
        ({"buffers": None}, ValueError, "buffers"),
        ({"buffers": (ctypes.c_void_p * 2)()}, ValueError, "buffers"),
        ({"null_count": 1}, BufferError, "null_count"),
        ({"null_count": -1, "validity": np.uint8([0b1011])}, BufferError, "null_count"),
        ({"sync_event": 8}, ValueError, "sync_event"),
        ({"device_type": 8}, BufferError, "device"),
    ],
    ids=lambda value: "-".join(value) if isinstance(value, dict) else "",
)
def test_a_malformed_arrow_struct_is_named_and_released_once(fields, error, named):
    producer = ArrowProducer(counting(4), **fields)
    with pytest.raises(error, match=f"'{named}'"):
        usmem.asarray(producer)
    assert producer.released == 1
