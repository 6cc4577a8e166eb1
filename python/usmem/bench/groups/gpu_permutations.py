"""Seeded random permutations on the GPU."""

from usmem.bench import MIB, Bench
from usmem.bench.cases import random_cases
from usmem.bench.layouts import gpu_arena, measure_permutations


def run(bench: Bench) -> None:
    cases = random_cases(25 if bench.quick else 100, bench.size(512 * MIB))
    measure_permutations(bench, gpu_arena(bench), cases)
