"""Time at ten times the count, for calls that leave something pending or alive."""

import timeit
from collections.abc import Callable
from functools import partial
from types import SimpleNamespace

import numpy as np

import usmem
from usmem.bench.rows import OURS, Skip, WrongResult
from usmem.bench.session import Bench

_MOST_GROWTH = 1.2  # twelve times the time


def _expect(right: object) -> None:
    if not right:
        raise WrongResult("the result is wrong")


def _seconds(work: Callable[[], object]) -> float:
    """timeit turns Python's collector off, whose own cost grows with the live objects."""
    return timeit.timeit(work, number=1)


def _copies_on_new_queues(queue: usmem.Queue, count: int) -> float:
    x, y = usmem.full(16, 7, queue=queue), usmem.zeros(16, "int64", queue=queue)

    def work() -> None:
        for _ in range(count):
            usmem.copy_async(y, x, queue=usmem.Queue(queue.device))
        _expect(y.tolist() == [7] * 16)

    return _seconds(work)


def _waits_beside_a_backlog(queue: usmem.Queue, count: int) -> float:
    """As many waits on an idle queue as another has copies of dropped arrays pending."""
    busy, idle = usmem.Queue(queue.device), usmem.Queue(queue.device)
    y = usmem.zeros(16, "int64", queue=busy)
    ballast = usmem.empty(1 << 24, "uint8", queue=busy)
    # Enough work at the head of the queue to outlast the measurement.
    for _ in range(count // 100 + 10):
        head = usmem.copy_async(ballast[::2], np.ones(1, "uint8"), queue=busy)
    for number in range(count):
        usmem.copy_async(y, np.full(16, number), queue=busy)
    seconds = timeit.timeit(idle.wait, number=count)
    if head.is_complete:
        raise Skip("the backlog was gone before the waits were over")
    _expect(y.tolist() == [count - 1] * 16)
    return seconds


def _imports_of_live_views(queue: usmem.Queue, count: int) -> float:
    views = [usmem.asarray(row) for row in np.arange(count * 4).reshape(count, 4)]

    def work() -> None:
        for view in views:
            interface = view.__sycl_usm_array_interface__
            imported = usmem.asarray(SimpleNamespace(__sycl_usm_array_interface__=interface))
        _expect(imported.tolist() == views[-1].tolist())

    return _seconds(work)


_CASES: list[tuple[str, int, Callable[[usmem.Queue, int], float]]] = [
    ("copies, each on a new queue", 600, _copies_on_new_queues),
    ("idle waits, beside as many pending copies", 500, _waits_beside_a_backlog),
    ("imports of live views by the SYCL interface", 1500, _imports_of_live_views),
]


def measure_counts(bench: Bench, queue: usmem.Queue) -> None:
    for work, usual, measure in _CASES:
        count = max(10, round(usual * min(bench.scale, 1)))
        scaled = f"10 × that of {count:,}"
        with bench.row(f"{10 * count:,} {work}") as row:
            seconds = bench.medians(
                {OURS: partial(measure, queue, 10 * count), scaled: partial(measure, queue, count)},
                rounds=7,
            )
            row.times({OURS: seconds[OURS], scaled: 10 * seconds[scaled]})
            row.costs(scaled, at_most=_MOST_GROWTH)
