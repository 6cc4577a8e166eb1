"""What the groups for batches share: separate images, and how a batch's time grows."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

import usmem
from usmem.bench import OURS, Bench, Row

IMAGE = (224, 224, 3)
_DEVIATION = np.array([0.229, 0.224, 0.225])
SCALE = (1 / 255 / _DEVIATION).astype(np.float32)
BIAS = (-np.array([0.485, 0.456, 0.406]) / _DEVIATION).astype(np.float32)


def scaled_count(bench: Bench, count: int) -> int:
    return max(4, round(count * min(bench.scale, 1)))


def separate_images(bench: Bench) -> list[NDArray[np.uint8]]:
    count = scaled_count(bench, 512)
    pixels = bench.random_bytes(count * math.prod(IMAGE)).reshape(count, *IMAGE)
    return [image.copy() for image in pixels]


def has_normalised(batch: NDArray[Any], images: list[NDArray[np.uint8]]) -> bool:
    """NumPy is slow to make float16, so it works out each channel's 256 results once."""
    results = (np.arange(256, dtype=np.float32)[:, None] * SCALE + BIAS).astype(batch.dtype)
    return all(
        np.array_equal(found[channel], results[:, channel][image[..., channel]])
        for found, image in zip(batch, images, strict=True)
        for channel in range(3)
    )


def growth(bench: Bench, row: Row, place: Callable[[NDArray[np.float32]], usmem.Array]) -> None:
    """Host vectors to the columns of a matrix that `place` makes, all of which interleave."""
    count, length = 10 * scaled_count(bench, 2000), 16
    values = bench.random_bytes(count * length).astype(np.float32).reshape(count, length)
    calls, matrices = {}, []
    for name, some in ((OURS, values), ("a tenth of them", values[: count // 10])):
        matrices.append(place(np.zeros(some.T.shape, np.float32)))
        calls[name] = functools.partial(usmem.copy_many, list(matrices[-1].T), list(some))
    row.times(bench.time_calls(calls))
    row.check(np.array_equal(usmem.asnumpy(matrices[0]).T, values))
    row.costs("a tenth of them", at_most=12)
