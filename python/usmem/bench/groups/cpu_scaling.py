"""Time and extra memory at ten times the size or count, on the built-in CPU."""

from usmem.bench import GIB, Bench
from usmem.bench.arena import Arena
from usmem.bench.cases import transpose_case
from usmem.bench.counts import measure_counts
from usmem.bench.layouts import measure_growth


def run(bench: Bench) -> None:
    nbytes = bench.size(GIB)
    arena = Arena.holding(bench, bench.cpu_queue(), [transpose_case(nbytes)])
    measure_growth(bench, arena, "transpose", nbytes, arena.our_call)
    measure_counts(bench, bench.cpu_queue())
