"""SYCL memory that the host can read goes to the host's libraries, and to dpnp as its own."""

import numpy as np
import pytest
from exchange_structs import Versioned, struct_in
from sycl_peers import real_dpctl, require

import usmem

dpctl = real_dpctl()
require("dpnp")
dpnp = pytest.importorskip("dpnp")

FILTER = dpctl.SyclDevice().filter_string


@pytest.fixture(params=["host", "shared"])
def x(request):
    return usmem.asarray([1, 2, 3], dtype="i4", queue=FILTER, usm_type=request.param)


def test_numpy_and_dpnp_view_the_same_array(x):
    assert np.from_dlpack(x).ctypes.data == np.from_dlpack(x.usm_data).ctypes.data == x._pointer
    for take in (dpnp.from_dlpack, dpnp.tensor.from_dlpack):
        theirs = take(x)
        assert theirs.usm_type == x.usm_type
        theirs += 1
        theirs.sycl_queue.wait()
    assert np.from_dlpack(x).tolist() == [3, 4, 5]


@pytest.mark.parametrize("library", ["torch", "jax.numpy"])
def test_other_host_libraries_take_it(x, library):
    assert pytest.importorskip(library).from_dlpack(x).tolist() == [1, 2, 3]


def test_pyarrow_takes_it(x):
    assert pytest.importorskip("pyarrow").array(x).to_pylist() == [1, 2, 3]


def test_oneapi_is_given_to_whoever_asks_for_it(x):
    named = x.dlpack_as("oneapi")
    place = named.__dlpack_device__()
    assert (x.__dlpack_device__(), x.dlpack_as().__dlpack_device__(), place[0]) == ((1, 0),) * 2 + (
        14,
    )
    for source, keywords in [(named, {}), (x, {"dl_device": place}), (x, {"stream": x.queue})]:
        managed = struct_in(source.__dlpack__(max_version=(1, 0), **keywords), Versioned)
        assert (managed.tensor.device_type, managed.flags) == (14, 0)


def test_device_memory_stays_oneapi():
    assert usmem.zeros(3, queue=FILTER).__dlpack_device__()[0] == 14
