"""Allocation from C++ on the built-in CPU."""

import json
import subprocess
from pathlib import Path

from usmem import _usmem
from usmem.bench import OURS, Bench


def run(bench: Bench) -> None:
    program = Path(_usmem._runtime_directory()) / "usmem_allocation_bench"
    most = max(1000, round(1_000_000 * bench.scale))
    command = [str(program), str(most), "5" if bench.quick else "21"]
    finished = subprocess.run(command, capture_output=True, text=True, timeout=120)
    if finished.returncode != 0:
        raise RuntimeError(f"{program.name} failed: {finished.stderr.strip()}")
    seconds = json.loads(finished.stdout)

    with bench.row("allocate and free 4 KiB, usmem::Memory") as row:
        row.times({OURS: seconds["memory"], "malloc": seconds["malloc"]})
        row.costs("malloc", at_most=2.5)
    with bench.row("the same by address, usmem_malloc") as row:
        row.times({OURS: seconds["pointer"], "malloc": seconds["malloc"]})
        row.costs("malloc", at_most=2.5)
    few = "among 1,000"
    with bench.row(f"allocate and free among {most:,} live blocks") as row:
        row.times({OURS: seconds["among_many"], few: seconds["among_few"]})
        row.costs(few, at_most=2)
    with bench.row(f"replace the oldest of {most:,} live blocks") as row:
        row.times({OURS: seconds["oldest_of_many"], few: seconds["oldest_of_few"]})
        row.costs(few, at_most=2)
