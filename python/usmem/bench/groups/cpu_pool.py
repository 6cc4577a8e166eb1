"""The pool of the built-in CPU."""

from usmem.bench import Bench
from usmem.bench.pools import measure_pool


def run(bench: Bench) -> None:
    measure_pool(bench, bench.cpu_queue().device)
