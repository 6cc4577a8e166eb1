"""The layout changes that are measured."""

import math
import random
from dataclasses import dataclass
from typing import Any

from usmem.bench.data import GIB

ITEMSIZES = {"uint8": 1, "float16": 2, "float32": 4, "float64": 8, "complex128": 16}


@dataclass(frozen=True)
class Case:
    """A C-ordered source, whose axes are permuted into a C-ordered destination."""

    name: str
    dtype: str
    shape: tuple[int, ...]
    axes: tuple[int, ...]
    margin: int = 0  # elements left out at both ends of every axis

    @property
    def source_bytes(self) -> int:
        return math.prod(self.shape) * ITEMSIZES[self.dtype]

    @property
    def result_shape(self) -> tuple[int, ...]:
        return tuple(self.shape[axis] - 2 * self.margin for axis in self.axes)

    @property
    def nbytes(self) -> int:
        return math.prod(self.result_shape) * ITEMSIZES[self.dtype]

    @property
    def inner(self) -> tuple[slice, ...]:
        return tuple(slice(self.margin, extent - self.margin) for extent in self.shape)

    def whole(self, flat: Any) -> Any:
        """The C-ordered source, over the first bytes of a usmem or NumPy byte array."""
        return flat[: self.source_bytes].view(self.dtype).reshape(self.shape)

    def source(self, flat: Any) -> Any:
        """The view to be copied."""
        return self.whole(flat)[self.inner].transpose(self.axes)

    def result(self, flat: Any) -> Any:
        return flat[: self.nbytes].view(self.dtype).reshape(self.result_shape)

    def describe(self) -> str:
        return " × ".join(map(str, self.shape))


def transpose_case(nbytes: int) -> Case:
    side = max(2, math.isqrt(nbytes // 4))
    return Case("transpose float32", "float32", (side, side), (1, 0))


def image_case(nbytes: int) -> Case:
    shape = (max(1, 128 * nbytes // GIB), 1080, 1920, 3)
    return Case("NHWC → NCHW uint8", "uint8", shape, (0, 3, 1, 2))


def ten_cases(nbytes: int) -> list[Case]:
    """Each of about `nbytes`. They are defined at 1 GiB, and shrink by their batch or sides."""
    share = nbytes / GIB
    n = transpose_case(nbytes).shape[0]
    batch, tokens = max(1, round(32 * share)), max(2, min(4096, round(4096 * 32 * share)))
    images = max(1, round(256 * share))
    side5, side3 = max(2, round(48 * share ** (1 / 5))), round(640 * share ** (1 / 3)) + 2
    return [
        transpose_case(nbytes),
        Case("transpose float32, odd", "float32", (n - 1, n + 1), (1, 0)),
        Case("transpose float16", "float16", (n, 2 * n), (1, 0)),
        Case("transpose uint8", "uint8", (2 * n, 2 * n), (1, 0)),
        Case("transpose float64", "float64", (n // 2, n), (1, 0)),
        Case("NCHW → NHWC float16", "float16", (images, 128, 128, 128), (0, 2, 3, 1)),
        image_case(nbytes),
        Case("swap axes 1 and 2, float16", "float16", (batch, tokens, 32, 128), (0, 2, 1, 3)),
        Case("reverse five axes, float32", "float32", (side5,) * 5, (4, 3, 2, 1, 0)),
        Case("interior of three axes, float32", "float32", (side3,) * 3, (0, 1, 2), margin=1),
    ]


def random_cases(count: int, nbytes: int, seed: int = 1) -> list[Case]:
    """Permutations of about `nbytes`: ranks 2 to 6, uneven extents, every element size."""
    generator = random.Random(seed)
    cases = []
    for index in range(count):
        rank, dtype = 2 + index % 5, list(ITEMSIZES)[index // 5 % 5]
        # Each axis takes a random share of the size's logarithm, so some are short.
        weights = [generator.uniform(0.15, 1) for _ in range(rank)]
        elements = nbytes / ITEMSIZES[dtype]
        shape = [max(2, round(elements ** (weight / sum(weights)))) for weight in weights]
        longest = weights.index(max(weights))
        shape[longest] = max(2, int(elements * shape[longest] / math.prod(shape)))
        axes = list(range(rank))
        while axes == sorted(axes):
            generator.shuffle(axes)
        cases.append(Case(f"{dtype} {tuple(shape)} by {tuple(axes)}", dtype, (*shape,), (*axes,)))
    return cases


def odd_cases(nbytes: int, seed: int = 1) -> list[Case]:
    """One or two of each kind that alignment makes hard, with odd extents drawn at random."""
    generator = random.Random(seed)

    def odd(low: int, high: int) -> int:
        return generator.randint(low, high) | 1

    def case(
        kind: str, dtype: str, extents: list[int | None], axes: tuple[int, ...], margin: int = 0
    ) -> Case:
        """The extents that are None share what is left of the size, unevenly."""
        left = nbytes / ITEMSIZES[dtype] / math.prod(filter(None, extents))
        shape, free = [], extents.count(None)
        for extent in extents:
            if extent is None:
                share = left ** (1 / free) * (generator.uniform(0.6, 1.6) if free > 1 else 1)
                extent = max(1 + 2 * margin, int(share - 1) | 1)
                left, free = left / extent, free - 1
            shape.append(extent)
        return Case(f"{kind}, {dtype}", dtype, tuple(shape), axes, margin)

    side = min(1500, math.isqrt(nbytes // 48))
    six = (5, 4, 3, 2, 1, 0)

    def image() -> list[int | None]:
        return [odd(side // 7, side), odd(side // 7, side)]

    return [
        case("transpose", "uint8", [None] * 2, (1, 0)),
        case("transpose", "float16", [None] * 2, (1, 0)),
        case("transpose of an interior", "float32", [None] * 2, (1, 0), margin=1),
        case("batch of transposes", "uint8", [None, *image()], (0, 2, 1)),
        case("NHWC → NCHW", "uint8", [None, *image(), 3], (0, 3, 1, 2)),
        case("NCHW → NHWC", "uint8", [None, 3, *image()], (0, 2, 3, 1)),
        case("NCHW → NHWC", "float16", [None, 3, *image()], (0, 2, 3, 1)),
        case("HWC → WHC", "uint8", [None, None, 3], (1, 0, 2)),
        case("N × 5 → 5 × N", "float32", [None, 5], (1, 0)),
        case("5 × N → N × 5", "float32", [5, None], (1, 0)),
        case("long by short", "float16", [None, generator.randint(6, 30)], (1, 0)),
        case("short by long", "float64", [generator.randint(6, 30), None], (1, 0)),
        case("reverse three axes", "uint8", [None] * 3, (2, 1, 0)),
        case("reverse six axes", "float32", [None] * 6, six),
        case("reverse six axes", "uint8", [None] * 6, six),
        case("swap axes 1 and 2", "float16", [None, None, odd(5, 40), odd(20, 120)], (0, 2, 1, 3)),
    ]
