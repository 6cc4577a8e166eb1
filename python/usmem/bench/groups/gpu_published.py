"""The 57 transpositions of the TTC and HPTT papers, on the GPU."""

from usmem.bench import Bench
from usmem.bench.layouts import gpu_arena, measure_published
from usmem.bench.published import published_cases


def run(bench: Bench) -> None:
    measure_published(bench, gpu_arena(bench), published_cases(bench.scale), mean=0.92, worst=0.8)
