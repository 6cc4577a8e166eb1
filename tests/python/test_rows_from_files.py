"""take from a FileArray gives NumPy's result, and reads little more than the rows."""

import re
from pathlib import Path

import numpy as np
import pytest
from array_samples import assert_same, counting
from soaking import SEED

import usmem


def reads_during(call):
    """The call's result, and the bytes that the process read and the calls that it took."""

    def counts():
        text = Path("/proc/self/io").read_text()
        return np.array([int(re.search(rf"{name}: (\d+)", text)[1]) for name in ("rchar", "syscr")])

    if not Path("/proc/self/io").exists():
        pytest.skip("this kernel does not count a process's reads")
    before = counts()
    return call(), *(counts() - before)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["<f4", ">i2"])
@pytest.mark.parametrize("axis", [0, 1, 2])
def test_rows_of_any_axis(queue, tmp_path, order, dtype, axis):
    table = np.asarray(counting((300, 40, 30), dtype), order=order)
    np.save(tmp_path / "table.npy", table)
    stored = usmem.open_file(tmp_path / "table.npy")
    indices = np.random.default_rng(SEED).integers(-30, 30, (2, 9))
    found = usmem.take(stored, indices, axis=axis, queue=queue)
    assert_same(usmem.asnumpy(found), np.take(table, indices, axis))
    rows = np.take(table[::-1, 3:], indices, axis)
    bias = np.arange(rows.shape[-1], dtype="f4")
    found = usmem.take(stored[::-1, 3:], indices, axis=axis, queue=queue, dtype="f4", bias=bias)
    assert_same(usmem.asnumpy(found), rows.astype("f4") + bias)


def test_a_file_larger_than_memory(queue, tmp_path):
    """It is a terabyte of holes, but for the rows."""
    path, rows = tmp_path / "table.npy", counting((5000, 128), "float32")
    indices = np.random.default_rng(SEED).choice(1 << 31, len(rows), replace=False)
    with path.open("wb") as file:
        header = {"descr": "<f4", "fortran_order": False, "shape": (1 << 31, 128)}
        np.lib.format.write_array_header_1_0(file, header)
        start = file.tell()
        file.truncate(start + (1 << 40))
        for index, row in zip(indices.tolist(), rows, strict=True):
            file.seek(start + index * row.nbytes)
            file.write(row)
    stored, out = usmem.open_file(path), usmem.zeros(rows.shape, "float32", queue=queue)
    usmem.take(stored, indices[::-1], out=out)  # A first use reads a compiler's files.
    _, nbytes, _ = reads_during(lambda: usmem.take(stored, indices, out=out))
    path.unlink()
    assert_same(usmem.asnumpy(out), rows)
    assert nbytes < 1.1 * rows.nbytes


def test_columns_take_one_pass(tmp_path):
    table = counting((100_000, 50))
    np.save(tmp_path / "table.npy", table)
    stored, columns = usmem.open_file(tmp_path / "table.npy"), [49, 3, 3, 20, 0, 11]
    scale = np.arange(100_000.0)[:, None] % 3
    found, nbytes, calls = reads_during(
        lambda: usmem.take(stored, columns, axis=1, scale=scale, library="numpy")
    )
    assert_same(found, table[:, columns] * scale.astype("int32"))
    assert nbytes < 1.1 * table.nbytes
    assert calls < 1000


def test_indices_and_values_may_lie_in_files(queue, tmp_path):
    usmem.save(tmp_path / "update.npz", {"ids": np.array([4, 0, 4]), "rows": counting((3, 2))})
    x = usmem.zeros((5, 2), "int32", queue=queue)
    with usmem.open_file(tmp_path / "update.npz") as stored:
        x[stored["ids"]] = stored["rows"]
        assert x.tolist() == [[2, 3], [0, 0], [0, 0], [0, 0], [4, 5]]
        with pytest.raises(IndexError, match="index 4 "):
            usmem.take(stored["rows"], stored["ids"])
    with pytest.raises(ValueError, match="closed"):
        usmem.take(stored["rows"], [0])
