"""Random bytes on one device, and the destinations that every layout change there shares."""

import ctypes
from collections.abc import Iterable

import numpy as np

import usmem
from usmem.bench.cases import Case
from usmem.bench.peers import Call, is_builtin, peers_on
from usmem.bench.rows import OURS, Row
from usmem.bench.session import Bench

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
        self.ceiling = "memcpy" if self.on_host else "plain copy"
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

    def ceiling_calls(self, nbytes: int) -> dict[str, Call]:
        dst, src = self.plain[:nbytes], self.source[:nbytes]
        if self.on_host:
            return memcpy_calls(address_of(dst), address_of(src), nbytes)
        calls: dict[str, Call] = {self.ceiling: lambda: usmem.copy(dst, src)}
        for peer in self.peers:
            calls[f"{self.ceiling} {peer.name}"] = peer.copier(peer.view(dst), peer.view(src))
        return calls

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

    def measure(self, row: Row, case: Case) -> None:
        """Fills the row with the rates of the case: ours, the peers' and the plain copy's."""
        self.poison(case)
        calls = {OURS: self.our_call(case), **self.ceiling_calls(case.nbytes)}
        settles = self.on_host and len(self.peers) > 1
        seconds = self.bench.time_calls({**calls, **self.peer_calls(case)}, settles)
        row.check(self.is_right(case, peers_have_run=True))
        # A device's rates are quoted for bytes read plus written, and memcpy's for bytes copied.
        row.times(keep_best(seconds, self.ceiling), case.nbytes * (1 if self.on_host else 2))
        row.details.update(source=case.describe(), bytes=case.nbytes)
