"""What the two groups of file benchmarks share: checkpoints on disk, and rows about their costs."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

import usmem
from usmem.bench.data import MIB, extra_memory, size_text
from usmem.bench.models import Shapes, nbytes_of
from usmem.bench.rows import OURS, Row, Skip
from usmem.bench.session import Bench

MOST_EXTRA_BYTES = 256 * MIB
_PAGE = 4096


def random_tensors(bench: Bench, shapes: Shapes) -> dict[str, usmem.Array]:
    """Views of the shared random bytes."""
    sizes = [nbytes_of(*spec) for spec in shapes.values()]
    whole, start, tensors = usmem.asarray(bench.random_bytes(sum(sizes))), 0, {}
    for (name, (shape, dtype)), size in zip(shapes.items(), sizes, strict=True):
        tensors[name] = whole[start : start + size].view(dtype).reshape(shape)
        start += size
    return tensors


def same_tensors(found: Mapping[str, Any], expected: Mapping[str, usmem.Array]) -> bool:
    def bits(array: Any) -> Any:
        flat = usmem.asarray(array).reshape(-1).view("uint8")
        return usmem.asnumpy(flat) if flat.usm_type == "device" else np.asarray(flat)

    return set(found) == set(expected) and all(
        tuple(found[name].shape) == array.shape and np.array_equal(bits(found[name]), bits(array))
        for name, array in expected.items()
    )


def bytes_from_disk() -> int:
    counts = dict(line.split(": ") for line in Path("/proc/self/io").read_text().splitlines())
    return int(counts["read_bytes"])


def evict(path: Path) -> None:
    """Takes the file out of the page cache."""
    with path.open("rb", buffering=0) as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def require_disk(path: Path) -> None:
    evict(path)
    before = bytes_from_disk()
    with path.open("rb", buffering=0) as file:
        file.read(1)
    if bytes_from_disk() == before:
        raise Skip(f"no reads from a disk are counted for {path.parent}; set TMPDIR to a disk")


def record_extra_memory(row: Row, nbytes: int) -> None:
    row.record({OURS: nbytes, "the limit": MOST_EXTRA_BYTES}, "B")
    row.costs("the limit", at_most=1)


def memory_of_saving(row: Row, path: Path, tensors: Mapping[str, Any]) -> None:
    record_extra_memory(row, extra_memory(lambda: usmem.save(path, tensors, sync=False)))
    path.unlink()


def slice_rows(bench: Bench, folder: Path, queue: usmem.Queue) -> None:
    columns = 1 << 15
    rows = max(64, bench.size(512 * MIB) // (4 * columns))
    matrix = bench.random_bytes(4 * rows * columns).view(np.uint32).reshape(rows, columns)
    path = folder / "matrix.npy"
    np.save(path, matrix)
    header = path.stat().st_size - matrix.nbytes
    slices = {
        "an eighth of the rows": np.s_[rows // 2 : rows // 2 + rows // 8, :],
        "an eighth of the columns": np.s_[:, columns // 2 : columns // 2 + columns // 8],
        "every 16th row, backwards": np.s_[::-16, :],
        "one column": np.s_[:, 5:6],
    }
    for name, key in slices.items():
        with bench.row(f"read from disk for {name} of {size_text(matrix.nbytes)}") as row:
            require_disk(path)
            with usmem.open_file(path) as file:
                evict(path)
                before = bytes_from_disk()
                found = usmem.asarray(file[key], queue=queue)
                read = bytes_from_disk() - before
            row.check(np.array_equal(usmem.asnumpy(found), matrix[key]))
            starts = header + 4 * (
                np.arange(rows)[key[0]] * columns + np.arange(columns)[key[1]][0]
            )
            ends = starts + 4 * found.shape[1] - 1
            spans = zip(starts // _PAGE, ends // _PAGE + 1, strict=True)
            pages = {page for span in spans for page in range(*span)}
            row.record({OURS: read, "its pages": len(pages) * _PAGE}, "B")
            row.costs("its pages", at_most=1.1)
    path.unlink()


def scaling_rows(bench: Bench, folder: Path, queue: usmem.Queue) -> None:
    many = max(200, round(20_000 * bench.scale))
    fewer = f"{many // 10:,} tensors"
    sources, paths = {}, {}
    for name, count in ((OURS, many), (fewer, many // 10)):
        shapes: Shapes = {f"layers.{n}.weight": ((32, 32), "float32") for n in range(count)}
        sources[name] = usmem.to_device(random_tensors(bench, shapes), queue)
        paths[name] = folder / f"{count}.safetensors"

    def save(name: str) -> None:
        usmem.save(paths[name], sources[name], sync=False)

    def load(name: str) -> Any:
        return usmem.load(paths[name], queue=queue)

    for verb, call in (("save", save), ("load", load)):
        with bench.row(f"{verb} {many:,} tensors of 4 KiB") as row:
            row.times(bench.time_calls({OURS: lambda: call(OURS), fewer: lambda: call(fewer)}))  # noqa: B023
            row.check(same_tensors(load(fewer), sources[fewer]))
            row.costs(fewer, at_most=12)
