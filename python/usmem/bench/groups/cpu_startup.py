"""Start-up time and size."""

import functools
import subprocess
import sys
import zlib
from pathlib import Path

import usmem
from usmem.bench import MIB, OURS, Bench, Skip

_FIRST_ALLOCATION = """
import usmem
assert usmem.memory.MemoryUSMDevice(4096, queue=usmem.Queue("builtin")).nbytes == 4096
"""


def _seconds_in_new_process(code: str) -> float:
    script = f"from time import perf_counter as now\nstart = now()\n{code}\nprint(now() - start)"
    return float(subprocess.check_output([sys.executable, "-c", script], timeout=60))


def run(bench: Bench) -> None:
    with bench.row("import, then a first allocation") as row:
        programs = {OURS: _FIRST_ALLOCATION, "import numpy": "import numpy"}
        samplers = {
            name: functools.partial(_seconds_in_new_process, code)
            for name, code in programs.items()
        }
        row.times(bench.medians(samplers))
        row.costs("import numpy", at_most=1 / 3)

    with bench.row("the package, compressed as in a wheel") as row:
        package = Path(usmem.__file__).parent
        if not (package / "lib").is_dir():
            raise Skip("usmem is running from a build tree")
        files = [path for path in package.rglob("*") if path.is_file() and path.suffix != ".pyc"]
        compressed = sum(len(zlib.compress(path.read_bytes())) for path in files)
        installed = sum(path.stat().st_size for path in files)
        row.record({OURS: compressed, "limit": 5 * MIB, "installed": installed}, "B")
        row.costs("limit", at_most=1)
