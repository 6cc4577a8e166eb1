"""asarray, asnumpy and copy on arrays as users have them."""

import array
import ctypes
import gc
import mmap
import weakref

import numpy as np
import pytest
from array_samples import NUMPY_TYPES, address, assert_same, counting

import usmem

CLEAN = counting((4, 6), "f8")


def mapped(folder, values, mode):
    np.save(folder / "values.npy", values)
    return np.load(folder / "values.npy", mmap_mode=mode)


def unaligned(values):
    result = np.zeros(values.nbytes + 1, "u1")[1:].view(values.dtype).reshape(values.shape)
    result[...] = values
    return result


def record_field(values):
    records = np.zeros(values.shape, [("tag", "u1"), ("value", values.dtype), ("rest", "S2")])
    records["value"] = values
    return records["value"]


def anonymous_map(data):
    result = mmap.mmap(-1, len(data))
    result.write(data)
    return result


NUMPY_SOURCES = {
    "mapped": lambda folder: mapped(folder, CLEAN, "r+"),
    "mapped read-only": lambda folder: mapped(folder, CLEAN, "r"),
    "mapped Fortran": lambda folder: mapped(folder, np.asfortranarray(CLEAN), "r"),
    "mapped big-endian": lambda folder: mapped(folder, CLEAN.astype(">f8"), "r"),
    "big-endian complex": lambda _: (CLEAN + 1j / (1 + CLEAN)).astype(">c8").T,
    "unaligned": lambda _: unaligned(CLEAN),
    "record field": lambda _: record_field(CLEAN),
    "broadcast": lambda _: np.broadcast_to(CLEAN[1], (3, 4, 6)),
    "negative step": lambda _: CLEAN.copy()[::-1, 4::-2],
    "size-1 axis": lambda _: np.lib.stride_tricks.as_strided(
        CLEAN.copy(), (4, 1, 6), (48, -(2**61) + 3, 8)
    ),
    "0-d": lambda _: np.array(2.5),
    "empty": lambda _: CLEAN.copy()[:, :0],
}
OTHER_SOURCES = {
    "bytes": (lambda: b"abc", np.uint8([97, 98, 99])),
    "no bytes": (lambda: b"", np.uint8([])),
    "bytearray": (lambda: bytearray(b"ab"), np.uint8([97, 98])),
    "array.array": (lambda: array.array("h", [1, -2]), np.int16([1, -2])),
    "mmap": (lambda: anonymous_map(b"xyz"), np.uint8([120, 121, 122])),
    "memoryview": (lambda: memoryview(CLEAN[::-2].T), CLEAN[::-2].T),
    "ctypes": (lambda: (ctypes.c_long * 2 * 1)((3, 4)), np.int64([[3, 4]])),
    "list": (lambda: [[1, 2], [3, 4]], np.int64([[1, 2], [3, 4]])),
    "tuple": (lambda: (0.5, 2), np.float64([0.5, 2])),
    "number": (lambda: 1j, np.complex128(1j)),
    "NumPy scalar": (lambda: np.float32(3), np.float32(3)),
}


def check_every_route(source, expected, queue):
    assert_same(usmem.asnumpy(source), expected)
    for order in "CFK":
        moved = usmem.asarray(source, queue=queue, usm_type="device", order=order)
        assert (moved.queue, moved.usm_type, moved.flags.writable) == (queue, "device", True)
        assert order == "K" or moved.flags[order]
        assert_same(usmem.asnumpy(moved), expected)
    moved.fill(0)
    usmem.copy(moved, source)
    assert_same(usmem.asnumpy(moved), expected)


@pytest.mark.parametrize("name", NUMPY_SOURCES)
def test_numpy_arrays_are_viewed_and_moved(name, queue, tmp_path):
    source = NUMPY_SOURCES[name](tmp_path)
    view = usmem.asarray(source, copy=False)
    assert (view._pointer, view.byte_strides) == (address(source), source.strides)
    assert (view.dtype, view.flags.writable) == (source.dtype, source.flags.writeable)
    assert (view.device, view.usm_type) == (usmem.Device("builtin"), "host")
    check_every_route(source, source, queue)
    if source.flags.writeable:
        usmem.copy(source, usmem.full((), 7, source.dtype.name, queue=queue))
        assert (source == 7).all()


@pytest.mark.parametrize("name", OTHER_SOURCES)
def test_buffers_and_python_values_are_moved(name, queue):
    make, expected = OTHER_SOURCES[name]
    check_every_route(make(), expected, queue)


@pytest.mark.parametrize("dtype", NUMPY_TYPES)
def test_each_type_keeps_its_bits(queue, kind, dtype):
    bits = np.random.default_rng(0).integers(0, 2 if dtype == "bool" else 256, 48, "u1")
    values = bits.view(dtype)[:3]
    result = usmem.asnumpy(usmem.asarray(values, queue=queue, usm_type=kind, copy=True))
    assert_same(result, values)
    assert result.flags.c_contiguous and result.flags.owndata and result.flags.writeable


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (np.array([None]), "objects"),
        (None, "objects"),
        ({1: 2}, "objects"),
        (np.array(["a"]), "strings"),
        (["a"], "strings"),
        ("abc", "strings"),
        (np.zeros(1, "i4,f4"), "records"),
        (memoryview(np.zeros(1, "i4,f4")), "records"),
        (np.datetime64("2020"), "dates"),
        (np.ma.array([1.0], mask=[True]), "mask"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_what_has_no_numeric_elements_is_refused_with_the_cause(source, cause):
    target = usmem.full(1, 5.0)
    for call in (usmem.asarray, usmem.asnumpy, lambda x: usmem.copy(target, x)):
        with pytest.raises(TypeError, match=cause):
            call(source)
    assert target.tolist() == [5]


def test_a_record_field_is_a_view_that_protocols_counting_elements_refuse():
    source = record_field(CLEAN)
    x = usmem.asarray(source)
    x[1] = -1
    assert (source[1] == -1).all()
    assert np.asarray(x).strides == x.byte_strides == (66, 11)
    with pytest.raises(ValueError, match="byte_strides"):
        _ = x.strides
    with pytest.raises(BufferError, match="whole elements"):
        x.__dlpack__()
    with pytest.raises(BufferError, match="elements"):
        _ = x.__sycl_usm_array_interface__
    assert_same(np.from_dlpack(x.copy()), source)


def test_a_copy_is_made_only_if_needed(queue, kind):
    x = usmem.zeros((2, 3), queue=queue, usm_type=kind)
    assert usmem.asarray(x) is x
    assert usmem.asarray(x, queue=queue, usm_type=kind, order="C", dtype=x.dtype, copy=False) is x
    sibling = usmem.Queue(queue.context, queue.device)
    view, copied = usmem.asarray(x, queue=sibling, copy=False), usmem.asarray(x, copy=True)
    x.fill(1)
    assert (view.queue, view[0, 0]) == (sibling, 1)
    assert (copied.queue, copied.usm_type, copied[0, 0]) == (queue, kind, 0)


@pytest.mark.parametrize(
    ("source", "options", "reason"),
    [
        ([1], {}, "list"),
        (CLEAN.T, {"order": "C"}, "order 'C'"),
        (CLEAN, {"usm_type": "device"}, "'device'"),
        (CLEAN, {"dtype": "f4"}, "float32"),
    ],
    ids=["list", "order", "kind", "dtype"],
)
def test_copy_false_refuses_with_the_reason(source, options, reason):
    with pytest.raises(ValueError, match=reason):
        usmem.asarray(source, copy=False, **options)
    assert usmem.asarray(source, **options).tolist() == np.asarray(source).tolist()


def test_host_data_goes_to_device_memory_when_it_has_to_move(queue):
    x = usmem.asarray(CLEAN.T, queue=queue, order="C")
    assert (x.usm_type, x.queue, x.strides) == ("device", queue, (4, 1))
    assert usmem.asarray([1], queue=queue).usm_type == "device"
    assert usmem.asarray(CLEAN, usm_type="device").device == usmem.Device()
    assert usmem.asarray(CLEAN.T, order="C").usm_type == "host"


def test_dtype_casts_and_sets_the_byte_order():
    assert_same(usmem.asnumpy(usmem.asarray([1, 2], dtype="f2")), np.float16([1, 2]))
    native = usmem.asarray(CLEAN.astype(">f8"), dtype="<f8")
    swapped = usmem.asarray(native, dtype=">f8")
    assert (native.dtype, swapped.dtype) == ("<f8", ">f8")
    assert native.tolist() == swapped.tolist() == CLEAN.tolist()
    assert_same(usmem.asnumpy(usmem.asarray(swapped, dtype="i4")), CLEAN.astype("i4"))


def test_the_queue_has_dpctls_names_too(queue):
    assert usmem.empty(1, sycl_queue=queue).queue == queue
    assert usmem.zeros(1, device=queue.device, queue=queue).queue == queue
    assert usmem.asarray([1], device=queue.device.filter_string).device == queue.device
    with pytest.raises(ValueError, match="different queues"):
        usmem.empty(1, queue=queue, sycl_queue=usmem.Queue(queue.device))


def test_a_view_holds_its_source_until_the_last_view_goes():
    source = counting(5)
    reference = weakref.ref(source)
    view = usmem.asarray(source)[1:].usm_data
    del source
    gc.collect()
    assert reference() is not None
    del view
    assert reference() is None


def test_a_viewed_buffer_cannot_be_resized():
    source = bytearray(8)
    view = usmem.asarray(source)
    with pytest.raises(BufferError):
        source.extend(bytes(1 << 20))
    del view
    source.extend(bytes(8))


def test_a_memory_object_is_an_array_of_bytes(queue):
    memory = usmem.memory.MemoryUSMDevice(6, queue=queue)
    usmem.copy(memory, b"abcdef")
    x = usmem.asarray(memory)
    assert (x.dtype, x.shape, x.usm_type, x.flags.writable) == (np.uint8, (6,), "device", True)
    assert usmem.asnumpy(memory).tobytes() == b"abcdef"


@pytest.mark.parametrize("readonly", [False, True])
def test_the_sycl_interface_carries_offset_strides_and_read_only(queue, readonly):
    if not usmem.empty(1, queue=queue)._pointer:
        pytest.skip("the device's memory has no addresses")
    x = usmem.asarray(counting(10), queue=queue, usm_type="device")
    x.flags.writable = not readonly

    class Stranger:
        def __init__(self, source):
            self.source = source
            self.__sycl_usm_array_interface__ = source.__sycl_usm_array_interface__

    assert Stranger(x).__sycl_usm_array_interface__["data"][1] is readonly
    element = usmem.asarray(Stranger(x[1]))
    assert (element.shape, element.item(), element.flags.writable) == ((), 1, not readonly)
    assert usmem.asarray(Stranger(x[7::-3])).tolist() == [7, 4, 1]


def test_a_large_asnumpy_is_exact(queue):
    values = np.random.default_rng(1).integers(0, 256, (1500, 3001), "u1")
    x = usmem.asarray(values, queue=queue, usm_type="device")
    assert np.array_equal(usmem.asnumpy(x), values)
    assert np.array_equal(usmem.asnumpy(x.T), values.T)
