"""Transfers between ordinary host memory and the GPU."""

from typing import Any

import numpy as np

import usmem
from usmem import _usmem
from usmem.bench import GIB, MIB, OURS, Bench, Row, size_text
from usmem.bench.arena import keep_best
from usmem.bench.cases import Case, image_case, transpose_case
from usmem.bench.layouts import gpu_arena
from usmem.bench.peers import Call, cuda_modules

_PINNED, _UNCHANGED = "pinned", "without the change"
_PEERS = ("CuPy", "PyTorch")


def _plain(nbytes: int) -> Case:
    return Case("plain", "uint8", (nbytes,), (0,))


def _copier(dst: Any, src: Any) -> Call:
    return lambda: usmem.copy(dst, src)


class _Transfers:
    def __init__(self, bench: Bench) -> None:
        self.bench, self.arena = bench, gpu_arena(bench)
        queue, nbytes = self.arena.queue, self.arena.nbytes
        self.torch, self.cupy = cuda_modules(queue)
        # Our downloads go to `back`, and all others to `spare`.
        self.back, self.spare = np.empty(nbytes, np.uint8), np.empty(nbytes, np.uint8)
        self.pinned = None
        if queue.device.has_aspect_usm_host_allocations:
            self.pinned = usmem.empty(nbytes, "uint8", usm_type="host", queue=queue)
            usmem.copy(self.pinned, self.arena.random)

    def _pinned_calls(self, device: usmem.Array, upload: bool) -> dict[str, Call]:
        if self.pinned is None:
            return {}
        pinned = self.pinned[: device.size]
        calls = {_PINNED: _copier(device, pinned) if upload else _copier(pinned, device)}
        if self.torch:
            t = self.torch.from_dlpack(device)
            t_host = self.torch.frombuffer(pinned.usm_data, dtype=self.torch.uint8)[: device.size]
            dst, src = (t, t_host) if upload else (t_host, t)
            calls[f"{_PINNED} by PyTorch"] = lambda: dst.copy_(src)
        return calls

    def _time(self, row: Row, calls: dict[str, Call], nbytes: int) -> None:
        seconds = self.bench.time_calls(calls)
        row.times(keep_best(seconds, _PINNED) if _PINNED in seconds else seconds, nbytes)

    def upload(self, row: Row, nbytes: int) -> None:
        arena, case = self.arena, _plain(nbytes)
        host, theirs = arena.random[:nbytes], arena.theirs[:nbytes]
        calls = {OURS: _copier(arena.ours[:nbytes], host)}
        calls.update(self._pinned_calls(arena.plain[:nbytes], upload=True))
        if self.cupy:
            c, wait = self.cupy.from_dlpack(theirs), self.cupy.cuda.get_current_stream().synchronize
            calls["CuPy"] = lambda: (c.set(host), wait())
        if self.torch:
            t, t_host = self.torch.from_dlpack(theirs), self.torch.from_numpy(host)
            calls["PyTorch"] = lambda: t.copy_(t_host)
        arena.poison(case)
        self._time(row, calls, nbytes)
        row.check(arena.is_right(case, peers_have_run=True))

    def download(self, row: Row, nbytes: int) -> None:
        src, back, spare = self.arena.source[:nbytes], self.back[:nbytes], self.spare[:nbytes]
        calls = {OURS: _copier(back, src), **self._pinned_calls(src, upload=False)}
        if self.cupy:
            c = self.cupy.from_dlpack(src)
            calls["CuPy"] = lambda: c.get(out=spare)
        if self.torch:
            t, t_spare = self.torch.from_dlpack(src), self.torch.from_numpy(spare)
            calls["PyTorch"] = lambda: t_spare.copy_(t)
        back.fill(0xA5)
        self._time(row, calls, nbytes)
        row.check(np.array_equal(back, self.arena.random[:nbytes]))

    def download_new(self, row: Row, nbytes: int) -> None:
        src = self.arena.source[:nbytes]
        calls: dict[str, Call] = {OURS: lambda: usmem.asnumpy(src)}
        if self.cupy:
            calls["CuPy"] = self.cupy.from_dlpack(src).get
        if self.torch:
            calls["PyTorch"] = self.torch.from_dlpack(src).cpu
        self._time(row, calls, nbytes)
        row.check(np.array_equal(usmem.asnumpy(src), self.arena.random[:nbytes]))

    def upload_changed(self, row: Row, case: Case) -> None:
        arena, nbytes = self.arena, case.nbytes
        calls = {
            OURS: _copier(case.result(arena.ours), case.source(arena.random)),
            _UNCHANGED: _copier(arena.plain[:nbytes], arena.random[:nbytes]),
        }
        arena.poison(case)
        self._time(row, calls, nbytes)
        row.check(arena.is_right(case))

    def download_changed(self, row: Row, case: Case) -> None:
        arena, nbytes = self.arena, case.nbytes
        calls = {
            OURS: _copier(case.result(self.back), case.source(arena.source)),
            _UNCHANGED: _copier(self.spare[:nbytes], arena.source[:nbytes]),
        }
        self.back[:nbytes].fill(0xA5)
        self._time(row, calls, nbytes)
        # Checked on the device, where a peer re-lays it far sooner than NumPy would here.
        usmem.copy(arena.ours[:nbytes], self.back[:nbytes])
        row.check(arena.is_right(case))


def run(bench: Bench) -> None:
    transfers, large = _Transfers(bench), bench.size(GIB)
    medium = min(16 * MIB, large // 2)
    for name, measure, of_pinned in (
        ("upload", transfers.upload, 0.8),
        ("download", transfers.download, 0.7),
    ):
        with bench.row(f"{name} {size_text(large)}") as row:
            measure(row, large)
            row.faster_than(_PINNED, at_least=of_pinned)
            row.faster_than(_PEERS)
        with bench.row(f"{name} {size_text(medium)}") as row:
            measure(row, medium)
            row.faster_than(_PEERS, at_least=2)
    with bench.row(f"download {size_text(large)} into a new array") as row:
        transfers.download_new(row, large)
        row.faster_than(_PEERS, at_least=6)

    for case in (transpose_case(large), image_case(large)):
        for name, measure_changed in (
            ("upload", transfers.upload_changed),
            ("download", transfers.download_changed),
        ):
            with bench.row(f"{name} with {case.name}") as row:
                measure_changed(row, case)
                row.faster_than(_UNCHANGED, at_least=0.8)

    with bench.row("staging memory after all of these") as row:
        row.record({OURS: _usmem._staging_bytes(transfers.arena.queue), "limit": 128 * MIB}, "B")
        row.costs("limit", at_most=1)
