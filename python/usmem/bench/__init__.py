"""The benchmarks behind `usmem bench`.

Each module of `usmem.bench.groups` is one group. Its docstring's first line is its title, and
`run(bench)` measures its rows:

    def run(bench: Bench) -> None:
        with bench.row("copy 64 bytes") as row:
            row.times(bench.time_statements({OURS: "ours()", "NumPy": "theirs()"}, names))
            row.check(result_is_right)
            row.faster_than("NumPy", at_least=1)

An exception inside `bench.row` fails that row alone; `Skip` skips it, or the group, with a reason.
"""

from usmem.bench.data import GIB, KIB, MIB, extra_memory, optional_module, size_text
from usmem.bench.rows import OURS, Row, Skip
from usmem.bench.session import Bench

__all__ = [
    "GIB",
    "KIB",
    "MIB",
    "OURS",
    "Bench",
    "Row",
    "Skip",
    "extra_memory",
    "optional_module",
    "size_text",
]
