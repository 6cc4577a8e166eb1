"""Sharing with NumPy, through each protocol that it speaks."""

import gc
import weakref

import numpy as np
import pytest
from array_samples import NUMPY_TYPES, address, assert_same, counting

import usmem


class Only:
    """Hides every protocol of an array but one."""

    def __init__(self, array, *names):
        self.array = array
        for name in names:
            setattr(self, name, getattr(array, name))


def through_dlpack(array):
    return Only(array, "__dlpack__", "__dlpack_device__")


def through_interface(array):
    return Only(array, "__array_interface__")


@pytest.mark.parametrize("dtype", NUMPY_TYPES)
@pytest.mark.parametrize("route", [np.asarray, through_dlpack, through_interface, memoryview])
def test_we_view_numpy(route, dtype):
    source = counting((4, 6), dtype)[::-1, 1::2]
    x = usmem.asarray(route(source))
    assert (x._pointer, x.byte_strides, x.dtype) == (address(source), source.strides, dtype)
    x[0] = 0
    source[1] = 1
    assert not source[0].any() and x[1].tolist() == [1] * 3

    expected, reference = source.copy(), weakref.ref(source)
    del source
    gc.collect()
    assert reference() is not None
    assert_same(usmem.asnumpy(x), expected)
    del x
    assert reference() is None


@pytest.mark.parametrize("dtype", NUMPY_TYPES)
@pytest.mark.parametrize(
    "consume",
    [np.asarray, np.from_dlpack, lambda x: np.asarray(through_interface(x))],
    ids=["buffer", "dlpack", "interface"],
)
def test_numpy_views_us(consume, dtype):
    pool = usmem.pool("builtin", "shared")
    x = usmem.asarray(counting((4, 6), dtype), queue="builtin", usm_type="shared").T[::-2]
    view = consume(x)
    assert (address(view), view.strides, view.dtype) == (x._pointer, x.byte_strides, dtype)
    x[0] = 0
    assert not view[0].any()
    if consume is not np.from_dlpack or np.lib.NumpyVersion(np.__version__) >= "2.2.5":
        view[1] = 1
        assert x[1].tolist() == [1] * 4

    in_use = pool.stats().in_use
    del x
    assert pool.stats().in_use == in_use
    del view
    assert pool.stats().in_use < in_use


@pytest.mark.skipif(np.lib.NumpyVersion(np.__version__) < "2.1.0", reason="needs DLPack 1 in NumPy")
def test_read_only_survives_a_round_trip():
    source = counting(3)
    source.flags.writeable = False
    x = usmem.from_dlpack(through_dlpack(source))
    assert not x.flags.writable
    assert not np.from_dlpack(x).flags.writeable and not np.asarray(x).flags.writeable


def test_what_numpy_refuses_through_dlpack_is_viewed_another_way():
    source = counting(3, ">i4")
    both = Only(source, "__dlpack__", "__dlpack_device__", "__array_interface__")
    assert usmem.asarray(both)._pointer == address(source)
    with pytest.raises(BufferError):
        usmem.asarray(through_dlpack(source))
