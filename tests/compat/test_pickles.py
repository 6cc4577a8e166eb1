"""Pickles that the release wrote load whole. These need no git history."""

import sys

import numpy as np
import pickled
import pytest
from array_samples import assert_same
from compat_support import environment, run
from pickled import BYTES, KINDS, VALUES

import usmem


@pytest.fixture(scope="module", params=pickled.FORMS)
def loaded(request):
    return pickled.load(request.param)


def test_devices_contexts_and_queues(loaded):
    device = usmem.Device("builtin")
    assert (loaded["device"], loaded["context"]) == (device, usmem.Context(device))
    assert loaded["own context"] != loaded["context"]
    assert loaded["own context"].get_devices() == [device]
    assert loaded["cached queue"] == usmem.get_device_cached_queue(device)
    for name in ("default", "in_order", "enable_profiling"):
        queue = loaded["queue", name]
        assert queue.device == device and queue.context != loaded["context"]
        assert queue.is_in_order == (name == "in_order")
        assert queue.has_enable_profiling == (name == "enable_profiling")


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_and_layout(loaded, kind):
    for name, data in (("memory", BYTES[3:]), ("no bytes", b"")):
        memory = loaded[name, kind]
        assert (type(memory), memory.tobytes()) == (pickled.memory_class(kind), data)
        assert (memory.device, memory.readonly) == (loaded["device"], False)
    for name, (view, strides) in pickled.LAYOUTS.items():
        array = loaded["layout", kind, name]
        assert (type(array), array.usm_type, array.device) == (usmem.Array, kind, loaded["device"])
        assert array.flags.writable and strides in (array.byte_strides, None), name
        assert_same(usmem.asnumpy(array), view(VALUES))
    assert loaded["broadcast"].tolist() == [[0, 1, 2, 3]] * 3


def test_each_type_and_byte_order(loaded):
    for dtype in pickled.ITEM_SIZES:
        array = loaded["type", dtype]
        assert (array.dtype_name, array.shape) == (dtype, (6,))
        assert array.usm_data.tobytes() == pickled.bits_of(dtype)
    for dtype in pickled.BIG_ENDIAN:
        whole, strided = loaded["big-endian", dtype], loaded["big-endian strided", dtype]
        assert whole.dtype == strided.dtype == np.dtype(dtype)
        assert_same(usmem.asnumpy(whole), VALUES[0].astype(dtype))
        assert_same(usmem.asnumpy(strided), VALUES[0, ::-1, ::2].astype(dtype))


def test_subclasses(loaded):
    memory, array = loaded["memory subclass"], loaded["array subclass"]
    assert (type(memory), memory.tobytes()) == (pickled.LabelledMemory, BYTES[:9])
    assert (type(array), array.tolist()) == (pickled.LabelledArray, VALUES.tolist())
    assert memory.label == ["kept"] and array.label is memory.label


@pytest.mark.parametrize(
    ("backends", "device", "warnings"),
    [("builtin,test", "test:accelerator:1", 0), ("builtin", "builtin:cpu:0", 3)],
)
def test_another_device_is_found_again_or_missed_aloud(backends, device, warnings):
    script = """if True:
        import pickle, sys, warnings
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            loaded = pickle.load(open(sys.argv[1], "rb"))
        print(sum("absent" in str(warning.message) for warning in caught))
        for x in loaded.values():
            print(x.usm_type, x.device.filter_string, x.tolist())
    """
    path, variables = pickled.FOLDER / "other_device.pickle", environment(USMEM_BACKENDS=backends)
    variables.pop("USMEM_DEVICE", None)
    expected = [str(warnings), *(f"{kind} {device} {VALUES.T.tolist()}" for kind in KINDS)]
    assert run(sys.executable, "-c", script, path, env=variables).splitlines() == expected
