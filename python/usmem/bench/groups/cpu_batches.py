"""Many arrays in one call, on the built-in CPU."""

import numpy as np

import usmem
from usmem.bench import OURS, Bench, Row, optional_module
from usmem.bench.batches import IMAGE, growth, scaled_count, separate_images
from usmem.bench.peers import Call


def _stack_images(bench: Bench, row: Row) -> None:
    images = separate_images(bench)
    ours, theirs = (np.zeros((len(images), *IMAGE), np.uint8) for _ in range(2))
    calls: dict[str, Call] = {
        OURS: lambda: usmem.stack(images, out=ours),
        "NumPy": lambda: np.stack(images, out=theirs),
    }
    if torch := optional_module("torch"):
        tensors, out = [torch.from_numpy(image) for image in images], torch.from_numpy(theirs)
        calls["PyTorch"] = lambda: torch.stack(tensors, out=out)
    row.times(bench.time_calls(calls, settles=True))
    row.check(np.array_equal(ours, theirs))
    row.faster_than("NumPy", at_least=1.3)
    row.faster_than("PyTorch")


def _stack_columns(bench: Bench, row: Row) -> None:
    count = scaled_count(bench, 2000)
    rows = bench.random_bytes(count * 8000).view(np.int32).reshape(count, -1)
    vectors = [vector.copy() for vector in rows]
    ours, theirs = (np.zeros(rows.T.shape, np.int32) for _ in range(2))
    calls: dict[str, Call] = {
        OURS: lambda: usmem.stack(vectors, -1, out=ours),
        "NumPy": lambda: np.stack(vectors, -1, out=theirs),
    }
    row.times(bench.time_calls(calls))
    row.check(np.array_equal(ours, rows.T))
    row.faster_than("NumPy", at_least=1)


def _tiny_copies(bench: Bench, row: Row) -> None:
    count = scaled_count(bench, 10_000)
    srcs = [values.copy() for values in bench.random_bytes(count * 64).reshape(count, 64)]
    ours, theirs = ([np.zeros_like(src) for src in srcs] for _ in range(2))

    def loop() -> None:
        copy = np.copyto
        for dst, src in zip(theirs, srcs, strict=True):
            copy(dst, src)

    row.times(bench.time_calls({OURS: lambda: usmem.copy_many(ours, srcs), "NumPy": loop}))
    row.check(np.array_equal(ours, srcs))
    row.faster_than("NumPy", at_least=1)


def run(bench: Bench) -> None:
    with bench.row("stack of 512 images") as row:
        _stack_images(bench, row)
    with bench.row("copy_many of 10,000 arrays of 64 B") as row:
        _tiny_copies(bench, row)
    with bench.row("stack of 2,000 vectors as columns") as row:
        _stack_columns(bench, row)
    with bench.row("copy_many into 20,000 columns") as row:
        growth(bench, row, usmem.asarray)
