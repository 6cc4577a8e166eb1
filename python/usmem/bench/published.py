"""The 57 float32 transpositions that tensor libraries are compared on, restated for C order.

The extents and permutations are those of the benchmark of TTC (Springer, Sankaran and Bientinesi,
2016), which HPTT (Springer, Su and Bientinesi, 2017) uses too.
"""

import math

from usmem.bench.cases import Case

# Three shapes of about 200 MiB for each permutation.
_SHAPES: dict[tuple[int, ...], list[tuple[int, ...]]] = {
    (1, 0): [(7264, 7264), (1216, 43408), (43408, 1216)],
    (1, 0, 2): [(384, 384, 368), (384, 64, 2144), (2307, 64, 368)],
    (0, 2, 1): [(355, 384, 384), (59, 384, 2320), (59, 2320, 384)],
    (2, 1, 0): [(384, 355, 384), (384, 59, 2320), (2320, 59, 384)],
    (2, 1, 0, 3): [(96, 75, 96, 80), (96, 75, 16, 464), (582, 75, 16, 80)],
    (3, 0, 2, 1): [(75, 96, 75, 96), (75, 96, 12, 608), (75, 608, 12, 96)],
    (2, 0, 3, 1): [(75, 96, 75, 96), (75, 96, 12, 608), (75, 608, 12, 96)],
    (1, 0, 3, 2): [(75, 75, 96, 96), (75, 12, 96, 608), (75, 12, 608, 96)],
    (3, 2, 1, 0): [(96, 75, 75, 96), (96, 75, 12, 608), (608, 75, 12, 96)],
    (1, 3, 2, 0, 4): [(48, 28, 28, 48, 32), (48, 28, 28, 8, 176), (298, 28, 28, 8, 32)],
    (4, 0, 3, 2, 1): [(28, 48, 28, 28, 48), (28, 48, 28, 4, 352), (28, 352, 28, 4, 48)],
    (1, 3, 0, 4, 2): [(28, 28, 48, 28, 48), (28, 28, 48, 4, 352), (28, 28, 352, 4, 48)],
    (2, 0, 4, 1, 3): [(28, 28, 28, 48, 48), (28, 28, 4, 48, 352), (28, 28, 4, 352, 48)],
    (4, 3, 2, 1, 0): [(48, 28, 28, 28, 48), (48, 28, 28, 4, 352), (352, 28, 28, 4, 48)],
    (4, 1, 0, 3, 2, 5): [
        (15, 15, 32, 15, 32, 16),
        (15, 15, 32, 15, 10, 48),
        (15, 15, 103, 15, 10, 16),
    ],
    (1, 4, 0, 5, 3, 2): [
        (15, 15, 32, 15, 15, 32),
        (15, 15, 32, 15, 5, 112),
        (15, 15, 112, 15, 5, 32),
    ],
    (2, 0, 4, 1, 5, 3): [
        (15, 15, 15, 32, 15, 32),
        (15, 15, 15, 32, 5, 112),
        (15, 15, 15, 112, 5, 32),
    ],
    (1, 5, 4, 0, 3, 2): [
        (15, 15, 32, 15, 15, 32),
        (15, 15, 32, 15, 5, 112),
        (15, 15, 112, 15, 5, 32),
    ],
    (5, 4, 3, 2, 1, 0): [
        (32, 15, 15, 15, 15, 32),
        (32, 15, 15, 15, 5, 112),
        (112, 15, 15, 15, 5, 32),
    ],
}


def _scaled(shape: tuple[int, ...], scale: float) -> tuple[int, ...]:
    extents = list(shape)
    while math.prod(extents) > max(scale * math.prod(shape), 2 ** len(shape)):
        longest = extents.index(max(extents))
        extents[longest] = max(2, extents[longest] // 2)
    return tuple(extents)


def published_cases(scale: float = 1) -> list[Case]:
    """Below a scale of 1, the longest axes are halved."""
    return [
        Case(f"{shape} by {axes}", "float32", _scaled(shape, scale), axes)
        for axes, shapes in _SHAPES.items()
        for shape in shapes
    ]
