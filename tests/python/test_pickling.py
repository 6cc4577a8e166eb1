"""Pickling and copying of memory, arrays, devices, contexts and queues."""

import copy
import pickle
from pathlib import Path

import numpy as np
import pytest
from memory_helpers import CLASSES, filled, random_bytes

import usmem
from usmem.memory import MemoryUSMHost, as_usm_memory

FIXTURES = Path(__file__).parent / "pickles"
protocols = pytest.mark.parametrize("protocol", [2, 3, 4, 5])
VALUES = np.arange(24, dtype=np.int32).reshape(2, 3, 4)


class Labelled(MemoryUSMHost):
    pass


def round_trip(value, protocol=5):
    return pickle.loads(pickle.dumps(value, protocol))


@protocols
@pytest.mark.parametrize("size", [100, 100_000])
def test_memory_keeps_its_class_bytes_and_device(queue, kind, protocol, size):
    data = random_bytes(size)
    memory = filled(queue, kind, data)
    loaded = round_trip(memory[3:], protocol)
    memory.memset()
    assert (type(loaded), loaded.device, bytes(loaded)) == (CLASSES[kind], queue.device, data[3:])
    loaded.memset(1)
    assert loaded.tobytes() == b"\1" * (size - 3)
    assert round_trip(memory[:0], protocol).nbytes == 0


def test_loaded_memory_can_be_shared_again(kind, device):
    loaded = round_trip(filled(device, kind, bytes(100_000)))
    if not hasattr(loaded, "_pointer"):
        pytest.skip("this memory has no address")
    holder = type("Holder", (), {})()
    holder.__sycl_usm_array_interface__ = loaded.__sycl_usm_array_interface__
    assert type(as_usm_memory(holder)) is CLASSES[kind]


@protocols
def test_arrays_keep_their_values(queue, kind, protocol):
    array = usmem.asarray(VALUES, queue=queue, usm_type=kind, copy=True)
    for view in (
        lambda x: x,
        lambda x: x.T,
        lambda x: x[:, ::-2, 1:],
        lambda x: x[1, 2, 3, ...],
        lambda x: x[:, 3:],
    ):
        loaded, expected = round_trip(view(array), protocol), view(VALUES)
        assert (loaded.usm_type, loaded.device) == (kind, queue.device)
        np.testing.assert_array_equal(usmem.asnumpy(loaded), expected, strict=True)
    assert round_trip(array.T, protocol).strides == array.T.strides


@pytest.mark.parametrize("dtype", ["bool", ">i2", "float16", ">c16"])
def test_arrays_keep_their_type(dtype):
    array = usmem.asarray(VALUES.astype(dtype))[::-1]
    for other in (round_trip(array), copy.copy(array)):
        assert other.dtype == array.dtype
        np.testing.assert_array_equal(usmem.asnumpy(other), VALUES.astype(dtype)[::-1])


def test_a_view_stores_only_its_own_elements(queue):
    assert len(pickle.dumps(usmem.zeros((1000, 1000), "u1", queue=queue)[::100, 5])) < 300


def test_out_of_band_data_is_not_copied(kind, device):
    memory, buffers = filled(device, kind, random_bytes(4096)), []
    text = pickle.dumps(memory, 5, buffer_callback=buffers.append)
    assert len(text) < 200
    if kind != "device":
        assert np.asarray(buffers[0]).ctypes.data == memory._pointer
    for buffer in (buffers[0], bytes(buffers[0]), np.array(buffers[0]).view("f8")):
        loaded = pickle.loads(text, buffers=[buffer])
        assert (type(loaded), bytes(loaded), loaded.readonly) == (
            type(memory),
            bytes(memory),
            False,
        )


@pytest.mark.parametrize("axes", [(1, 2, 0), (2, 0, 1), (0, 2, 1)])
def test_a_transposed_array_goes_out_of_band_as_it_lies(axes):
    array, buffers = usmem.asarray(VALUES).transpose(axes), []
    text = pickle.dumps(array, 5, buffer_callback=buffers.append)
    assert np.asarray(buffers[0]).ctypes.data == VALUES.ctypes.data
    for loaded in (pickle.loads(text, buffers=[bytes(buffers[0])]), round_trip(array, 2)):
        assert loaded.strides == array.strides
        np.testing.assert_array_equal(usmem.asnumpy(loaded), VALUES.transpose(axes), strict=True)


def test_the_built_in_cpu_loads_a_writable_buffer_in_place():
    text = pickle.dumps(MemoryUSMHost(64, queue="builtin"), 5, buffer_callback=lambda _: None)
    frame = np.zeros(64, np.uint8)
    assert pickle.loads(text, buffers=[frame])._pointer == frame.ctypes.data


def test_copies_are_independent_and_stay_on_their_queue(queue, kind):
    memory = filled(queue, kind, b"abcd")
    array = usmem.asarray(VALUES, queue=queue, usm_type=kind, copy=True)
    copies = [(duplicate(memory), duplicate(array)) for duplicate in (copy.copy, copy.deepcopy)]
    memory.memset()
    array.fill(0)
    for other_memory, other_array in copies:
        assert other_memory.queue == other_array.queue == queue
        assert (type(other_memory), bytes(other_memory)) == (type(memory), b"abcd")
        np.testing.assert_array_equal(usmem.asnumpy(other_array), VALUES)


def test_a_subclass_keeps_its_class_and_attributes(monkeypatch):
    monkeypatch.setattr(Labelled, "__module__", "builtins")
    monkeypatch.setattr("builtins.Labelled", Labelled, raising=False)
    memory = Labelled(4, queue="builtin")
    memory.labels = ["a"]
    for other in (round_trip(memory), copy.copy(memory), copy.deepcopy(memory)):
        assert (type(other), other.labels) == (Labelled, ["a"])
    assert copy.deepcopy(memory).labels is not memory.labels


@protocols
def test_devices_contexts_and_queues(device, protocol):
    for value in (device, usmem.Context(device), usmem.get_device_cached_queue(device)):
        assert round_trip(value, protocol) == copy.copy(value) == copy.deepcopy(value) == value
    queue = usmem.Queue(usmem.Context([device]), device, property="in_order")
    loaded = round_trip(queue, protocol)
    assert loaded != queue == copy.deepcopy(queue)
    assert (loaded.device, loaded.is_in_order, loaded.has_enable_profiling) == (device, True, False)
    assert loaded.context.get_devices() == [device]


def test_an_absent_device_falls_back_with_a_warning():
    text = pickle.dumps(filled("builtin", "device", b"abcd")).replace(b"cpu:0", b"gpu:7")
    with pytest.warns(RuntimeWarning, match="builtin:gpu:7"):
        loaded = pickle.loads(text)
    assert (loaded.device, loaded.tobytes()) == (usmem.Device(), b"abcd")


def test_damage_is_a_clear_error():
    memory = filled("builtin", "host", b"abcd")
    for value in (memory, usmem.asarray(VALUES)):
        text = pickle.dumps(value, 5, buffer_callback=lambda _: None)
        with pytest.raises(ValueError, match="truncated"):
            pickle.loads(text, buffers=[b"abc"])
    load, (version, *fields), _ = memory.__reduce_ex__(4)
    with pytest.raises(ValueError, match="version 2.*upgrade"):
        load(version + 1, *fields)
    for damaged in (fields[:-1], ["other", *fields[1:]], [*fields[:-2], int, "host"], []):
        with pytest.raises(ValueError, match="this pickle"):
            load(version, *damaged)


def test_a_pickle_holds_no_address():
    first, second = (filled("builtin", "shared", b"same") for _ in range(2))
    assert pickle.dumps(first) == pickle.dumps(second)


@pytest.mark.parametrize("protocol", [2, 5])
def test_version_1_still_loads(protocol):
    loaded = pickle.loads((FIXTURES / f"version1_protocol{protocol}.pickle").read_bytes())
    device = usmem.Device("builtin")
    assert (loaded["device"], loaded["context"]) == (device, usmem.Context(device))
    assert loaded["cached_queue"] == usmem.get_device_cached_queue(device)
    assert loaded["queue"].has_enable_profiling
    assert loaded["queue"].context != loaded["context"]
    for kind, make in CLASSES.items():
        memory = loaded[f"{kind}_memory"]
        assert (type(memory), memory.tobytes()) == (make, b"\0usmem\xff")
    assert loaded["array"].usm_type == "shared"
    np.testing.assert_array_equal(usmem.asnumpy(loaded["array"]), VALUES.T, strict=True)
    np.testing.assert_array_equal(usmem.asnumpy(loaded["big_endian"]), [1.5, -2.0])
