"""Many arrays in one call: to the GPU, and within it."""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

import usmem
from usmem.bench import OURS, Bench, Row
from usmem.bench.batches import (
    BIAS,
    IMAGE,
    SCALE,
    growth,
    has_normalised,
    scaled_count,
    separate_images,
)
from usmem.bench.peers import Call, cuda_modules

_PINNED = ("PyTorch, pinned", "PyTorch, pinned by NumPy", "torch.compile, pinned")


def _normalise(dst: Any, pixels: Any, scale: Any, bias: Any) -> None:
    dst.copy_(pixels.permute(0, 3, 1, 2) * scale + bias)


def _image_peers(torch: Any, images: list[NDArray[np.uint8]], compiles: bool) -> dict[str, Call]:
    pinned = torch.empty((len(images), *IMAGE), dtype=torch.uint8, pin_memory=True)
    scale, bias = (torch.from_numpy(values).cuda().reshape(3, 1, 1) for values in (SCALE, BIAS))

    def job(gather: Call, normalise: Any = _normalise) -> Any:
        batch = torch.empty((len(images), 3, *IMAGE[:2]), dtype=torch.float16, device="cuda")
        pixels: Any = gather()
        normalise(batch, pixels.to("cuda", non_blocking=True), scale, bias)
        torch.cuda.synchronize()
        return batch

    def by_torch(out: Any = pinned) -> Any:
        return torch.stack([torch.from_numpy(image) for image in images], out=out)

    def by_numpy() -> Any:
        np.stack(images, out=pinned.numpy())
        return pinned

    calls: dict[str, Call] = {
        "PyTorch": lambda: job(lambda: by_torch(None)),
        _PINNED[0]: lambda: job(by_torch),
        _PINNED[1]: lambda: job(by_numpy),
    }
    if compiles:
        calls[_PINNED[2]] = functools.partial(job, by_torch, torch.compile(_normalise))
    return calls


def _images(bench: Bench, row: Row, queue: usmem.Queue, torch: Any) -> None:
    images = separate_images(bench)
    shape = (len(images), 3, *IMAGE[:2])

    def ours() -> Any:
        batch = usmem.empty(shape, "float16", queue=queue)
        usmem.stack(images, out=batch.transpose((0, 2, 3, 1)), scale=SCALE, bias=BIAS)
        return torch.from_dlpack(batch) if torch else batch

    peers = _image_peers(torch, images, not bench.quick) if torch else {}
    # Each in a loop of its own: OpenMP's threads can wake on one core, and torch.stack then takes
    # forty times as long until the system has spread them out.
    calls = {OURS: ours, **peers}
    row.times({name: bench.time_calls({name: call})[name] for name, call in calls.items()})
    row.check(has_normalised(usmem.asnumpy(ours()), images))
    row.faster_than(_PINNED, at_least=3.5)


def _within_card(
    bench: Bench, row: Row, queue: usmem.Queue, torch: Any, dtype: str, as_tensors: bool
) -> None:
    lengths = np.random.default_rng(0).integers(100, 20_001, scaled_count(bench, 2000))
    values = bench.random_bytes(int(lengths.sum())).astype(np.float32)
    parts = np.split(values, np.cumsum(lengths)[:-1])
    srcs: list[Any] = [usmem.empty(len(part), "float32", queue=queue) for part in parts]
    dsts: list[Any] = [usmem.empty(len(part), dtype, queue=queue) for part in parts]
    usmem.copy_many(srcs, parts)
    calls: dict[str, Call] = {OURS: lambda: usmem.copy_many(dsts, srcs, casting="same_kind")}
    if torch:
        tensors = list(map(torch.clone, torch.from_numpy(values).cuda().split(lengths.tolist())))
        theirs = [torch.empty_like(tensor, dtype=getattr(torch, dtype)) for tensor in tensors]
        calls["PyTorch"] = lambda: (torch._foreach_copy_(theirs, tensors), torch.cuda.synchronize())
        if as_tensors:
            dsts, srcs = [torch.zeros_like(tensor) for tensor in theirs], tensors
    row.times(bench.time_calls(calls, rehearses=True))
    row.check(np.array_equal(usmem.asnumpy(usmem.concat(dsts)), values))
    row.faster_than("PyTorch", at_least=None if as_tensors else 1)


def run(bench: Bench) -> None:
    queue = bench.gpu_queue()
    torch, _ = cuda_modules(queue)
    with bench.row("512 separate images to normalised NCHW float16") as row:
        _images(bench, row, queue, torch)
    with bench.row("2,000 arrays of 400 B to 80 kB, within the card") as row:
        _within_card(bench, row, queue, torch, "float32", False)
    with bench.row("the same, to float16") as row:
        _within_card(bench, row, queue, torch, "float16", False)
    if torch:
        with bench.row("the same without a cast, on PyTorch's tensors") as row:
            _within_card(bench, row, queue, torch, "float32", True)
    with bench.row("copy_many from the host into 20,000 columns") as row:
        growth(bench, row, lambda zeros: usmem.asarray(zeros, queue=queue, copy=True))
