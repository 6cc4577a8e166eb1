"""A plain copy on the built-in CPU, at each relative alignment."""

import functools

import numpy as np

import usmem
from usmem.bench import MIB, OURS, Bench, size_text
from usmem.bench.arena import keep_best, memcpy_calls
from usmem.bench.peers import Call

_PAGE = 4096
# Odd addresses, parts of a vector and of a cache line, and both sides of a page's aliasing.
_SHIFTS = (0, 1, 4, 16, 32, 64, 128, 512, 1024, 2048, 4032, 4095)


def run(bench: Bench) -> None:
    nbytes = bench.size(256 * MIB)
    random = bench.random_bytes(nbytes + _PAGE)
    src = random[-random.ctypes.data % _PAGE :][:nbytes]
    ours, theirs = (np.zeros(nbytes + 2 * _PAGE, np.uint8) for _ in range(2))
    ceiling = memcpy_calls(theirs.ctypes.data, src.ctypes.data, nbytes)
    for shift in _SHIFTS:
        with bench.row(f"{size_text(nbytes)}, destination {shift} bytes on") as row:
            dst, numpy_dst = (a[-a.ctypes.data % _PAGE + shift :][:nbytes] for a in (ours, theirs))
            dst.fill(0xA5)
            calls: dict[str, Call] = {
                OURS: functools.partial(usmem.copy, dst, src),
                "NumPy": functools.partial(np.copyto, numpy_dst, src),
                **ceiling,
            }
            row.times(keep_best(bench.time_calls(calls), "memcpy"), nbytes)
            row.check(np.array_equal(dst, src))
            row.faster_than("memcpy", at_least=0.9)
