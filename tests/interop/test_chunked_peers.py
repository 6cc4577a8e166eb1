"""h5py datasets and Zarr arrays, which are read through their own libraries."""

import numpy as np
import pytest
from array_entries import on_each_device
from array_samples import assert_same, counting

import usmem


@pytest.fixture(params=["h5py", "h5py, contiguous", "zarr"])
def store(request, tmp_path):
    if request.param == "zarr":
        zarr = pytest.importorskip("zarr")
        yield lambda values, chunks: zarr.array(values, chunks=chunks, store=tmp_path / "a.zarr")
        return
    with pytest.importorskip("h5py").File(tmp_path / "a.h5", "w") as file:

        def make(values, chunks):
            is_chunked = request.param == "h5py" and values.ndim > 0 and values.size > 0
            options = {"chunks": chunks, "compression": "gzip"} if is_chunked else {}
            return file.create_dataset("a", data=values, **options)

        yield make


@on_each_device
def test_casts_and_scales_across_chunks(store, queue, monkeypatch):
    monkeypatch.setattr("usmem._files.chunked.PIECE_BYTES", 1000)
    values = counting((13, 20, 9), ">i2")
    source = store(values, (4, 7, 5))
    monkeypatch.setattr(type(source), "__array__", lambda *_, **__: pytest.fail("read whole"))
    assert_same(usmem.asnumpy(usmem.asarray(source, queue=queue)), values)
    assert_same(usmem.asnumpy(usmem.asarray(source, dtype="f2", queue=queue)), values.astype("f2"))
    planes, scale = usmem.empty((9, 13, 20), "f4", queue=queue), np.arange(9, dtype="f4")
    usmem.copy(planes.transpose(1, 2, 0), source, scale=scale, bias=0.5)
    assert_same(usmem.asnumpy(planes), (values * scale + 0.5).transpose(2, 0, 1))


@pytest.mark.parametrize(
    ("values", "chunks"),
    [(np.array(2.5), ()), (np.zeros((0, 3), "f4"), (1, 3)), (np.array([True, False]), (1,))],
    ids=["0-d", "empty", "bool"],
)
def test_odd_arrays(store, values, chunks):
    assert_same(usmem.asnumpy(usmem.asarray(store(values, chunks))), values)


def test_strings_are_refused(tmp_path):
    with pytest.importorskip("h5py").File(tmp_path / "a.h5", "w") as file:
        file["words"] = np.array([b"a", b"b"])
        with pytest.raises(TypeError, match="strings"):
            usmem.asarray(file["words"])
