"""Loading and saving files on the built-in CPU."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np

import usmem
from usmem.bench import MIB, OURS, Bench, Row, extra_memory, optional_module, size_text
from usmem.bench import checkpoints as shared
from usmem.bench.models import resnet50, scaled

_NUMPY, _SAFETENSORS = "numpy.load", "safetensors.numpy"


def _load_fresh(path: Path, **how: Any) -> Any:
    """Into new pages, as the peers' results are, and not into those that the last load left."""
    usmem.pool("builtin", "host").trim()
    return usmem.load(path, library="numpy", **how)


def _load_array(bench: Bench, row: Row, path: Path, matrix: Any, **how: str) -> None:
    def by_numpy() -> Any:
        loaded = np.load(path)
        return loaded.astype(how.get("dtype", loaded.dtype), how.get("order", "K"), copy=False)

    np.save(path, matrix)
    calls = {OURS: lambda: _load_fresh(path, **how), _NUMPY: by_numpy}
    row.times(bench.time_calls(calls), matrix.nbytes)
    found, expected = calls[OURS](), by_numpy()
    row.check(found.strides == expected.strides and np.array_equal(found, expected))
    row.faster_than(_NUMPY, at_least=1.3)


def _load_model(bench: Bench, row: Row, path: Path) -> None:
    tensors = shared.random_tensors(bench, scaled(resnet50(), bench.scale))
    usmem.save(path, tensors, sync=False)
    calls = {OURS: lambda: _load_fresh(path)}
    if safetensors := optional_module("safetensors.numpy"):
        calls[_SAFETENSORS] = lambda: safetensors.load_file(path)
    row.times(bench.time_calls(calls))
    row.check(shared.same_tensors(calls[OURS](), tensors))
    row.faster_than(_SAFETENSORS, at_least=1.3)


def _run_in(bench: Bench, folder: Path) -> None:
    path, nbytes = folder / "array.npy", bench.size(256 * MIB)
    matrix = bench.random_bytes(nbytes).view(np.int32).reshape(-1, 1024)
    cases: dict[str, tuple[Any, dict[str, str]]] = {
        "": (matrix, {}),
        ", int32 to float32": (matrix, {"dtype": "float32"}),
        ", Fortran order to C": (matrix[: len(matrix) // 4].T, {"order": "C"}),
    }
    for name, (values, how) in cases.items():
        with bench.row(f"load a cached .npy of {size_text(values.nbytes)}{name}") as row:
            _load_array(bench, row, path, values, **how)
    with bench.row("memory beyond the array, loading with a cast and a new order") as row:
        np.save(path, matrix.T)
        usmem.pool("builtin", "host").trim()
        extra = extra_memory(lambda: _load_fresh(path, dtype="float32", order="C")) - nbytes
        shared.record_extra_memory(row, max(0, extra))
    with bench.row("load ResNet-50 from a cached .safetensors") as row:
        _load_model(bench, row, folder / "model.safetensors")
    shared.scaling_rows(bench, folder, bench.cpu_queue())
    shared.slice_rows(bench, folder, bench.cpu_queue())


def run(bench: Bench) -> None:
    with tempfile.TemporaryDirectory(prefix="usmem-bench-") as folder:
        _run_in(bench, Path(folder))
