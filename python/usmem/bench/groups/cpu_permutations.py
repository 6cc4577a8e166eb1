"""Seeded random permutations on the built-in CPU."""

from usmem.bench import MIB, Bench
from usmem.bench.arena import Arena
from usmem.bench.cases import random_cases
from usmem.bench.layouts import measure_permutations


def run(bench: Bench) -> None:
    cases = random_cases(25 if bench.quick else 100, bench.size(64 * MIB))
    measure_permutations(bench, Arena.holding(bench, bench.cpu_queue(), cases), cases)
