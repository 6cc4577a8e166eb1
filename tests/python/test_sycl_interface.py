"""__sycl_usm_array_interface__, as the memory classes write and read it."""

import types
import weakref

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from memory_helpers import CLASSES, Stranger, filled, random_bytes

import usmem
from usmem.memory import MemoryUSMDevice, as_usm_memory

DATA = random_bytes(64)


@pytest.fixture
def memory(queue, kind):
    memory = filled(queue, kind, DATA)
    if not hasattr(memory, "__sycl_usm_array_interface__"):
        pytest.skip("this memory has no address")
    return memory


def test_export(memory):
    assert memory.__sycl_usm_array_interface__ == {
        "version": 1,
        "data": (memory._pointer, True),
        "shape": (64,),
        "strides": None,
        "offset": 0,
        "typestr": "|u1",
        "syclobj": memory.queue,
    }


def test_every_form_of_syclobj(memory):
    queue, context = memory.queue, memory.context
    for syclobj in (
        queue,
        context,
        queue.device.filter_string,
        queue._get_capsule(),
        context._get_capsule(),
        types.SimpleNamespace(_get_capsule=queue._get_capsule),
        types.SimpleNamespace(_get_capsule=context._get_capsule),
    ):
        stranger = Stranger(memory, syclobj=syclobj)
        view = as_usm_memory(stranger)
        assert type(view) is type(memory)
        assert (view._pointer, view.context, bytes(view)) == (memory._pointer, context, DATA)
        assert view.device == memory.device or memory.get_usm_type() == "host"
        assert view.reference_obj is stranger


def test_a_view_keeps_the_stranger_alive(memory):
    stranger = Stranger(memory)
    alive = weakref.ref(stranger)
    view = type(memory)(stranger)[8:]
    del stranger
    assert type(memory)(view).reference_obj is alive() is not None
    del view
    assert alive() is None


@pytest.mark.parametrize(
    ("changes", "span"),
    [
        ({"shape": (), "typestr": "<f8", "offset": 1}, (8, 16)),
        ({"shape": (10,), "strides": (2,), "offset": 8}, (8, 27)),
        ({"shape": (2, 2), "strides": (10, -2), "offset": 9}, (7, 20)),
        ({"shape": [np.int64(2), 4], "typestr": "<c8"}, (0, 64)),
        ({"shape": (1000, 4), "strides": (0, 1)}, (0, 4)),
        ({"shape": (5, 0), "offset": 1000}, (0, 0)),
    ],
)
def test_a_view_spans_its_lowest_to_its_highest_element(memory, changes, span):
    view = as_usm_memory(Stranger(memory, **changes))
    assert view._pointer - memory._pointer == span[0]
    assert view.tobytes() == DATA[slice(*span)]


def test_an_empty_source_writes_nothing(memory):
    target = filled(memory.queue, "device", b"keep")
    target.copy_from_device(Stranger(memory, shape=(0,)))
    assert target.tobytes() == b"keep"


BAD_VALUES = {
    "version": [0, 2, None, "1"],
    "data": [(), None, (1, True, 3), ("1", True), (-1, True), (0, True), (2**70, True)],
    "shape": [None, 4, (-1,), (1.0,), (65,), (128,), (2**32, 2**32), (2**64,), (1,) * 65],
    "strides": [..., 1, (), (1, 1), ("1",), (2,), (-1,), (2**63 - 1,)],
    "typestr": [None, "invalid", "O", "|S1", "<U1", "|V1", "<M8", 4],
    "offset": [1, -1, 64, "0", 2**63 - 1, -(2**63)],
    "syclobj": [None, 3, "no such device"],
}


@pytest.mark.parametrize("key", BAD_VALUES)
def test_a_bad_value_is_refused_by_name(memory, key):
    target = filled(memory.queue, "device", bytes(256))
    named = "'offset'|'shape'" if key == "offset" else f"'{key}'"
    for value in BAD_VALUES[key]:
        for read in (as_usm_memory, type(memory), target.copy_from_device):
            with pytest.raises(ValueError, match=named):
                read(Stranger(memory, **{key: value}))
    assert target.tobytes() == bytes(256)


@pytest.mark.parametrize("key", ["version", "data", "shape", "typestr", "syclobj"])
def test_a_missing_key_is_refused_by_name(key):
    with pytest.raises(ValueError, match=f"'{key}'.*missing"):
        as_usm_memory(Stranger(MemoryUSMDevice(8, queue="builtin"), without=key))


def test_a_size_that_overflows_in_bytes(memory):
    with pytest.raises(ValueError, match="'shape'"):
        as_usm_memory(Stranger(memory, shape=(2**63 - 1,), typestr="<u2"))


def test_no_interface_or_not_a_dict():
    for value in (None, b"abc", types.SimpleNamespace(__sycl_usm_array_interface__=[])):
        with pytest.raises(ValueError, match="__sycl_usm_array_interface__"):
            as_usm_memory(value)


def test_an_offset_cannot_reach_a_neighbour(memory):
    neighbour = CLASSES[memory.get_usm_type()](64, queue=memory.queue)
    with pytest.raises(ValueError, match="'offset'"):
        as_usm_memory(Stranger(memory, offset=neighbour._pointer - memory._pointer))


def test_a_pointer_of_another_context_or_none():
    memory, ordinary = MemoryUSMDevice(64, queue="builtin"), np.zeros(64, np.uint8)
    with pytest.raises(ValueError, match="'data'"):
        as_usm_memory(Stranger(memory, syclobj=usmem.Context([memory.device])))
    with pytest.raises(ValueError, match="'data'"):
        as_usm_memory(Stranger(memory, data=(ordinary.ctypes.data, True)))


def test_a_strangers_flag_is_not_enforced(memory):
    for flag in (False, True):
        as_usm_memory(Stranger(memory, data=(memory._pointer, flag))).memset(flag)
        assert memory.tobytes() == bytes([flag]) * 64


def test_read_only_is_kept_from_our_own_objects():
    memory = as_usm_memory(usmem.asarray(b"fixed"))
    assert memory.readonly and memory[1:].readonly and memoryview(memory).readonly
    assert memory.__sycl_usm_array_interface__["data"][1] is False
    for write in (memory.memset, lambda: memory.copy_from_host(b"x")):
        with pytest.raises(ValueError, match="read-only"):
            write()
    assert memory.tobytes() == b"fixed"


def test_the_memory_of_an_array():
    array = usmem.tensor.usm_ndarray((4, 5), dtype="f8")
    swapped = Stranger(array, syclobj=array.sycl_device.filter_string)
    for source in (array, swapped):
        memory = as_usm_memory(source)
        assert (type(memory), memory.nbytes) == (MemoryUSMDevice, 160)
        assert (memory._pointer, memory.reference_obj is source) == (array.usm_data._pointer, True)
    assert as_usm_memory(array[::-2, 1:3]).nbytes == 12 * 8


@settings(max_examples=300, deadline=None)
@given(
    axes=st.lists(st.tuples(st.integers(1, 4), st.integers(-9, 9)), max_size=3),
    offset=st.integers(-4, 36),
)
def test_a_view_is_accepted_exactly_when_it_fits(axes, offset):
    memory = filled("builtin", "device", DATA)
    shape, strides = tuple(n for n, _ in axes), tuple(step for _, step in axes)
    places = [offset + int(np.dot(index, strides)) for index in np.ndindex(*shape)]
    stranger = Stranger(memory, shape=shape, strides=strides, offset=offset, typestr="<i2")
    if min(places) >= 0 and max(places) < 32:
        assert as_usm_memory(stranger).tobytes() == DATA[2 * min(places) : 2 * max(places) + 2]
    else:
        with pytest.raises(ValueError, match="'shape'"):
            as_usm_memory(stranger)
