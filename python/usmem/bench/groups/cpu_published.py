"""The 57 transpositions of the TTC and HPTT papers, on the built-in CPU."""

from usmem.bench import Bench
from usmem.bench.arena import Arena
from usmem.bench.layouts import measure_published
from usmem.bench.published import published_cases


def run(bench: Bench) -> None:
    cases = published_cases(bench.scale)
    arena = Arena.holding(bench, bench.cpu_queue(), cases)
    measure_published(bench, arena, cases, mean=0.82, worst=0.64)
