"""A table of random rows, indices into it, and the check of what was taken from it."""

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

import usmem
from usmem.bench.data import MIB
from usmem.bench.rows import OURS, Row
from usmem.bench.session import Bench

Indices = NDArray[np.int64]


def random_table(nbytes: int) -> NDArray[np.float32]:
    """Flat, in pageable memory. Its period is a prime, so no two rows of one length are alike."""
    table = np.empty(nbytes // 4, np.float32)
    period = np.random.default_rng(2).random(min(8_388_617, table.size), np.float32)
    whole = table.size // period.size * period.size
    usmem.copy(table[:whole].reshape(-1, period.size), period)
    table[whole:] = period[: table.size - whole]
    return table


def in_rows(flat: Any, row_bytes: int) -> Any:
    width = row_bytes // 4
    return flat[: flat.shape[0] // width * width].reshape((-1, width))


def random_indices(rows: int, count: int) -> list[Indices]:
    """Several lists, so that no call finds the last one's rows in a cache."""
    return list(np.random.default_rng(count).integers(0, rows, (4, count)))


def in_turn(work: Callable[[Any], object], lists: list[Any]) -> Callable[[], object]:
    turns = itertools.cycle(lists)
    return lambda: work(next(turns))


def holds_rows(found: Any, table: NDArray[Any], indices: Indices) -> bool:
    """Compares a part at a time, which needs no second result."""
    step = max(1, 16 * MIB // table[0].nbytes)
    return len(found) == len(indices) and all(
        np.array_equal(usmem.asnumpy(found[at : at + step]), table[indices[at : at + step]])
        for at in range(0, len(indices), step)
    )


def measure_growth(
    bench: Bench, row: Row, table: NDArray[Any], count: int, take: Callable[[Indices], Any]
) -> None:
    many, few = (random_indices(len(table), size) for size in (count, max(count // 10, 1)))
    row.times(bench.time_calls({OURS: in_turn(take, many), "a tenth": in_turn(take, few)}))
    row.check(holds_rows(take(few[0]), table, few[0]))
    row.costs("a tenth", at_most=12)
