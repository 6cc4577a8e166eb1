"""Columns and tables of PyArrow, pandas and Polars. A missing value never becomes a number."""

import gc

import numpy as np
import pytest
from array_entries import assert_refused, assert_taken, on_each_device

import usmem

pa = pytest.importorskip("pyarrow")
pc = pytest.importorskip("pyarrow.compute")
pd = pytest.importorskip("pandas")
pl = pytest.importorskip("polars")

BIG = 2**53 + 1
HOLED = [BIG, None]
NAN = float("nan")

MISSING = {
    "arrow array": lambda: pa.array(HOLED),
    "arrow array of Booleans": lambda: pa.array([True, None]),
    "arrow column": lambda: pa.table({"a": HOLED})["a"],
    "arrow floats": lambda: pa.chunked_array([[0.5, None]]),
    "arrow Booleans": lambda: pa.chunked_array([[True, None]]),
    "arrow later chunk": lambda: pa.chunked_array([[1], [], [None]], pa.int64()),
    "arrow slice": lambda: pa.chunked_array([[1, 2, None, 4]])[1:3],
    "arrow null type": lambda: pa.chunked_array([pa.nulls(2)]),
    "arrow indices": lambda: pa.chunked_array([HOLED]).dictionary_encode(),
    "arrow dictionary": lambda: pa.chunked_array([HOLED]).dictionary_encode("encode"),
    "arrow runs": lambda: pc.run_end_encode(pa.chunked_array([HOLED])),
    "arrow table": lambda: pa.table({"a": [1, 2], "b": HOLED}),
    "arrow sliced table": lambda: pa.table({"a": [1, 2, None]}).slice(1),
    "arrow batch": lambda: pa.record_batch({"a": HOLED}),
    "pandas Int64": lambda: pd.Series(HOLED, dtype="Int64"),
    "pandas Float64": lambda: pd.Series([0.5, None], dtype="Float64"),
    "pandas boolean": lambda: pd.Series([True, None], dtype="boolean"),
    "pandas on Arrow": lambda: pd.Series(HOLED, dtype="int64[pyarrow]"),
    "pandas floats on Arrow": lambda: pd.Series([0.5, None], dtype="double[pyarrow]"),
    "pandas on an Arrow dictionary": lambda: pd.DataFrame(
        {"a": pd.arrays.ArrowExtensionArray(pa.array(HOLED).dictionary_encode("encode"))}
    ),
    "pandas category": lambda: pd.Series(pd.Categorical(HOLED)),
    "pandas float category": lambda: pd.Categorical([0.5, None]),
    "pandas sparse": lambda: pd.arrays.SparseArray([1, NAN], dtype=pd.SparseDtype("i8", NAN)),
    "pandas array": lambda: pd.array(HOLED, dtype="Int64"),
    "pandas index": lambda: pd.Index(HOLED, dtype="Int64"),
    "pandas category index": lambda: pd.CategoricalIndex(HOLED),
    "pandas frame": lambda: pd.DataFrame({"a": [0.5, 1], "b": pd.array(HOLED, dtype="Int64")}),
    "pandas category frame": lambda: pd.DataFrame({"a": pd.Categorical(HOLED)}),
    "polars": lambda: pl.Series(HOLED),
    "polars floats": lambda: pl.Series([0.5, None]),
    "polars null type": lambda: pl.Series([None, None]),
    "polars later chunk": lambda: pl.concat([pl.Series([1]), pl.Series(HOLED)], rechunk=False),
    "polars inner": lambda: pl.Series([HOLED], dtype=pl.Array(pl.Int64, 2)),
    "polars field": lambda: pl.Series([{"a": 1}, {"a": None}]),
    "polars frame": lambda: pl.DataFrame({"a": [1, 2], "b": HOLED}),
}

WHOLE = {
    "arrow column": (lambda: pa.table({"a": [BIG, 2]})["a"], [BIG, 2]),
    "arrow chunks": (lambda: pa.chunked_array([[BIG], [2]]), [BIG, 2]),
    "arrow no chunks": (lambda: pa.chunked_array([], pa.int8()), np.int8([])),
    "arrow NaN": (lambda: pa.chunked_array([[0.5, NAN]]), [0.5, NAN]),
    "arrow Booleans": (lambda: pa.chunked_array([[True, False]]), [True, False]),
    "arrow dictionary": (lambda: pa.chunked_array([[7, 7]]).dictionary_encode(), [7, 7]),
    "arrow slice": (lambda: pa.chunked_array([[None, BIG, 2, None]])[1:3], [BIG, 2]),
    "arrow sliced table": (lambda: pa.table({"a": [None, BIG]}).slice(1), [[BIG]]),
    "arrow sliced batch": (lambda: pa.record_batch({"a": [None, BIG]}).slice(1), [[BIG]]),
    "pandas NaN": (lambda: pd.Series([0.5, NAN]), [0.5, NAN]),
    "pandas array of NaN": (lambda: pd.Series([0.5, NAN]).array, [0.5, NAN]),
    "pandas index of NaN": (lambda: pd.Index([0.5, NAN]), [0.5, NAN]),
    "pandas frame of NaN": (lambda: pd.DataFrame({"a": [NAN], "b": [1.0]}), [[NAN, 1]]),
    "pandas sparse NaN": (lambda: pd.arrays.SparseArray([0.5, NAN]), [0.5, NAN]),
    "pandas NaN on Arrow": (lambda: pd.arrays.ArrowExtensionArray(pa.array([NAN])), [NAN]),
    "pandas Int64": (lambda: pd.Series([None, BIG], dtype="Int64")[1:], [BIG]),
    "pandas on Arrow": (lambda: pd.Series([BIG], dtype="int64[pyarrow]"), [BIG]),
    "pandas category": (lambda: pd.Categorical([BIG, BIG]), [BIG, BIG]),
    "polars slice": (lambda: pl.Series([None, BIG])[1:], [BIG]),
    "polars NaN": (lambda: pl.Series([0.5, NAN]), [0.5, NAN]),
    "polars Booleans": (lambda: pl.Series([True, False]), [True, False]),
    "polars inner": (lambda: pl.Series([HOLED, [1, 2]], dtype=pl.Array(pl.Int64, 2))[1:], [[1, 2]]),
    "polars frame": (lambda: pl.DataFrame({"a": [BIG], "b": [2]}), [[BIG, 2]]),
}


@pytest.mark.parametrize("make", MISSING.values(), ids=MISSING)
def test_missing_values_are_refused_alone_and_in_a_list(make):
    assert_refused(make(), BufferError, "nulls.*fill")
    assert_refused([(make(),)], BufferError, "nulls.*fill")


@on_each_device
def test_missing_values_are_refused_on_each_device_and_by_from_dlpack(queue):
    assert_refused(pa.chunked_array([HOLED]), BufferError, "nulls", queue=queue)
    for copy in (None, True):
        with pytest.raises(BufferError, match="nulls"):
            usmem.from_dlpack(pa.array(HOLED), device=queue, copy=copy)


@pytest.mark.parametrize("missing", [None, pd.NA, pd.NaT, pa.scalar(None, pa.int64())], ids=repr)
def test_a_missing_value_in_a_list_is_refused(missing):
    for source in (missing, [1, missing], (0.5, missing), pd.Series([1, missing], dtype=object)):
        assert_refused(source, TypeError, "missing values")


def test_a_frames_nan_never_becomes_an_integer():
    x = usmem.full(2, 5, "i8")
    for source in (pd.Series([1, None]), pl.Series([1.0, NAN]), pa.chunked_array([[1.0, NAN]])):
        with pytest.raises(ValueError, match="NaN as int64"):
            usmem.asarray(source, dtype="i8")
        with pytest.raises(ValueError, match="NaN as int64"):
            x[:] = source
    assert x.tolist() == [5, 5]


@pytest.mark.parametrize(("make", "expected"), WHOLE.values(), ids=WHOLE)
def test_what_has_no_missing_values_keeps_its_own(make, expected):
    assert_taken(make(), expected)


@pytest.mark.parametrize("column_of", [lambda a: pa.chunked_array([a[:0], a]), pl.from_arrow])
def test_one_chunk_is_viewed_and_outlives_its_column(column_of):
    gc.collect()
    before = pa.total_allocated_bytes()
    chunk = pa.array(range(1000))[3:]
    x = usmem.asarray(column_of(chunk), copy=False)
    assert (x._pointer, x.flags.writable) == (chunk.buffers()[1].address + 24, False)
    del chunk
    assert pa.total_allocated_bytes() > before and x.tolist() == list(range(3, 1000))
    del x
    assert pa.total_allocated_bytes() == before


def test_several_chunks_need_a_copy():
    with pytest.raises(usmem.CopyRequiredError):
        usmem.asarray(pa.chunked_array([[1], [2]]), copy=False)


@pytest.mark.parametrize("chunks", [[[1, 2]], [[1], [2]]], ids=["one", "two"])
def test_a_column_is_cast_and_copied_to_a_queue_whatever_its_chunks(chunks):
    column = pa.chunked_array(chunks)
    assert usmem.asarray(column, dtype="f4").tolist() == [1, 2]
    assert usmem.asarray(column, queue="builtin").flags.writable
    assigned, copied = usmem.zeros(2, "f4"), usmem.zeros(2, "f4")
    assigned[:] = column
    usmem.copy(copied, column)
    assert assigned.tolist() == copied.tolist() == [1, 2]


def test_a_reader_is_refused_and_left_unread():
    reader = pa.table({"a": [1, 2]}).to_reader()
    with pytest.raises(TypeError, match="objects"):
        usmem.asarray(reader)
    assert reader.read_all().num_rows == 2


def test_a_stream_that_fails_gives_its_reason():
    def batches():
        raise OSError("the disk is gone")
        yield

    class Failing(list):
        def __array__(self, dtype=None, copy=None):
            return np.zeros(1)

        def __arrow_c_stream__(self, requested_schema=None):
            schema = pa.schema({"a": pa.int8()})
            return pa.RecordBatchReader.from_batches(schema, batches()).__arrow_c_stream__()

    with pytest.raises(BufferError, match="the disk is gone"):
        usmem.asarray(Failing())
