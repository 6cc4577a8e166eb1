"""Sharing host memory with JAX."""

import gc
import os

import numpy as np
import pytest
from array_samples import MINIFLOATS, assert_same, counting

import usmem

# JAX would otherwise take most of a GPU's memory from the other tests.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
jax = pytest.importorskip("jax")

# JAX narrows 64-bit types unless it is told not to.
TYPES = ["bool", "int8", "uint16", "int32", "float16", "float32", "complex64", *MINIFLOATS]


def on_cpu(values):
    return jax.device_put(values, jax.devices("cpu")[0], may_alias=False)


def powers(name):
    return np.float32([[1, 2, 4], [0.5, 8, 1]]).astype(getattr(jax.numpy, name))


@pytest.mark.parametrize("name", TYPES)
@pytest.mark.parametrize("consume", [usmem.asarray, usmem.from_dlpack])
def test_we_view_jax_read_only(consume, name):
    source = on_cpu(powers(name))
    x = consume(source)
    assert (x._pointer, x.dtype_name) == (source.unsafe_buffer_pointer(), name)
    with pytest.raises(ValueError, match="read-only"):
        x.fill(1)
    source.delete()
    on_cpu(np.zeros_like(powers(name)))
    assert_same(usmem.asnumpy(x), powers(name))


@pytest.mark.parametrize("name", TYPES)
def test_jax_views_us(name):
    x = usmem.asarray(powers(name), queue="builtin", usm_type="device")
    view = jax.dlpack.from_dlpack(x, copy=False)
    assert view.unsafe_buffer_pointer() == x._pointer
    x[0] = x[1]
    assert_same(np.asarray(view), powers(name)[[1, 1]])


def test_our_memory_lives_as_long_as_the_jax_array():
    gc.collect()
    pool = usmem.pool("builtin")
    before = pool.stats().in_use
    view = jax.dlpack.from_dlpack(usmem.asarray(counting((4, 8)), queue="builtin", copy=True).T)
    usmem.zeros(32, "i4", queue="builtin")
    assert pool.stats().in_use > before
    assert np.array_equal(view, counting((4, 8)).T)
    del view
    gc.collect()
    assert pool.stats().in_use == before
