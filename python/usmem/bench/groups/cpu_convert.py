"""Casts, and images to a normalised batch, on the built-in CPU."""

import functools
import itertools
import math
import statistics
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

import usmem
from usmem.bench import MIB, OURS, Bench, Row, size_text
from usmem.bench.arena import keep_best
from usmem.bench.data import optional_module
from usmem.bench.peers import Call

_TYPES = ("uint8", "int16", "int32", "int64", "float16", "bfloat16", "float32", "float64")
# The other casts are in the JSON output, and count in the mean and the worst.
_LISTED = {("float64", "float32"), ("float32", "bfloat16"), ("float32", "float16")}
_PEERS = ("NumPy", "PyTorch")
_IMAGE = (224, 224, 3)
_MEAN, _STD = np.array([123.7, 116.3, 103.5]), np.array([58.4, 57.1, 57.4])


@dataclass(frozen=True)
class _Views:
    """The same memory in each library. None where it is absent or lacks the type."""

    ours: usmem.Array
    numpy: Any
    torch: Any


def _itemsize(dtype: str) -> int:
    return 2 if dtype == "bfloat16" else np.dtype(dtype).itemsize


def _views(memory: NDArray[np.uint8], dtype: str, shape: tuple[int, ...]) -> _Views:
    memory = memory[: math.prod(shape) * _itemsize(dtype)]
    torch = optional_module("torch")
    numpy_has_it = dtype != "bfloat16" or optional_module("ml_dtypes")
    return _Views(
        usmem.asarray(memory).view(dtype).reshape(shape),
        memory.view(dtype).reshape(shape) if numpy_has_it else None,
        torch.from_numpy(memory).view(getattr(torch, dtype)).view(shape) if torch else None,
    )


def _rounded(values: NDArray[np.float32], dtype: str) -> NDArray[Any]:
    """bfloat16 is given as the float32 that equals it."""
    if dtype != "bfloat16":
        return values.astype(dtype)
    bits = values.view(np.uint32)
    return np.asarray((bits + 0x7FFF + (bits >> 16 & 1)) >> 16 << 16).view(np.float32)


def _stored(values: NDArray[np.float32], dtype: str) -> NDArray[np.uint8]:
    numbers = np.ascontiguousarray(_rounded(values, dtype))
    if dtype == "bfloat16":
        numbers = (numbers.view(np.uint32) >> 16).astype(np.uint16)
    return numbers.reshape(-1).view(np.uint8)


def _measure(bench: Bench, row: Row, calls: dict[str, Call]) -> None:
    seconds = bench.time_calls(calls, settles=optional_module("torch") is not None)
    for peer in _PEERS:
        if any(name.startswith(peer) for name in seconds):
            seconds = keep_best(seconds, peer)
    row.times(seconds)


def _casts(bench: Bench) -> None:
    nbytes = bench.size(64 * MIB)
    ours, theirs = np.zeros(nbytes, np.uint8), np.zeros(nbytes, np.uint8)
    # Within every type's range, where all libraries agree.
    random = (bench.random_bytes(4 * 65521).view(np.uint32) * (120 / 2**32)).astype(np.float32)
    pairs = list(itertools.permutations(_TYPES, 2))[:: 5 if bench.quick else 1]
    measured: dict[str, Row] = {}
    for source, target in pairs:
        name = f"{source} to {target}"
        with bench.row(name) as listed:
            row = listed if (source, target) in _LISTED else Row(bench.group, name)
            count = nbytes // max(_itemsize(source), _itemsize(target))
            values = _rounded(random, source).astype(np.float32)
            memory = np.resize(_stored(values, source), count * _itemsize(source))
            src, dst, peer = (
                _views(*view, (count,))
                for view in ((memory, source), (ours, target), (theirs, target))
            )
            calls: dict[str, Call] = {
                OURS: functools.partial(usmem.copy, dst.ours, src.ours, casting="unsafe")
            }
            if src.numpy is not None and peer.numpy is not None:
                calls["NumPy"] = functools.partial(np.copyto, peer.numpy, src.numpy, "unsafe")
            if src.torch is not None:
                calls["PyTorch"] = functools.partial(peer.torch.copy_, src.torch)
            ours.fill(0xA5)
            _measure(bench, row, calls)
            expected = np.resize(_stored(values, target), count * _itemsize(target))
            row.check(np.array_equal(ours[: expected.size], expected))
            row.faster_than(_PEERS, at_least=1)
            measured[name] = row
    ratios = {name: ratio for name, row in measured.items() if (ratio := row.comparisons[0].ratio)}
    with bench.row(f"geometric mean of {len(ratios)} casts") as row:
        row.check(len(measured) == len(pairs), "a cast above failed")
        row.summarise(statistics.geometric_mean(ratios.values()), "best peer", at_least=1.5)
        row.note = f"{size_text(nbytes)} on the wider side, among {', '.join(_TYPES)}"
        row.details["casts"] = {name: cast.figures for name, cast in measured.items()}
    if ratios:
        with bench.row("worst cast") as row:
            worst = measured[min(ratios, key=ratios.__getitem__)]
            row.record(worst.figures, worst.unit)
            row.comparisons, row.note = worst.comparisons, worst.name


def _normalisers(out: _Views, src: _Views, scale: Any, bias: Any) -> dict[str, Call]:
    """Peers may round at each step, in the output's type, wherever that is faster."""
    calls: dict[str, Call] = {}
    if out.numpy is not None:
        planes = src.numpy.transpose(0, 3, 1, 2)
        is_wide = out.numpy.dtype == np.float32
        wide = None if is_wide else np.empty(planes.shape[1:], np.float32)

        def image_by_image() -> None:
            for image, result in zip(planes, out.numpy, strict=True):
                work = result if wide is None else wide
                np.copyto(work, image)
                np.multiply(work, scale, out=work)
                np.add(work, bias, out=result, casting="unsafe")

        calls["NumPy"] = image_by_image
    if torch := optional_module("torch"):
        batch, pixels = out.torch, src.torch.permute(0, 3, 1, 2)
        times, plus = torch.from_numpy(scale), torch.from_numpy(bias)
        narrow = times.to(batch.dtype), plus.to(batch.dtype)
        calls["PyTorch in place"] = lambda: batch.copy_(pixels).mul_(narrow[0]).add_(narrow[1])
        calls["PyTorch addcmul"] = lambda: torch.addcmul(plus, pixels, times, out=batch)
        if batch.dtype != torch.float32:
            floats = torch.from_numpy(np.zeros(batch.shape, np.float32))
            calls["PyTorch in float32"] = lambda: batch.copy_(
                floats.copy_(pixels).mul_(times).add_(plus)
            )
    return calls


def _images(bench: Bench, target: str) -> None:
    count = max(1, bench.size(256 * math.prod(_IMAGE)) // math.prod(_IMAGE))
    with bench.row(f"{count} NHWC uint8 images to scaled NCHW {target}") as row:
        shape = (count, _IMAGE[2], *_IMAGE[:2])
        src = _views(bench.random_bytes(math.prod(shape)), "uint8", (count, *_IMAGE))
        scale, bias = (c.astype(np.float32).reshape(3, 1, 1) for c in (1 / _STD, -_MEAN / _STD))
        ours, theirs = (np.full(math.prod(shape) * _itemsize(target), 0xA5, "u1") for _ in range(2))
        dst, planes = _views(ours, target, shape).ours, src.ours.transpose((0, 3, 1, 2))
        calls = _normalisers(_views(theirs, target, shape), src, scale, bias)
        _measure(
            bench, row, {OURS: lambda: usmem.copy(dst, planes, scale=scale, bias=bias), **calls}
        )
        expected = src.numpy.transpose(0, 3, 1, 2) * scale + bias
        row.check(np.array_equal(ours, _stored(expected, target)))
        row.faster_than(_PEERS, at_least=3)


def run(bench: Bench) -> None:
    _casts(bench)
    for target in ("float16", "bfloat16", "float32"):
        _images(bench, target)
