"""Time and extra memory at ten times the size, on the GPU."""

import usmem
from usmem.bench import GIB, Bench
from usmem.bench.cases import Case
from usmem.bench.layouts import gpu_arena, measure_growth
from usmem.bench.peers import Call


def run(bench: Bench) -> None:
    arena, nbytes = gpu_arena(bench), bench.size(GIB)

    def upload(case: Case) -> Call:
        dst, src = case.result(arena.ours), case.source(arena.random)
        return lambda: usmem.copy(dst, src)

    measure_growth(bench, arena, "transpose", nbytes, arena.our_call)
    measure_growth(bench, arena, "upload and transpose", nbytes, upload)
