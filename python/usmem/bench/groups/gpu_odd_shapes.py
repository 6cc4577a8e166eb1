"""Layout changes of odd shapes on the GPU, beside the compilers."""

from usmem.bench import GIB, Bench
from usmem.bench.cases import odd_cases
from usmem.bench.layouts import gpu_arena, measure_odd_cases


def run(bench: Bench) -> None:
    measure_odd_cases(bench, gpu_arena(bench), odd_cases(bench.size(GIB)))
