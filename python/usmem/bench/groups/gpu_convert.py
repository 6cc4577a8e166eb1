"""Casts, scale and bias on the GPU, and on the way to it."""

import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

import usmem
from usmem.bench import GIB, OURS, Bench, Row, Skip, size_text
from usmem.bench.arena import keep_best
from usmem.bench.layouts import gpu_arena
from usmem.bench.peers import Call, cuda_modules, is_builtin

_CASTS = (
    ("float32", "float16"),
    ("float32", "bfloat16"),
    ("float16", "float32"),
    ("bfloat16", "float32"),
    ("float16", "bfloat16"),
    ("float64", "float32"),
    ("float32", "float64"),
    ("uint8", "float16"),
    ("uint8", "float32"),
    ("float32", "uint8"),
    ("int32", "float32"),
    ("int64", "int32"),
)
_PEERS = ("CuPy", "PyTorch", "torch.compile")
_UNCHANGED = "without the cast"
# Sources repeat this many random values, so that a whole result is quick to check.
_PERIOD = 1021 * 1024
_IMAGE = (224, 224, 3)
_DEVIATION = np.array([0.229, 0.224, 0.225])
_SCALE = (1 / 255 / _DEVIATION).astype(np.float32).reshape(3, 1, 1)
_BIAS = (-np.array([0.485, 0.456, 0.406]) / _DEVIATION).astype(np.float32).reshape(3, 1, 1)

# Prints the seconds of three casts: the process's first kernel, another, and that one again.
_FIRST_USES = """
import sys, time, usmem
queue = usmem.Queue(sys.argv[1])
src = usmem.zeros(1 << 16, "uint8", queue=queue)
src.fill(7)
seconds = []
for dtype in ("float32", "float16", "float16"):
    dst = usmem.zeros(1 << 16, dtype, queue=queue)
    start = time.perf_counter()
    usmem.copy(dst, src, casting="unsafe")
    seconds.append(time.perf_counter() - start)
    assert (usmem.asnumpy(dst) == 7).all()
print(seconds)
"""


def _cast(values: NDArray[Any], dtype: str) -> NDArray[Any]:
    """By NumPy, of values that float32 holds. For bfloat16, which NumPy lacks, the bits."""
    if dtype != "bfloat16":
        return values.astype(dtype)
    bits = values.astype(np.float32).view(np.uint32)
    return ((bits + 0x7FFF + (bits >> 16 & 1)) >> 16).astype(np.uint16)


def _repeats(memory: usmem.Array, period: NDArray[Any], count: int) -> bool:
    expected = np.ascontiguousarray(period).reshape(-1).view(np.uint8)
    found = usmem.asnumpy(memory[: count * expected.size]).reshape(count, -1)
    return all(np.array_equal(row, expected) for row in found)


def _assign(dst: Any, src: Any) -> None:
    dst.copy_(src)


def _normalise(dst: Any, src: Any, scale: Any, bias: Any) -> None:
    dst.copy_(src * scale + bias)


class _Conversions:
    def __init__(self, bench: Bench) -> None:
        self.bench, self.arena = bench, gpu_arena(bench)
        self.nbytes = min(bench.size(GIB), self.arena.nbytes)
        self.source = usmem.empty(self.nbytes, "uint8", queue=self.arena.queue)
        self.torch, self.cupy = cuda_modules(self.arena.queue)

    def _values(self, itemsize: int) -> tuple[NDArray[np.float32], int]:
        """A period of values that every type has room for, and how many periods fit."""
        length = min(_PERIOD, self.nbytes // itemsize)
        values = np.random.default_rng(1).random(length, np.float32) * np.float32(255)
        return values, self.nbytes // itemsize // length

    def _images(self, itemsize: int) -> tuple[NDArray[np.uint8], NDArray[np.float16], int]:
        """A period of NHWC images, the same normalised as NCHW, and how many periods fit."""
        side = min(_IMAGE[0], math.isqrt(self.nbytes // (3 * itemsize * 3)))
        shape = (3, side, side, 3)
        images = self.bench.random_bytes(math.prod(shape)).reshape(shape)
        expected = (images.transpose(0, 3, 1, 2) * _SCALE + _BIAS).astype(np.float16)
        return images, expected, self.nbytes // itemsize // images.size

    def _fill_source(self, period: NDArray[Any], count: int) -> usmem.Array:
        pattern = period.reshape(-1).view(np.uint8)
        filled = self.source[: count * pattern.size]
        usmem.copy(filled.reshape((count, -1)), usmem.asarray(pattern, queue=self.arena.queue))
        return filled

    def _waited(self, work: Callable[..., object], *arguments: Any) -> Call:
        return lambda: (work(*arguments), self.torch.cuda.synchronize())

    def _compiled(self, work: Callable[..., object], *arguments: Any) -> Call:
        # PyTorch stops compiling a function that it has met with many types.
        self.torch.compiler.reset()
        return self._waited(self.torch.compile(work, dynamic=False), *arguments)

    def _beside_plain_copy(self, row: Row, calls: dict[str, Call], moved: int) -> None:
        self.arena.ours.fill(0xA5)
        seconds = self.bench.time_calls(
            {**calls, **self.arena.ceiling_calls(moved // 2)}, rehearses=True
        )
        row.times(keep_best(seconds, self.arena.ceiling), moved)

    def cast(self, row: Row, source_type: str, result_type: str) -> None:
        sizes = [_cast(np.zeros(1), dtype).itemsize for dtype in (source_type, result_type)]
        values, count = self._values(max(sizes))
        period = _cast(values, source_type)
        exact = (
            (period.astype(np.uint32) << 16).view(np.float32)
            if source_type == "bfloat16"
            else period
        )
        expected = _cast(exact, result_type)
        src = self._fill_source(period, count).view(source_type)
        dst, theirs = (
            memory[: count * expected.nbytes].view(result_type)
            for memory in (self.arena.ours, self.arena.theirs)
        )
        calls: dict[str, Call] = {OURS: lambda: usmem.copy(dst, src, casting="unsafe")}
        if self.torch:
            tensors = self.torch.from_dlpack(theirs), self.torch.from_dlpack(src)
            calls["PyTorch"] = self._waited(_assign, *tensors)
            calls["torch.compile"] = self._compiled(_assign, *tensors)
        if self.cupy and "bfloat16" not in (source_type, result_type):
            c_dst, c_src = self.cupy.from_dlpack(theirs), self.cupy.from_dlpack(src)
            copy, wait = self.cupy.copyto, self.cupy.cuda.get_current_stream().synchronize
            calls["CuPy"] = lambda: (copy(c_dst, c_src, casting="unsafe"), wait())
        self._beside_plain_copy(row, calls, src.nbytes + dst.nbytes)
        row.check(_repeats(self.arena.ours, expected, count))

    def _planes(self, expected: NDArray[np.float16], count: int) -> list[usmem.Array]:
        """Our destination, and the peers'."""
        return [
            memory[: count * expected.nbytes].view("float16").reshape((-1, *expected.shape[1:]))
            for memory in (self.arena.ours, self.arena.theirs)
        ]

    def _torch_coefficients(self) -> list[Any]:
        return [self.torch.from_numpy(values).cuda() for values in (_SCALE, _BIAS)]

    def normalise(self, row: Row) -> None:
        images, expected, count = self._images(2)
        pixels = self._fill_source(images, count).reshape((-1, *images.shape[1:]))
        src = pixels.transpose((0, 3, 1, 2))
        dst, theirs = self._planes(expected, count)
        calls: dict[str, Call] = {OURS: lambda: usmem.copy(dst, src, scale=_SCALE, bias=_BIAS)}
        if self.torch:
            t_dst, t_src = self.torch.from_dlpack(theirs), self.torch.from_dlpack(src)
            scale, bias = self._torch_coefficients()
            calls["PyTorch"] = self._waited(
                lambda: self.torch.addcmul(bias, t_src, scale, out=t_dst)
            )
            calls["torch.compile"] = self._compiled(_normalise, t_dst, t_src, scale, bias)
        if self.cupy:
            fused = self.cupy.ElementwiseKernel(
                "uint8 x, float32 scale, float32 bias", "float16 y", "y = x * scale + bias"
            )
            arrays = [
                self.cupy.from_dlpack(src),
                *map(self.cupy.asarray, (_SCALE, _BIAS)),
                self.cupy.from_dlpack(theirs),
            ]
            wait = self.cupy.cuda.get_current_stream().synchronize
            calls["CuPy"] = lambda: (fused(*arrays), wait())
        self._beside_plain_copy(row, calls, src.nbytes + dst.nbytes)
        row.check(_repeats(self.arena.ours, expected, count))

    def _beside_upload(self, row: Row, calls: dict[str, Call], host: NDArray[Any]) -> None:
        plain = self.arena.plain[: host.nbytes].view(host.dtype.name).reshape(host.shape)
        self.arena.ours.fill(0xA5)
        calls[_UNCHANGED] = lambda: usmem.copy(plain, host)
        seconds = self.bench.time_calls(calls, settles=bool(self.torch), rehearses=True)
        row.times(keep_best(seconds, "PyTorch") if self.torch else seconds)

    def upload_cast(self, row: Row) -> None:
        values, count = self._values(8)
        period = values.astype(np.float64) * math.pi
        host = np.tile(period, count)
        dst, theirs = (
            memory[: host.nbytes // 2].view("float32")
            for memory in (self.arena.ours, self.arena.theirs)
        )
        calls: dict[str, Call] = {OURS: lambda: usmem.copy(dst, host, casting="same_kind")}
        if self.torch:
            t_dst, t_host = self.torch.from_dlpack(theirs), self.torch.from_numpy(host)
            pinned = self.torch.empty(host.shape, dtype=self.torch.float32, pin_memory=True)
            calls["PyTorch"] = self._waited(_assign, t_dst, t_host)
            calls["PyTorch, pinned"] = self._waited(
                lambda: t_dst.copy_(pinned.copy_(t_host), non_blocking=True)
            )
        self._beside_upload(row, calls, host)
        row.check(_repeats(self.arena.ours, period.astype(np.float32), count))

    def upload_normalised(self, row: Row) -> None:
        images, expected, count = self._images(2)
        host = np.tile(images, (count, 1, 1, 1))
        src = host.transpose(0, 3, 1, 2)
        dst, theirs = self._planes(expected, count)
        calls: dict[str, Call] = {OURS: lambda: usmem.copy(dst, src, scale=_SCALE, bias=_BIAS)}
        if self.torch:
            t_dst, t_host = self.torch.from_dlpack(theirs), self.torch.from_numpy(host)
            pinned, pixels = t_host.pin_memory(), t_host.cuda()
            planes = pixels.permute(0, 3, 1, 2)
            finish = self._compiled(_normalise, t_dst, planes, *self._torch_coefficients())
            calls["PyTorch"] = lambda: (pixels.copy_(t_host), finish())
            calls["PyTorch, pinned"] = lambda: (
                pixels.copy_(pinned.copy_(t_host), non_blocking=True),
                finish(),
            )
        self._beside_upload(row, calls, host)
        row.check(_repeats(self.arena.ours, expected, count))
        row.note = f"{len(host)} images"


def _first_uses(device: str, cache: str) -> list[float]:
    # The drivers' own caches would hide a compile.
    variables = {"USMEM_CACHE_DIR": cache, "CUDA_CACHE_DISABLE": "1", "POCL_KERNEL_CACHE": "0"}
    command = [sys.executable, "-c", _FIRST_USES, device]
    output = subprocess.check_output(command, env={**os.environ, **variables}, timeout=120)
    return list(json.loads(output))


def _measure_first_uses(bench: Bench, queue: usmem.Queue) -> None:
    if is_builtin(queue):
        raise Skip("the built-in CPU compiles nothing")
    with tempfile.TemporaryDirectory() as cache:
        compiled = _first_uses(queue.device.filter_string, cache)
        if not os.listdir(cache):
            raise Skip("this device compiles no kernel for a cast")
        cached = _first_uses(queue.device.filter_string, cache)
    for index, name in enumerate(("a process's first kernel", "a later kernel")):
        with bench.row(f"first use of {name}, from the cache") as row:
            row.times({OURS: cached[index], "compiled": compiled[index], "second use": cached[2]})
            row.faster_than("compiled")


def run(bench: Bench) -> None:
    conversions = _Conversions(bench)
    ceiling = conversions.arena.ceiling
    with bench.row("NHWC uint8 → scaled NCHW float16") as row:
        conversions.normalise(row)
        row.faster_than(ceiling, at_least=0.85)
        row.faster_than(_PEERS)

    shares = []
    for source_type, result_type in _CASTS:
        with bench.row(f"{source_type} → {result_type}") as row:
            conversions.cast(row, source_type, result_type)
            shares.append(row.faster_than(ceiling, at_least=0.9))
            row.faster_than(_PEERS)
    with bench.row("geometric mean of the casts") as row:
        row.check(len(shares) == len(_CASTS), "a cast above failed")
        row.summarise(statistics.geometric_mean(filter(None, shares)), ceiling, at_least=0.9)
        row.note = f"{size_text(conversions.nbytes)} on the wider side; bytes read plus written"

    with bench.row(f"upload {size_text(conversions.nbytes)} of float64 as float32") as row:
        conversions.upload_cast(row)
        row.faster_than(_UNCHANGED, at_least=1)
        row.faster_than("PyTorch")
    with bench.row("upload NHWC uint8 as scaled NCHW float16") as row:
        conversions.upload_normalised(row)
        row.faster_than(_UNCHANGED)
        row.faster_than("PyTorch")

    # Listed only if it skips or fails.
    with bench.row("first use of a kernel"):
        _measure_first_uses(bench, conversions.arena.queue)
