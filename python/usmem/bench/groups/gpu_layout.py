"""Ten layout changes on the GPU."""

from usmem.bench import GIB, Bench
from usmem.bench.cases import ten_cases
from usmem.bench.layouts import Targets, gpu_arena, measure_ten_cases


def run(bench: Bench) -> None:
    targets = Targets(each=0.65, transpose=0.8, mean=0.8, peers=None)
    measure_ten_cases(bench, gpu_arena(bench), ten_cases(bench.size(GIB)), targets)
