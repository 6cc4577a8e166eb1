"""The layout benchmarks, which are the same on every device but for their sizes and targets."""

import statistics
from collections.abc import Callable
from dataclasses import dataclass

import usmem
from usmem.bench.arena import PLAIN, Arena
from usmem.bench.cases import Case, odd_cases, random_cases, ten_cases, transpose_case
from usmem.bench.compilers import COMPILERS
from usmem.bench.data import GIB, MIB, extra_memory, size_text
from usmem.bench.peers import Call
from usmem.bench.published import published_cases
from usmem.bench.rows import OURS, Row
from usmem.bench.session import Bench


@dataclass(frozen=True)
class Targets:
    """Shares of a plain copy's rate, and for `peers` of the best peer's."""

    each: float
    transpose: float
    mean: float
    peers: float | None


def gpu_arena(bench: Bench) -> Arena:
    """One arena for all GPU groups, so that the random data is made and uploaded once."""
    cases = ten_cases(bench.size(GIB)) + random_cases(100, bench.size(512 * MIB))
    cases += odd_cases(bench.size(GIB)) + published_cases(bench.scale)
    return Arena.holding(bench, bench.gpu_queue(), cases)


def measure_ten_cases(bench: Bench, arena: Arena, cases: list[Case], targets: Targets) -> None:
    of_plain, of_peers = [], []
    for index, case in enumerate(cases):
        with bench.row(case.name) as row:
            arena.measure(row, case, with_compilers=True)
            at_least = targets.each if index else targets.transpose
            of_plain.append(row.faster_than(arena.ceiling, at_least))
            of_peers.append(row.faster_than(arena.peer_names + COMPILERS, targets.peers))
    _add_means(bench, arena, cases, of_plain, of_peers, targets.mean)


def measure_odd_cases(bench: Bench, arena: Arena, cases: list[Case]) -> None:
    of_plain, of_peers = [], []
    for case in cases:
        with bench.row(case.name) as row:
            arena.measure(row, case, with_compilers=True)
            of_plain.append(row.faster_than(arena.ceiling, at_least=0.75))
            of_peers.append(row.faster_than(arena.peer_names + COMPILERS, at_least=0.97))
            row.note = case.describe()
    _add_means(bench, arena, cases, of_plain, of_peers, 0.88)


def _add_means(
    bench: Bench,
    arena: Arena,
    cases: list[Case],
    of_plain: list[float | None],
    of_peers: list[float | None],
    at_least: float,
) -> None:
    with bench.row("geometric mean") as row:
        row.check(len(of_plain) == len(cases), "a case above failed")
        row.summarise(statistics.geometric_mean(filter(None, of_plain)), arena.ceiling, at_least)
        if all(of_peers):
            row.summarise(statistics.geometric_mean(filter(None, of_peers)), "best peer")
        counted = "copied" if arena.on_host else "read plus written"
        row.note = f"about {size_text(cases[0].nbytes)} each; bytes {counted}"


def measure_published(
    bench: Bench, arena: Arena, cases: list[Case], mean: float, worst: float
) -> None:
    """`mean` and `worst` are targets, as shares of a plain copy on as many threads."""
    measured: list[tuple[float, Row]] = []
    for case in cases:
        # Listed only if it fails.
        with bench.row(case.name):
            one = Row(bench.group, case.name)
            arena.measure_beside_plain_copy(one, case)
            measured.append((one.figures[OURS] / one.figures[PLAIN], one))
    with bench.row(f"geometric mean of {len(cases)}") as row:
        row.check(len(measured) == len(cases), "a case above failed")
        row.summarise(statistics.geometric_mean(share for share, _ in measured), PLAIN, mean)
        row.details["cases"] = {one.name: one.figures for _, one in measured}
    for _, one in sorted(measured, key=lambda pair: pair[0])[:1]:
        with bench.row("worst") as row:
            row.record(one.figures, one.unit)
            row.faster_than(PLAIN, worst)
            row.note = one.name


def measure_permutations(bench: Bench, arena: Arena, cases: list[Case]) -> None:
    measured: list[Row] = []
    for number, case in enumerate(cases, 1):
        # Listed only if it fails.
        with bench.row(f"{number} of {len(cases)}: {case.name}"):
            row = Row(bench.group, case.name)
            arena.measure(row, case)
            row.faster_than(arena.ceiling)
            row.faster_than(arena.peer_names)
            measured.append(row)
    with bench.row(f"median of {len(measured)}") as median:
        median.check(measured, "every case failed")
        median.note = f"about {size_text(cases[0].nbytes)} each"
        median.details["cases"] = {row.name: row.figures for row in measured}
        for index, against in enumerate((arena.ceiling, "best peer")):
            if ratios := [ratio for row in measured if (ratio := row.comparisons[index].ratio)]:
                median.summarise(statistics.median(ratios), against)
    for index, against in enumerate((arena.ceiling, "best peer")):
        if rated := [row for row in measured if row.comparisons[index].ratio]:
            worst = min(rated, key=lambda row: row.comparisons[index].ratio or 0)
            with bench.row(f"worst beside {against}") as row:
                row.record(worst.figures, worst.unit)
                row.comparisons, row.note = worst.comparisons, worst.name


def measure_growth(
    bench: Bench, arena: Arena, work: str, nbytes: int, call_for: Callable[[Case], Call]
) -> None:
    """Time and extra memory of a transpose of `nbytes`, beside those of a tenth of it."""
    small, large = transpose_case(nbytes // 10), transpose_case(nbytes)
    growth = large.nbytes / small.nbytes
    scaled = f"{growth:.0f} × that of {size_text(small.nbytes)}"

    def extra(case: Case) -> int:
        pool, call = usmem.pool(arena.queue), call_for(case)
        pool.trim()
        reserved = pool.stats().reserved
        resident = extra_memory(call)
        on_device = 0 if arena.on_host else max(0, pool.stats().reserved - reserved)
        return resident + on_device

    with bench.row(f"{work} {size_text(large.nbytes)}: time") as row:
        arena.poison(small)
        call_for(small)()
        row.check(arena.is_right(small))
        arena.poison(large)
        seconds = bench.time_calls({scaled: call_for(small), OURS: call_for(large)})
        call_for(large)()
        row.check(arena.is_right(large))
        row.times({OURS: seconds[OURS], scaled: seconds[scaled] * growth})
        row.costs(scaled, at_most=1)
    with bench.row(f"{work} {size_text(large.nbytes)}: extra memory") as row:
        # The interpreter alone moves the resident set by some pages, so 1 MiB is the resolution.
        row.record({OURS: extra(large), scaled: max(extra(small), MIB) * growth}, "B")
        row.costs(scaled, at_most=1)
        row.note = "the smaller counts as at least 1 MiB"
