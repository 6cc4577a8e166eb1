"""Sharing with PyArrow, and our declarations against the headers that it ships."""

import gc
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from array_samples import NUMPY_TYPES, assert_same, counting

import usmem

pa = pytest.importorskip("pyarrow")

TYPES = [name for name in NUMPY_TYPES if np.dtype(name).kind in "iuf"]
METHODS = ["__arrow_c_array__", "__arrow_c_device_array__"]


def only(array, method):
    return type("Only", (), {method: lambda _, *a, **k: getattr(array, method)(*a, **k)})()


@pytest.mark.parametrize("name", TYPES)
@pytest.mark.parametrize("method", METHODS)
def test_we_view_arrow_read_only(method, name):
    values = counting(10, name)
    source = pa.array(values)[3:8]
    x = usmem.asarray(only(source, method))
    assert x._pointer == source.buffers()[1].address + 3 * values.itemsize
    assert not x.flags.writable
    values[3] = 99
    assert_same(usmem.asnumpy(x), values[3:8])


@pytest.mark.parametrize("name", TYPES)
@pytest.mark.parametrize("method", METHODS)
def test_arrow_views_us(method, name):
    x = usmem.asarray(counting(10, name), queue="builtin", usm_type="device")[3:8]
    view = pa.array(only(x, method))
    view.validate(full=True)
    assert (view.buffers()[1].address, view.type) == (x._pointer, pa.from_numpy_dtype(name))
    x[0] = 99
    assert view.to_pylist() == [99, 4, 5, 6, 7]


@pytest.mark.parametrize("consume", [usmem.asarray, usmem.from_dlpack])
def test_arrows_memory_lives_as_long_as_our_view(consume):
    gc.collect()
    before = pa.total_allocated_bytes()
    x = consume(pa.array(range(1000)))
    assert pa.total_allocated_bytes() >= before + 8000
    assert x.tolist() == list(range(1000)) and not x.flags.writable
    del x
    assert pa.total_allocated_bytes() == before


def test_our_memory_lives_as_long_as_the_arrow_array():
    gc.collect()
    pool = usmem.pool("builtin")
    before = pool.stats().in_use
    view = pa.array(usmem.full(100, 3, queue="builtin"))
    usmem.zeros(100, int, queue="builtin")
    assert pool.stats().in_use > before and view.to_pylist() == [3] * 100
    del view
    assert pool.stats().in_use == before


def test_empty_arrays():
    assert usmem.asarray(pa.array([], pa.int8())).shape == (0,)
    assert pa.array(usmem.empty(0, "f4", queue="builtin")).equals(pa.array([], pa.float32()))


@pytest.mark.parametrize(
    ("values", "named"),
    [([1, None], "nulls"), ([True], "'format'"), (["a"], "'format'"), ([[1]], "'format'")],
)
def test_what_has_no_plain_values_is_refused(values, named):
    with pytest.raises(BufferError, match=named):
        usmem.asarray(pa.array(values))


def test_a_dictionary_is_not_taken_for_its_indices():
    with pytest.raises(BufferError, match="'dictionary'"):
        usmem.asarray(pa.array([7, 7]).dictionary_encode())


def test_our_structs_match_the_makers_headers():
    compiler = shutil.which(os.environ.get("CXX", "c++"))
    header = Path(pa.get_include(), "arrow", "c", "dlpack_abi.h")
    if compiler is None or "DLPackExchangeAPI" not in header.read_text():
        pytest.skip("needs a C++ compiler, and a PyArrow that ships DLPack 1.3")
    here = Path(__file__).parent
    includes = [f"-I{pa.get_include()}", f"-I{here.parents[1] / 'src'}"]
    command = [compiler, "-std=c++20", "-fsyntax-only", *includes, here / "exchange_abi.cpp"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
