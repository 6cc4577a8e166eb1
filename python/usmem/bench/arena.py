"""Random bytes on one device, and the destinations that every layout change there shares."""

import contextlib
import ctypes
from collections.abc import Iterable

import numpy as np

import usmem
from usmem.bench.cases import Case
from usmem.bench.compilers import Compiled, compiled_calls
from usmem.bench.peers import Call, PyTorch, is_builtin, peers_on
from usmem.bench.rows import OURS, Row
from usmem.bench.session import Bench

PLAIN = "plain copy"
_PAGE = 4096


def address_of(array: usmem.Array) -> int:
    return int(np.from_dlpack(array).ctypes.data)


def memcpy_calls(dst: int, src: int, nbytes: int) -> dict[str, Call]:
    """The C library's copy, whose speed depends on the relative alignment: take the better.

    `dst` must have a page to spare.
    """
    return {
        f"memcpy {shift}": _memcpy(dst + (src - dst + shift) % _PAGE, src, nbytes)
        for shift in (0, _PAGE // 2)
    }


def _memcpy(dst: int, src: int, nbytes: int) -> Call:
    return lambda: ctypes.memmove(dst, src, nbytes)


def keep_best(seconds: dict[str, float], name: str) -> dict[str, float]:
    """Replaces the times whose names begin with `name` by the least of them."""
    variants = [seconds.pop(key) for key in list(seconds) if key.startswith(name)]
    return {**seconds, name: min(variants)}


class Arena:
    """We write to `ours`, peers to `theirs` and plain copies to `plain`: none hides a fault."""

    def __init__(self, bench: Bench, queue: usmem.Queue, nbytes: int) -> None:
        self.bench, self.queue, self.nbytes = bench, queue, nbytes
        self.on_host = is_builtin(queue)
        self.ceiling = "memcpy" if self.on_host else PLAIN
        self.peer_names = ("NumPy", "PyTorch") if self.on_host else ("CuPy", "PyTorch")
        self.peers = peers_on(queue)
        self.random = bench.random_bytes(nbytes)
        self.source, self.ours, self.theirs, self.plain = (
            usmem.zeros(nbytes + _PAGE, "uint8", queue=queue) for _ in range(4)
        )
        usmem.copy(self.source[:nbytes], self.random)

    @classmethod
    def holding(cls, bench: Bench, queue: usmem.Queue, cases: Iterable[Case]) -> "Arena":
        """The arena of the last group, if that is on the same device and is large enough."""
        nbytes = max(case.source_bytes for case in cases)
        kept = bench.keep("arena", list[Arena])
        if not kept or kept[0].queue != queue or kept[0].nbytes < nbytes:
            kept.clear()
            kept.append(cls(bench, queue, nbytes))
        return kept[0]

    def poison(self, case: Case) -> None:
        self.ours[: case.nbytes].fill(0xA5)

    def our_call(self, case: Case) -> Call:
        dst, src = case.result(self.ours), case.source(self.source)
        return lambda: usmem.copy(dst, src)

    def peer_calls(self, case: Case) -> dict[str, Call]:
        dst, src = case.result(self.theirs), case.source(self.source)
        return {peer.name: peer.copier(peer.view(dst), peer.view(src)) for peer in self.peers}

    def compiler_calls(self, case: Case) -> contextlib.AbstractContextManager[dict[str, Compiled]]:
        """Compiling takes seconds for each case, so a quick run has none."""
        if self.bench.quick or not (self.on_host or self.queue.device.filter_string[:5] == "cuda:"):
            return contextlib.nullcontext({})
        torch = next((peer.torch for peer in self.peers if isinstance(peer, PyTorch)), None)
        dst, whole = case.result(self.plain), case.whole(self.source)
        return compiled_calls(case, dst, whole, "cpu" if self.on_host else "gpu", torch)

    def plain_calls(self, nbytes: int) -> dict[str, Call]:
        """Plain copies by usmem and by the peers, with all their threads."""
        dst, src = self.plain[:nbytes], self.source[:nbytes]
        calls: dict[str, Call] = {PLAIN: lambda: usmem.copy(dst, src)}
        for peer in self.peers:
            calls[f"{PLAIN} {peer.name}"] = peer.copier(peer.view(dst), peer.view(src))
        return calls

    def ceiling_calls(self, nbytes: int) -> dict[str, Call]:
        if not self.on_host:
            return self.plain_calls(nbytes)
        return memcpy_calls(address_of(self.plain), address_of(self.source), nbytes)

    def is_right(self, case: Case, peers_have_run: bool = False) -> bool:
        """Whether `ours` holds the case's result. Compares bytes: random floats include NaNs."""
        ours, theirs = self.ours[: case.nbytes], self.theirs[: case.nbytes]
        if not self.peers:
            expected = np.ascontiguousarray(case.source(self.random))
            return bool(np.array_equal(usmem.asnumpy(ours), expected.reshape(-1).view(np.uint8)))
        judge = self.peers[-1]
        if not peers_have_run:
            self.peer_calls(case)[judge.name]()
        return judge.equal(judge.view(ours), judge.view(theirs))

    def agrees(self, case: Case, result: object) -> bool:
        """Whether a sample of a compiler's result is as ours. It may change the bits of a NaN."""
        step = case.nbytes >> 18 | 1
        ours, theirs = (
            usmem.asnumpy(array.reshape(-1)[::step])
            for array in (case.result(self.ours), usmem.from_dlpack(result))
        )
        return bool(np.array_equal(ours, theirs, equal_nan=True))

    def measure(self, row: Row, case: Case, with_compilers: bool = False) -> None:
        """Fills the row with the rates of the case: ours, the peers' and the plain copy's."""
        self.poison(case)
        calls = {OURS: self.our_call(case), **self.ceiling_calls(case.nbytes)}
        settles = self.on_host and len(self.peers) > 1
        with (
            self.compiler_calls(case) if with_compilers else contextlib.nullcontext({}) as compiled
        ):
            calls |= self.peer_calls(case) | compiled
            seconds = self.bench.time_calls(calls, settles, rehearses=not self.on_host)
            row.check(self.is_right(case, peers_have_run=True))
            for name, call in compiled.items():
                row.check(self.agrees(case, call()), f"the result of {name} is wrong")
        self._record(row, case, keep_best(seconds, self.ceiling))

    def measure_beside_plain_copy(self, row: Row, case: Case) -> None:
        """Without the peers' layout changes, which take most of the time."""
        self.poison(case)
        plain = self.plain_calls(case.nbytes)
        if self.on_host:
            # The peers' plain copies are slower there, and their threads spin on afterwards.
            plain = {PLAIN: plain[PLAIN]}
        seconds = self.bench.time_calls(
            {OURS: self.our_call(case), **plain}, rehearses=not self.on_host
        )
        row.check(self.is_right(case))
        self._record(row, case, keep_best(seconds, PLAIN))

    def _record(self, row: Row, case: Case, seconds: dict[str, float]) -> None:
        # A device's rates are quoted for bytes read plus written, and memcpy's for bytes copied.
        row.times(seconds, case.nbytes * (1 if self.on_host else 2))
        row.details.update(source=case.describe(), bytes=case.nbytes)
