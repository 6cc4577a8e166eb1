"""The pool of the GPU."""

from usmem.bench import Bench
from usmem.bench.pools import measure_pool


def run(bench: Bench) -> None:
    measure_pool(bench, bench.gpu_queue().device)
