"""Transfers that share the link, short ones, and memory that others have pinned."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np

import usmem
from usmem import _usmem
from usmem.bench import GIB, KIB, MIB, OURS, Bench, Row, Skip, size_text
from usmem.bench.layouts import gpu_arena
from usmem.bench.peers import Call, cuda_modules

_PINNED = "pinned"
_PERIOD = 0.002


class _Link:
    def __init__(self, bench: Bench) -> None:
        self.bench, self.arena = bench, gpu_arena(bench)
        self.queue = self.arena.queue
        self.first, self.second = (usmem.Queue(self.queue.device) for _ in range(2))
        self.torch, self.cupy = cuda_modules(self.queue)

    def _need_torch(self) -> Any:
        if not self.torch:
            raise Skip("PyTorch cannot run on this device, or is not installed")
        return self.torch

    def _pinned(self, nbytes: int) -> usmem.Array:
        if not self.queue.device.has_aspect_usm_host_allocations:
            raise Skip("the device has no pinned memory")
        pinned = usmem.empty(nbytes, "uint8", usm_type="host", queue=self.queue)
        usmem.copy(pinned, self.arena.random[:nbytes])
        return pinned

    def _on_device(self, nbytes: int, queue: usmem.Queue) -> usmem.Array:
        """Not the arena's, which peers have seen, so that their streams need not be waited for."""
        array = usmem.empty(nbytes, "uint8", queue=queue)
        usmem.copy(array, self.arena.random[:nbytes])
        return array

    def _has_arrived(self, array: Any) -> bool:
        return bool(np.array_equal(usmem.asnumpy(array), self.arena.random[: len(array)]))

    def both_ways(self, row: Row, nbytes: int) -> None:
        target = usmem.empty(nbytes, "uint8", queue=self.first)
        source, back = self._on_device(nbytes, self.second), np.zeros(nbytes, np.uint8)

        def at_once(up: Any, down: Any) -> Call:
            def call() -> None:
                upload = usmem.copy_async(target, up, queue=self.first)
                usmem.copy_async(down, source, queue=self.second).wait()
                upload.wait()

            return call

        ours = at_once(self.arena.random[:nbytes], back)
        pinned = at_once(self._pinned(nbytes), self._pinned(nbytes))
        row.times(self.bench.time_calls({OURS: ours, _PINNED: pinned}), 2 * nbytes)
        target.fill(0xA5)
        ours()
        row.check(self._has_arrived(target) and self._has_arrived(back))
        row.faster_than(_PINNED, at_least=0.62)

    def behind_another(self, row: Row, nbytes: int, large_bytes: int) -> None:
        large = usmem.empty(large_bytes, "uint8", queue=self.first)
        small, random = usmem.zeros(nbytes, "uint8", queue=self.second), self.arena.random

        def alone() -> float:
            start = time.perf_counter()
            usmem.copy(small, random[:nbytes], queue=self.second)
            return time.perf_counter() - start

        def behind() -> float:
            other = usmem.copy_async(large, random[:large_bytes], queue=self.first)
            time.sleep(_PERIOD)
            elapsed = alone()
            other.wait()
            return elapsed

        row.times({**self.bench.medians({OURS: behind, "alone": alone}), "limit": 0.002})
        row.check(self._has_arrived(small) and self._has_arrived(large))
        row.costs("limit", at_most=1)

    def pinned_by(self, row: Row, library: str, nbytes: int, uploads: bool) -> None:
        if library == "PyTorch":
            torch = self._need_torch()
            theirs = torch.empty(nbytes, dtype=torch.uint8, pin_memory=True)
        elif self.cupy:
            theirs = np.frombuffer(self.cupy.cuda.alloc_pinned_memory(nbytes), np.uint8, nbytes)
        else:
            raise Skip("CuPy cannot run on this device, or is not installed")
        usmem.copy(theirs, self.arena.random[:nbytes])
        device = self._on_device(nbytes, self.queue)

        def copier(host: Any) -> Call:
            dst, src = (device, host) if uploads else (host, device)
            return lambda: usmem.copy(dst, src)

        calls = {OURS: copier(theirs), _PINNED: copier(self._pinned(nbytes))}
        row.times(self._in_loops(calls), nbytes)
        usmem.copy(device if uploads else theirs, 0)
        calls[OURS]()
        row.check(self._has_arrived(device) and self._has_arrived(theirs))
        row.faster_than(_PINNED, at_least=0.95)

    def _in_loops(self, calls: dict[str, Call]) -> dict[str, float]:
        statements = {name: f"calls[{name!r}]()" for name in calls}
        return self.bench.time_statements(statements, {"calls": calls})

    def _uploads(self, nbytes: int) -> tuple[usmem.Array, dict[str, Call]]:
        torch, host = self._need_torch(), self.arena.random[:nbytes]
        ours = usmem.zeros(nbytes, "uint8", queue=self.queue)
        theirs, t_host = (
            torch.empty(nbytes, dtype=torch.uint8, device="cuda"),
            torch.from_numpy(host),
        )
        return ours, {OURS: lambda: usmem.copy(ours, host), "PyTorch": lambda: theirs.copy_(t_host)}

    def short_upload(self, row: Row, nbytes: int) -> None:
        array, calls = self._uploads(nbytes)
        row.times(self._in_loops(calls))
        row.check(self._has_arrived(array))

    def short_upload_after_pause(self, row: Row, nbytes: int) -> None:
        def sampler(call: Call) -> Callable[[], float]:
            def sample() -> float:
                end = time.perf_counter() + _PERIOD
                while (start := time.perf_counter()) < end:
                    pass
                call()
                return time.perf_counter() - start

            return sample

        array, calls = self._uploads(nbytes)
        row.times(self.bench.medians({name: sampler(call) for name, call in calls.items()}, 41))
        row.check(self._has_arrived(array))

    def processor_time(self, row: Row, nbytes: int) -> None:
        def sampler(call: Call) -> Callable[[], float]:
            def sample() -> float:
                count, start, used = 20, time.perf_counter(), time.process_time()
                for index in range(1, count + 1):
                    call()
                    time.sleep(max(0, start + index * _PERIOD - time.perf_counter()))
                return (time.process_time() - used) / count

            return sample

        array, calls = self._uploads(nbytes)
        row.times(self.bench.medians({name: sampler(call) for name, call in calls.items()}))
        row.check(self._has_arrived(array))
        row.costs("PyTorch", at_most=3)

    def queue_transpose(self, row: Row, on_tensors: bool) -> None:
        torch = self._need_torch()
        t_src = torch.rand(64, 64, device="cuda").T
        t_dst, result = (torch.zeros(64, 64, device="cuda") for _ in range(2))
        dst, src = result, t_src
        if not on_tensors:
            dst, src = usmem.asarray(dst, copy=True), usmem.asarray(src.T, copy=True).T
        names = {"copy": usmem.copy_async, "dst": dst, "src": src, "t_dst": t_dst, "t_src": t_src}
        statements = {OURS: "copy(dst, src)", "PyTorch": "t_dst.copy_(t_src)"}
        row.times(self.bench.time_statements(statements, names))
        row.check(np.array_equal(usmem.asnumpy(dst), t_dst.cpu().numpy()))
        row.costs("PyTorch", at_most=1.2 if on_tensors else 0.9)


def run(bench: Bench) -> None:
    link, large = _Link(bench), bench.size(GIB)
    small = min(8 * MIB, large)
    with bench.row(f"{size_text(large)} up and down at once, on two queues") as row:
        link.both_ways(row, large)
    with bench.row(f"{size_text(small)} up, while another queue uploads {size_text(large)}") as row:
        link.behind_another(row, small, large)
    for library, nbytes in (("PyTorch", 2 * MIB), ("PyTorch", 64 * MIB), ("CuPy", 2 * MIB)):
        for way, uploads in (("up from", True), ("down to", False)):
            size = min(nbytes, large)
            with bench.row(f"{size_text(size)} {way} memory that {library} pinned") as row:
                link.pinned_by(row, library, size, uploads)
    for nbytes, at_least in ((900 * KIB, 1.3), (2 * MIB, 1.5), (4 * MIB, 1.8)):
        size = min(nbytes, large)
        with bench.row(f"upload {size_text(size)}, in a loop") as row:
            link.short_upload(row, size)
            row.faster_than("PyTorch", at_least)
        with bench.row(f"upload {size_text(size)}, with the threads asleep") as row:
            link.short_upload_after_pause(row, size)
            row.faster_than("PyTorch")
    with bench.row(f"processor time to upload {size_text(small)} every 2 ms") as row:
        link.processor_time(row, small)
    for operands, on_tensors in (("usmem arrays", False), ("tensors", True)):
        with bench.row(f"queue a 64 × 64 transpose of {operands}") as row:
            link.queue_transpose(row, on_tensors)
    with bench.row("staging memory after all of these") as row:
        row.record({OURS: _usmem._staging_bytes(link.queue), "limit": 128 * MIB}, "B")
        row.costs("limit", at_most=1)
