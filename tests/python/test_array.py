"""usmem.Array: construction, members, views and element types."""

import gc
import weakref

import ml_dtypes
import numpy as np
import pytest
from array_samples import MINIFLOATS, NUMPY_TYPES, assert_same, counting

import usmem
import usmem.memory
import usmem.tensor


def test_the_default_array_is_float64_device_memory():
    x = usmem.tensor.usm_ndarray((4, 5))
    assert type(x) is usmem.Array
    assert (x.shape, x.strides, x.dtype, x.usm_type) == ((4, 5), (5, 1), np.float64, "device")
    assert (x.ndim, x.size, x.itemsize, x.nbytes, len(x)) == (2, 20, 8, 160, 4)
    assert x.queue == x.sycl_queue == x.usm_data.queue
    assert x.device == x.sycl_device == usmem.Device()
    assert x.context == x.sycl_context == x.queue.context


def test_as_usm_memory_finds_an_array_by_its_filter_string():
    x = usmem.tensor.usm_ndarray((4, 5))

    class Wrapper:
        __sycl_usm_array_interface__ = {
            **x.__sycl_usm_array_interface__,
            "syclobj": x.device.filter_string,
        }

    for source in (x, Wrapper()):
        memory = usmem.memory.as_usm_memory(source)
        assert type(memory) is usmem.memory.MemoryUSMDevice
        assert (memory._pointer, memory.nbytes) == (x.usm_data._pointer, 160)


def test_a_0_d_integer_array_is_memory_and_not_a_size():
    x = usmem.full((), 1000, "i8")
    assert usmem.memory.MemoryUSMDevice(x).nbytes == 8


def test_the_constructor_views_a_buffer_with_strides_and_an_offset(queue, kind):
    base = usmem.asarray(counting(24), queue=queue, usm_type=kind, copy=True)
    for buffer in (base, base.usm_data, base[5:]):
        x = usmem.Array((2, 3), "int32", strides=(-6, 2), buffer=buffer, offset=13)
        assert x.tolist() == [[13, 15, 17], [7, 9, 11]]
        assert (x.usm_type, x.queue, x._element_offset) == (kind, queue, 13)


def test_the_constructor_allocates_what_strides_reach(queue, kind):
    options = {"queue": queue}
    x = usmem.Array((2, 3), "i2", strides=(-8, 2), buffer=kind, buffer_ctor_kwargs=options)
    assert x.usm_data.nbytes == 2 * 13
    x[...] = counting((2, 3), "i2")
    assert_same(usmem.asnumpy(x), counting((2, 3), "i2"))
    assert usmem.Array((2, 3), order="F", buffer_ctor_kwargs=options).strides == (1, 2)
    assert usmem.Array((2, 0), buffer_ctor_kwargs=options).usm_data.nbytes == 0


def test_the_constructor_passes_alignment_on():
    x = usmem.Array(3, buffer_ctor_kwargs={"alignment": 1 << 16, "queue": "builtin"})
    assert x._pointer % (1 << 16) == 0


@pytest.mark.parametrize(
    ("arguments", "error", "named"),
    [
        ({"shape": (-1, 2)}, ValueError, "shape"),
        ({"shape": (2**32, 2**32)}, ValueError, "shape"),
        ({"shape": 2**70}, ValueError, "shape"),
        ({"shape": (1,) * 65}, ValueError, "64"),
        ({"shape": (2.0, 3)}, TypeError, "shape"),
        ({"shape": None}, TypeError, "shape"),
        ({"shape": (2, 3), "strides": (1,)}, ValueError, "strides"),
        ({"shape": (2, 3), "strides": (2**62, 1)}, ValueError, "strides"),
        ({"shape": 2, "offset": -1}, ValueError, "offset"),
        ({"shape": 2, "offset": 2**62}, ValueError, "offset"),
        ({"shape": 2, "order": "K"}, ValueError, "order"),
        ({"shape": 2, "buffer": "global"}, ValueError, "global"),
        ({"shape": 2, "buffer": bytearray(16)}, TypeError, "asarray"),
        ({"shape": 2, "buffer_ctor_kwargs": 3}, TypeError, "buffer_ctor_kwargs"),
        ({"shape": 2, "buffer_ctor_kwargs": {"alignment": 3}}, ValueError, "power of two"),
        ({"shape": 2, "dtype": object}, TypeError, "objects"),
        ({"shape": 2, "dtype": "U4"}, TypeError, "strings"),
        ({"shape": 2, "dtype": "i4,f4"}, TypeError, "records"),
        ({"shape": 2, "dtype": "V2"}, TypeError, "usmem: cast it"),
        ({"shape": 2, "dtype": ml_dtypes.int4}, TypeError, "int4.*usmem: cast it"),
        ({"shape": 2, "dtype": "M8[s]"}, TypeError, "dates"),
    ],
)
def test_bad_arguments_are_named(arguments, error, named):
    with pytest.raises(error, match=named):
        usmem.Array(**arguments)


@pytest.mark.parametrize("arguments", [{"shape": 5}, {"offset": 1}, {"strides": -1}])
def test_a_view_cannot_leave_its_buffer(arguments):
    with pytest.raises(ValueError, match="32"):
        usmem.Array(**{"shape": 4, "dtype": "f8", "buffer": usmem.empty(4, "f8"), **arguments})


@pytest.mark.parametrize(
    "shape", [[2, 3], (np.int8(2), np.uint64(3)), np.array([2, 3]), range(2, 4)]
)
def test_a_shape_is_any_sequence_of_integers(shape):
    assert usmem.empty(shape).shape == usmem.Array(shape).shape == (2, 3)


@pytest.mark.parametrize(
    "dtype",
    ["f4", "<f4", "=i2", ">u8", "d", "double", "float", "int", "?", "b", "B", "c8"]
    + [np.float16, np.dtype("u2"), np.longlong, float, int, bool, complex],
)
def test_a_dtype_is_read_as_numpy_reads_it(dtype):
    assert usmem.empty(np.int64(1), dtype).dtype == np.dtype(dtype)


@pytest.mark.parametrize("dtype", NUMPY_TYPES + [">i4", ">c16"])
def test_zeros_full_and_fill(queue, kind, dtype):
    place = {"queue": queue, "usm_type": kind}
    x = usmem.full((3, 5), 7, dtype, order="F", **place)
    assert (x.usm_type, x.queue, x.strides, x.dtype) == (kind, queue, (1, 3), dtype)
    expected = np.full((3, 5), 7, dtype)
    x[::2, 1:4].fill(0)
    expected[::2, 1:4] = 0
    assert_same(usmem.asnumpy(x), expected)
    del x
    assert_same(usmem.asnumpy(usmem.zeros((3, 5), dtype, **place)), np.zeros((3, 5), dtype))


@pytest.mark.parametrize("value", [True, 3, 2.5, 1 - 2j, np.float16(0.5), [1, 2], np.uint8([3, 4])])
def test_full_takes_its_type_from_the_value(value):
    assert_same(usmem.asnumpy(usmem.full((3, 2), value)), np.full((3, 2), value))


@pytest.mark.parametrize(
    ("value", "dtype", "error"),
    [
        (1j, "f4", TypeError),
        ("1", "f4", TypeError),
        (None, "f4", TypeError),
        (2**70, "i8", OverflowError),
        (float("nan"), "i4", ValueError),
        ([1, 2], "i4", ValueError),
    ],
)
def test_a_value_that_does_not_fit_changes_nothing(value, dtype, error):
    x = usmem.full(2, 5, dtype)
    with pytest.raises(error):
        x.fill(value)
    assert x.tolist() == [5, 5]


@pytest.mark.parametrize("shape", [(), (0,), (3, 0, 2), (1,) * 63 + (2,)])
def test_unusual_shapes_work_everywhere(queue, kind, shape):
    if len(shape) > 32 and np.__version__ < "2":
        pytest.skip("NumPy 1 has 32 axes at most")
    x = usmem.full(shape, 3, "i2", queue=queue, usm_type=kind)
    expected = np.full(shape, 3, "i2")
    assert x.shape == shape
    for same in (x, x.copy(), x[...], x.T.T, x.to_device("builtin"), usmem.from_dlpack(x)):
        assert_same(usmem.asnumpy(same), expected)
    assert_same(usmem.asnumpy(x.reshape(x.size)), expected.reshape(x.size))


KEYS = [
    1,
    -2,
    np.int8(2),
    (),
    ...,
    None,
    (1, 2, 3),
    (..., 0),
    (0, ..., None, slice(None, None, -2)),
    (slice(1, None), None, 2),
    (slice(None, None, -1), slice(3, 0, -2), slice(-99, 99, 3)),
    (slice(2, 1),),
    (slice(9, None), -1),
    (slice(None, None, 2**62), slice(None, None, -(2**70))),
]


@pytest.mark.parametrize("key", KEYS, ids=str)
def test_indexing_and_assignment_follow_numpy(queue, key):
    expected = counting((3, 4, 5))
    x = usmem.asarray(expected, queue=queue, usm_type="device")
    assert_same(usmem.asnumpy(x[key]), expected[key])
    for value in (-1, 2.75, -expected[key], np.float64(expected[key])):
        x[key] = expected[key] = value
        assert_same(usmem.asnumpy(x), expected)


@pytest.mark.parametrize(
    "key",
    [
        3,
        -4,
        2**70,
        (0, 0, 0),
        (..., ...),
        [3],
        np.array([0.0]),
        True,
        np.True_,
        1.0,
        "a",
        (None,) * 63,
    ],
    ids=lambda key: str(key)[:20],
)
def test_other_indices_are_refused(key):
    x = usmem.zeros((3, 4))
    with pytest.raises(IndexError):
        x[key]
    with pytest.raises(IndexError):
        x[key] = 1
    assert not usmem.asnumpy(x).any()


def test_assignment_between_overlapping_slices(queue):
    x = usmem.asarray(counting(9), queue=queue, usm_type="device")
    x[1:] = x[:-1]
    x[:] = x[::-1]
    assert x.tolist() == [7, 6, 5, 4, 3, 2, 1, 0, 0]
    with pytest.raises(TypeError, match="float32"):
        x[:] = usmem.zeros(9, "f4", queue=queue)


def test_elements_read_as_python_values(queue):
    x = usmem.asarray(counting(10), queue=queue, usm_type="device")
    assert x[1].shape == ()
    assert (x[1].item(), int(x[2]), float(x[3]), complex(x[4])) == (1, 2, 3.0, 4 + 0j)
    assert x[1] == 1 and x[1] != 2 and x[1] == x[1] and x[1] and not x[0]
    assert "abcd"[x[3]] == "d"
    assert [int(element) for element in x] == list(range(10))
    assert str(x) == str(counting(10))
    name = queue.device.filter_string
    assert repr(x) == f"<usmem.Array of shape (10,), int32, in device memory on {name}>"
    with pytest.raises(ValueError, match="single value"):
        bool(x)
    with pytest.raises(TypeError, match="asnumpy"):
        _ = x == 0
    assert usmem.full(2, x[3], "f2", queue=queue).tolist() == [3, 3]
    for operation in (len, iter):
        with pytest.raises(TypeError, match="0-d"):
            operation(x[0])


@pytest.mark.parametrize(
    "view",
    [
        lambda x: x.T,
        lambda x: x.transpose(),
        lambda x: x.transpose((1, -1, 0)),
        lambda x: x.transpose(2, 0, 1),
        lambda x: x.reshape(6, -1),
        lambda x: x[:, ::-1].reshape((2, 3, 2, 2)),
        lambda x: x.T.reshape((12, 2), order="F"),
        lambda x: x.view("u1"),
        lambda x: x[::-1].view("f8"),
    ],
)
def test_views_share_memory(queue, view):
    expected = counting((2, 3, 4))
    x = usmem.asarray(expected, queue=queue, usm_type="device")
    assert_same(usmem.asnumpy(view(x)), view(expected))
    view(x)[0] = view(expected)[0] = 1
    assert_same(usmem.asnumpy(x), expected)


def test_view_errors():
    x = usmem.empty((2, 3), "i4")
    assert x.mT.strides == x.transpose(axes=(1, 0)).strides == (1, 3)
    for refused in (
        lambda: x[0].mT,
        lambda: x.transpose((0, 0)),
        lambda: x.reshape(4),
        lambda: x.T.reshape(6, copy=False),
        lambda: x.view("f8"),
    ):
        with pytest.raises(ValueError, match="shape"):
            refused()


@pytest.mark.parametrize("order", "CFAK")
def test_copy_lays_out_as_numpy_does(queue, order):
    expected = counting((2, 3, 4)).transpose(1, 0, 2)
    x = usmem.asarray(counting((2, 3, 4)), queue=queue, usm_type="device").transpose(1, 0, 2)
    copied, flat = x.copy(order), x.reshape(-1)
    x.fill(0)
    assert copied.byte_strides == expected.copy(order).strides
    assert (copied.queue, copied.usm_type) == (queue, "device")
    assert_same(usmem.asnumpy(copied), expected)
    assert_same(usmem.asnumpy(flat), expected.reshape(-1))


def test_to_device_views_within_a_context_and_copies_across(queue):
    x = usmem.full(3, 1, queue=queue)
    assert x.to_device(queue) is x
    sibling = usmem.Queue(queue.context, queue.device)
    stranger = usmem.Queue(usmem.Context([usmem.Device("builtin")]), usmem.Device("builtin"))
    view, moved = x.to_device(sibling), x.to_device(stranger)
    x.fill(2)
    assert (view.queue, view.tolist()) == (sibling, [2, 2, 2])
    assert (moved.queue, moved.tolist()) == (stranger, [1, 1, 1])


def test_flags():
    x = usmem.zeros((2, 3))
    assert x.flags.c_contiguous and x.flags["C"] and x.flags.writeable and not x.flags.f_contiguous
    assert x.T.flags.fnc and x[0].flags.fc and not x[:, ::2].flags.contiguous
    x.flags.writable = False
    for write in (lambda: x.fill(1), lambda: x[0].fill(1), lambda: usmem.copy(x, x.copy())):
        with pytest.raises(ValueError, match="read-only"):
            write()
    with pytest.raises(ValueError, match="read-only"):
        x[0].flags.writable = True
    x.flags["W"] = True
    x.fill(1)
    assert x.tolist() == [[1] * 3] * 2


def test_a_view_keeps_the_memory_but_not_the_array(queue):
    class Derived(usmem.Array):
        pass

    x = Derived(4, "i4", buffer_ctor_kwargs={"queue": queue})
    x.fill(9)
    view, reference = x[1:], weakref.ref(x)
    del x
    gc.collect()
    usmem.zeros(4, "i4", queue=queue)
    assert reference() is None
    assert view.tolist() == [9, 9, 9]


@pytest.mark.parametrize("name", MINIFLOATS)
def test_small_floats_round_as_ml_dtypes_does(name):
    dtype = np.dtype(getattr(pytest.importorskip("ml_dtypes"), name))
    every = np.arange(256**dtype.itemsize).astype(f"u{dtype.itemsize}").view(dtype)
    x = usmem.asarray(every)
    assert (x.dtype, x.dtype_name, usmem.empty(1, name).dtype) == (dtype, name, dtype)
    assert_same(usmem.asnumpy(x.copy()), every)
    with np.errstate(all="ignore"):
        exact = every.astype("f8")
        assert np.array_equal(x.tolist(), exact, equal_nan=True)
        # ml_dtypes goes through float32, so the probes are float32 values; and it rounds the
        # smallest powers of two of float8_e8m0fnu, which are subnormal there, its own way.
        steps = np.unique(exact[np.isfinite(exact)])
        ties = ((steps[1:] + steps[:-1]) / 2).astype("f4")[:: 1 + len(steps) // 1000 * 2]
        edges = np.float32([0.0, -0.0, np.inf, -np.inf, np.nan, 3.4e38, steps[-1] * 1.3])
        probes = np.concatenate(
            [steps, ties, ties * np.float32(1.001), ties * np.float32(0.999), edges]
        )
        probes = probes.astype("f4")
        if name == "float8_e8m0fnu":
            probes = probes[~(np.abs(probes) < 2.0**-126)]
        expected = probes.astype(dtype).astype("f8")
    assert np.array_equal(usmem.asarray(probes, dtype=name).tolist(), expected, equal_nan=True)


def test_small_floats_work_without_ml_dtypes(run_python):
    result = run_python(
        """
        import sys
        sys.modules["ml_dtypes"] = None
        import numpy as np, usmem

        x = usmem.full(3, 1.5, "bfloat16", queue="builtin")
        x[1:] = [-2, 3.140625]
        assert x.tolist() == [1.5, -2, 3.140625]
        assert x.view("uint16").tolist() == [0x3FC0, 0xC000, 0x4049]
        stored = usmem.asnumpy(x)
        assert stored.dtype == x.dtype == np.dtype([("bfloat16", "u2")])
        assert usmem.asarray(stored).dtype_name == "bfloat16"
        assert usmem.empty(1, x.dtype, queue="builtin").dtype_name == "bfloat16"
        assert usmem.full((), 448, "float8_e4m3fn", queue="builtin").view("u1").item() == 0x7E
        """
    )
    assert result.returncode == 0, result.stderr
