"""Ten layout changes on the built-in CPU."""

from usmem.bench import MIB, Bench
from usmem.bench.arena import Arena
from usmem.bench.cases import ten_cases
from usmem.bench.layouts import Targets, measure_ten_cases


def run(bench: Bench) -> None:
    cases = ten_cases(bench.size(256 * MIB))
    arena = Arena.holding(bench, bench.cpu_queue(), cases)
    measure_ten_cases(bench, arena, cases, Targets(each=0.4, transpose=0.55, mean=0.6, peers=1))
