"""Masks, numbers that do not fit, comparisons, and which protocol reads an object."""

import collections
import ctypes
import warnings
from pathlib import Path

import numpy as np
import pytest
from array_entries import assert_refused, assert_taken
from array_samples import counting
from exchange_structs import (
    ArrowProducer,
    CurrentStream,
    ExportObject,
    Producer,
    Table,
    capsule_of,
    numbers,
)

import usmem
import usmem.memory

MASKED = np.ma.array([4, -999], mask=[0, 1])


class GivesMasked:
    def __array__(self, dtype=None, copy=None):
        return MASKED


MASKED_SOURCES = {
    "array": MASKED,
    "constant": np.ma.masked,
    "list": [MASKED],
    "tuple in a list": [(np.int64([1, 2]), MASKED)],
    "deque": collections.deque([MASKED]),
    "constant in a list": [4, np.ma.masked],
    "elements": list(MASKED),
    "converted": GivesMasked(),
    "converted in a list": [GivesMasked()],
}


@pytest.mark.parametrize("source", MASKED_SOURCES.values(), ids=MASKED_SOURCES)
def test_masked_data_is_refused_wherever_it_lies(source, queue):
    assert_refused(source, TypeError, "mask.*filled", queue=queue)


def test_masked_data_is_refused_by_from_dlpack_and_the_byte_copies(queue):
    memory = usmem.memory.MemoryUSMDevice(16, queue=queue)
    memory.memset(1)
    for call in (
        usmem.from_dlpack,
        lambda masked: usmem.from_dlpack(masked, device=queue, copy=True),
        memory.copy_from_host,
        memory.copy_to_host,
        lambda masked: queue.memcpy(memory, masked, 16),
        lambda masked: queue.memcpy_async(memory, masked, 16),
        lambda masked: queue.copy(masked, memory, 16),
        lambda masked: queue.copy_async(memory, masked, 16),
    ):
        with pytest.raises(TypeError, match="mask.*filled"):
            call(MASKED)
    assert (memory.tobytes(), MASKED.data.tolist()) == (b"\1" * 16, [4, -999])


@pytest.mark.parametrize("mask", [np.ma.nomask, [0, 0]])
def test_a_mask_that_hides_nothing_passes_in_lists_conversions_and_byte_copies(mask, queue):
    whole = np.ma.array([4, 7], mask=mask)
    assert_taken([whole], [[4, 7]], queue)
    assert_taken(type("Variable", (), {"__array__": lambda *_, **__: whole})(), [4, 7], queue)
    memory = usmem.memory.MemoryUSMDevice(16, queue=queue)
    queue.memcpy(memory, whole, 16)
    assert memory.tobytes() == whole.data.tobytes()


def test_a_list_that_holds_itself_is_refused_at_once():
    endless = []
    endless += [endless, endless]
    with pytest.raises(ValueError, match="holds itself"):
        usmem.asarray(endless)


FORMS = {
    "scalar": lambda number: number,
    "ours": usmem.asarray,
    "list": lambda number: [number],
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    ("number", "dtype", "error"),
    [
        (np.int64(300), "i1", OverflowError),
        (np.int16(-129), "i1", OverflowError),
        (np.uint64(2**63), "i8", OverflowError),
        (np.float32(2**31), "i4", OverflowError),
        (np.float64("inf"), "i2", OverflowError),
        (np.float64("nan"), "i4", ValueError),
        (np.float16("nan"), "i1", ValueError),
    ],
    ids=str,
)
def test_a_number_that_does_not_fit_is_refused(number, dtype, error, form):
    x, value = usmem.full(2, 5, dtype), FORMS[form](number)
    calls = [lambda: x.__setitem__(slice(1), value)]
    if form == "list":
        calls += [lambda: usmem.asarray(value, dtype=dtype), lambda: usmem.full(2, value, dtype)]
    else:
        calls += [lambda: x.__setitem__(0, value), lambda: x.fill(value)]
    for call in calls:
        with pytest.raises(error):
            call()
    assert x.tolist() == [5, 5]


def test_a_number_wraps_where_numpy_casts_it():
    for value in (np.int64(300), np.array(300)):
        assert usmem.asarray(value, dtype="i1").tolist() == 44
        assert usmem.full(2, value, "i1").tolist() == [44, 44]
    x = usmem.zeros(2, "i1")
    x[0] = np.array(300)
    assert x.tolist() == [44, 0]
    unsigned = usmem.zeros(2, "u1")
    unsigned.fill(np.int64(-1))
    unsigned[0] = np.int64(300)
    assert unsigned.tolist() == [44, 255]


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
@pytest.mark.parametrize(
    ("number", "dtype"),
    [
        (np.int64(127), "i1"),
        (np.int64(-128), "i1"),
        (np.float64(255.9), "u1"),
        (np.float64(-0.9), "u1"),
        (np.uint64(2**63 - 1), "i8"),
        (np.float64(2**63), "u8"),
        (np.True_, "i2"),
    ],
    ids=str,
)
def test_a_number_at_the_limit_is_stored(number, dtype, form):
    assert usmem.full(1, form(number), dtype).tolist() == [int(number)]


def test_comparing_whole_arrays_warns(queue):
    x = usmem.full(3, 1, queue=queue)
    for other in (x.copy(), [1, 1, 1], (1, 1, 1)):
        for left, right in ((x, other), (other, x)):
            with pytest.warns(UserWarning, match="asnumpy") as caught:
                assert (left == right, left != right) == (False, True)
            assert [warning.filename for warning in caught] == [__file__] * 2


def test_other_comparisons_are_silent():
    x = usmem.asarray(counting(3))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert x == x and x not in (None, "text") and {x: 1}[x] == 1
        assert (x == counting(3)).all() and not (x != counting(3)).any()
        assert (x[1] != counting(3)).tolist() == [True, False, True]
        with pytest.raises(UserWarning):
            _ = x == x.copy()


def speaking(**protocols):
    return type("Several", (), {f"__{name}__": member for name, member in protocols.items()})()


def by_dlpack(producer):
    return {"dlpack": producer.__dlpack__, "dlpack_device": producer.__dlpack_device__}


VALUES = counting((2, 3))


def test_a_protocol_with_a_shape_is_preferred_to_arrows_one_axis():
    flat = ArrowProducer(VALUES.ravel()).__arrow_c_device_array__
    assert_taken(
        speaking(arrow_c_device_array=flat, array_interface=VALUES.__array_interface__), VALUES
    )
    tensor = speaking(arrow_c_device_array=flat, **by_dlpack(VALUES))
    tensor.shape = VALUES.shape
    assert_taken(tensor, VALUES)


def raising(error):
    def method(*_, **__):
        raise error("not this way")

    return method


@pytest.mark.parametrize(
    "refusing",
    [
        lambda: {"arrow_c_array": raising(ValueError)},
        lambda: {
            "arrow_c_device_array": ArrowProducer(VALUES, format=b"b").__arrow_c_device_array__
        },
        lambda: {"dlpack": raising(RuntimeError), "dlpack_device": lambda _: (1, 0)},
        lambda: by_dlpack(Producer(VALUES, lanes=4)),
        lambda: by_dlpack(Producer(VALUES, ndim=-1)),
        lambda: {"cuda_array_interface": {}},
    ],
)
def test_a_refusal_falls_through_to_the_next_protocol(refusing):
    row = VALUES[1]
    source = speaking(**refusing(), array_interface=row.__array_interface__)
    assert usmem.asarray(source).tolist() == [3, 4, 5]


def test_missing_values_and_failures_do_not_fall_through():
    row = VALUES[1]
    plain = {"array_interface": row.__array_interface__}
    holed = ArrowProducer(row, null_count=1).__arrow_c_device_array__
    with pytest.raises(BufferError, match="nulls"):
        usmem.asarray(speaking(arrow_c_device_array=holed, **plain))
    with pytest.raises(ValueError, match="'mask'"):
        usmem.asarray(
            speaking(cuda_array_interface={**row.__array_interface__, "mask": 1}, **plain)
        )
    with pytest.raises(ValueError, match="'mask'"):
        usmem.asarray([speaking(array_interface={**row.__array_interface__, "mask": 1})])
    for error in (MemoryError, usmem.DriverError):
        with pytest.raises(error):
            usmem.asarray(speaking(arrow_c_array=raising(error), **plain))


def test_a_table_that_fails_without_an_error_is_a_buffer_error():
    failing = Table(
        1, 3, export_object=ExportObject(lambda *_: -1), current_stream=CurrentStream(max)
    )
    source = speaking(dlpack_c_exchange_api=capsule_of(failing, b"dlpack_exchange_api"))
    for view in (usmem.asarray, usmem.from_dlpack):
        with pytest.raises(BufferError, match="gave no reason"):
            view(source)


@pytest.mark.parametrize("view", [usmem.asarray, usmem.from_dlpack])
@pytest.mark.parametrize("dtype", ["i1", "i2", "i4", "i8"])
def test_negative_strides_that_were_divided_as_unsigned_numbers(view, dtype):
    values = counting((4, 6), dtype)[::-1, ::-2]
    as_cupy_does = [stride % 2**64 // values.itemsize for stride in values.strides]
    strides = numbers(*(ctypes.c_int64(stride).value for stride in as_cupy_does))
    x = view(Producer(values, bits=8 * values.itemsize, strides=strides))
    assert (x.byte_strides, x.tolist()) == (values.strides, values.tolist())


def test_dlpack_takes_only_its_keywords():
    x = usmem.asarray(VALUES)
    for call in (lambda: x.__dlpack__(None), lambda: x.__dlpack__(version=1)):
        with pytest.raises(TypeError, match="max_version"):
            call()


def page(name):
    return " ".join((Path(__file__).parents[2] / name).read_text().split())


def test_the_builtin_queue_aliases_a_numpy_array_and_the_docs_say_so():
    source = counting(3)
    view, own = (usmem.asarray(source, queue="builtin", copy=copy) for copy in (None, True))
    source[0] = 9
    assert (view[0], own[0]) == (9, 0)
    for name in ("README.md", "python/usmem/_usmem/creation.pyi"):
        assert "where a GPU would copy" in page(name) and "`copy=True`" in page(name)


def test_the_docs_warn_of_torch_asarray():
    assert "reads the bytes as float32" in page("docs/interop.md")
