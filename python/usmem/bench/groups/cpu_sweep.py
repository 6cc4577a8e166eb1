"""A seeded sweep of layouts, sizes and types on the built-in CPU, beside numpy.copyto."""

import math
import random
import statistics
import timeit
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import usmem
from usmem.bench import KIB, MIB, Bench, size_text

_SEED = 18
_TYPES = ("u1", "i2", "f4", "f8", "c16")
_SIZES = (KIB, 4 * KIB, 16 * KIB, 64 * KIB, 256 * KIB, MIB, 8 * MIB)
_LARGE = 16 * KIB
# How much slower than NumPy a case may be, from _LARGE up and below it.
_MOST_SLOWDOWN = {True: 1.5, False: 2.0}

View = NDArray[Any]


class _Maker:
    """Makes one case's arrays, whose destination has about `count` elements."""

    def __init__(self, bench: Bench, draw: random.Random, dtype: str, nbytes: int) -> None:
        self._bench, self.draw, self._dtype = bench, draw, np.dtype(dtype)
        self.count = nbytes // self._dtype.itemsize

    def shape(self, rank: int, *last: int) -> tuple[int, ...]:
        """`rank` extents of the same order of size, and then `last`."""
        left = self.count / math.prod(last)
        extents = []
        for still in range(rank, 1, -1):
            extents.append(max(2, round(left ** (1 / still) * 2 ** self.draw.uniform(-1, 1))))
            left /= extents[-1]
        return (*extents, max(2, math.ceil(left)), *last)

    def new(self, shape: tuple[int, ...], swapped: bool = False, shift: int = 0) -> View:
        nbytes = math.prod(shape) * self._dtype.itemsize
        start = self.draw.randrange(4 * KIB)
        data = self._bench.random_bytes(start + nbytes + shift)[start:].copy()[shift:]
        return data.view(self._dtype.newbyteorder() if swapped else self._dtype).reshape(shape)

    def stepped(self, shape: tuple[int, ...], swapped: bool = False) -> View:
        step = self.draw.choice((2, 2, 3, 4, 7))
        return self.new((*shape[:-1], shape[-1] * step), swapped)[..., ::step]

    def cropped(self, shape: tuple[int, ...]) -> View:
        return self.new((*shape[:-1], shape[-1] + self.draw.randint(1, 9)))[..., -shape[-1] :]

    def short(self) -> int:
        return self.draw.randint(2, 7)

    def into_new(self, src: View) -> tuple[View, View]:
        return self.new(src.shape), src

    def from_new(self, dst: View, swapped: bool = False) -> tuple[View, View]:
        return dst, self.new(dst.shape, swapped)

    def permuted(self, rank: int) -> tuple[View, View]:
        axes = list(range(rank))
        while axes == sorted(axes):
            self.draw.shuffle(axes)
        return self.into_new(self.new(self.shape(rank)).transpose(axes))

    def repeated(self, dst: View, along: tuple[int, ...]) -> tuple[View, View]:
        return dst, self.new(tuple(1 if a in along else n for a, n in enumerate(dst.shape)))


def _within(array: View, dst: Any, src: Any) -> tuple[View, View]:
    return array[dst], array[src]


_S = np.s_
_KINDS: dict[str, Callable[[_Maker], tuple[View, View]]] = {
    "contiguous": lambda m: m.into_new(m.new(m.shape(2))),
    "unaligned": lambda m: m.into_new(m.new(m.shape(1), shift=1)),
    "transposed": lambda m: m.permuted(2),
    "3 axes permuted": lambda m: m.permuted(3),
    "5 axes permuted": lambda m: m.permuted(5),
    "channels split": lambda m: m.into_new(m.new(m.shape(1, m.short())).T),
    "channels joined": lambda m: m.from_new(m.new(m.shape(1, m.short())).T),
    "channels reversed": lambda m: m.into_new(m.new(m.shape(2, m.short()))[..., ::-1]),
    "from steps": lambda m: m.into_new(m.stepped(m.shape(2))),
    "into steps": lambda m: m.from_new(m.stepped(m.shape(2))),
    "between steps": lambda m: (m.stepped(shape := m.shape(1)), m.stepped(shape)),
    "transposed into steps": lambda m: m.from_new(m.stepped(m.shape(2)).T),
    "from a crop": lambda m: m.into_new(m.cropped(m.shape(2))),
    "into a crop": lambda m: m.from_new(m.cropped(m.shape(2))),
    "short rows of a crop": lambda m: m.into_new(m.cropped(m.shape(1, m.short()))),
    "each row flipped": lambda m: m.into_new(m.new(m.shape(2))[:, ::-1]),
    "rows in reverse": lambda m: m.into_new(m.new(m.shape(2))[::-1]),
    "all flipped": lambda m: m.from_new(m.new(m.shape(1))[::-1]),
    "one element broadcast": lambda m: m.repeated(m.new(m.shape(2)), (0, 1)),
    "a column broadcast": lambda m: m.repeated(m.new(m.shape(2)), (1,)),
    "a row broadcast": lambda m: m.repeated(m.new(m.shape(2)), (0,)),
    "a pixel broadcast": lambda m: m.repeated(m.new(m.shape(1, m.short())), (0,)),
    "grey to channels": lambda m: m.repeated(m.new(m.shape(1, m.short())), (1,)),
    "a column broadcast into steps": lambda m: m.repeated(m.stepped(m.shape(2)), (1,)),
    "byte swap": lambda m: m.into_new(m.new(m.shape(1), swapped=True)),
    "byte swap into steps": lambda m: m.from_new(m.stepped(m.shape(2)), swapped=True),
    "byte swap from steps": lambda m: m.into_new(m.stepped(m.shape(2), swapped=True)),
    "byte swap of a crop": lambda m: m.from_new(m.cropped(m.shape(2)), swapped=True),
    "byte swap, transposed": lambda m: m.into_new(m.new(m.shape(2), swapped=True).T),
    "x[::2] = x[1::2]": lambda m: _within(m.new((2 * m.count,)), _S[::2], _S[1::2]),
    "m[:, 0] = m[:, 1]": lambda m: _within(m.new((m.count, m.short())), _S[:, 0], _S[:, 1]),
    "left half = right half": lambda m: _within(
        m.new(((shape := m.shape(2))[0], 2, shape[1])), _S[:, 0], _S[:, 1]
    ),
    "x[1:] = x[:-1]": lambda m: _within(m.new((m.count + 1,)), _S[1:], _S[:-1]),
    "x[:-1] = x[1:]": lambda m: _within(m.new((m.count + 1,)), _S[:-1], _S[1:]),
    "flipped in place": lambda m: _within(m.new(m.shape(2)), _S[:], _S[:, ::-1]),
}


class _Result(NamedTuple):
    slowdown: float
    is_large: bool
    name: str


def _slowdown(dst: View, src: View, rounds: int) -> float:
    """Our time over NumPy's, each the median of turns that last about 0.2 ms, or one call."""
    names = {"ours": usmem.copy, "theirs": np.copyto, "dst": dst, "src": src}
    timers = [timeit.Timer(f"{name}(dst, src)", globals=names) for name in ("ours", "theirs")]
    number = max(1, int(2e-4 / max(timer.timeit(1) for timer in timers)))
    ours, theirs = zip(*([t.timeit(number) for t in timers] for _ in range(rounds)), strict=True)
    return float(statistics.median(ours) / statistics.median(theirs))


def _is_copied_rightly(dst: View, src: View) -> bool:
    expected = np.broadcast_to(src, dst.shape).astype(dst.dtype).tobytes()
    usmem.copy(dst, src)
    return dst.tobytes() == expected


def _cases(bench: Bench, kind: str) -> Iterator[tuple[str, View, View]]:
    draw = random.Random(f"{_SEED} {kind}")
    for dtype in _TYPES[kind.startswith("byte swap") :]:
        for nbytes in _SIZES:
            if nbytes <= max(_LARGE, bench.size(_SIZES[-1])):
                dst, src = _KINDS[kind](_Maker(bench, draw, dtype, nbytes))
                yield f"{dst.dtype.name} {dst.shape}, {size_text(nbytes)}", dst, src


def run(bench: Bench) -> None:
    results: list[_Result] = []
    for kind in _KINDS:
        with bench.row(f"{kind}, geometric mean") as row:
            found = []
            for name, dst, src in _cases(bench, kind):
                row.check(_is_copied_rightly(dst, src), f"the result is wrong for {name}")
                slowdown = _slowdown(dst, src, 3 if bench.quick else 7)
                found.append(_Result(slowdown, dst.nbytes >= _LARGE, f"{kind}: {name}"))
            row.summarise(1 / statistics.geometric_mean(one.slowdown for one in found), "NumPy")
            row.details["time over NumPy's"] = {one.name: one.slowdown for one in found}
            results += found
    for is_large, most in _MOST_SLOWDOWN.items():
        sized = [one for one in results if one.is_large == is_large]
        sizes = f"from {size_text(_LARGE)} up" if is_large else f"below {size_text(_LARGE)}"
        with bench.row(f"worst of {len(sized):,} cases {sizes}") as row:
            worst = max(sized)
            row.summarise(1 / worst.slowdown, "NumPy", at_least=1 / most)
            row.note = worst.name
