"""Random rows of a table, on the built-in CPU."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

import usmem
from usmem.bench import GIB, KIB, MIB, OURS, Bench, Row, extra_memory, optional_module, size_text
from usmem.bench.tables import (
    holds_rows,
    in_rows,
    in_turn,
    measure_growth,
    random_indices,
    random_table,
)


def _take(bench: Bench, row: Row, table: NDArray[Any], out: NDArray[Any]) -> None:
    lists = random_indices(len(table), len(out))
    calls = {
        OURS: in_turn(lambda indices: usmem.take(table, indices, out=out), lists),
        # NumPy's default mode gathers into a temporary first.
        "NumPy": in_turn(lambda indices: table.take(indices, 0, out, mode="clip"), lists),
    }
    if torch := optional_module("torch"):
        source, result = torch.from_numpy(table), torch.from_numpy(out)
        calls["PyTorch"] = in_turn(
            lambda indices: torch.index_select(source, 0, indices, out=result),
            [torch.from_numpy(indices) for indices in lists],
        )
    row.times(bench.time_calls(calls, settles=True), out.nbytes)
    out.fill(-1)
    usmem.take(table, lists[0], out=out)
    row.check(holds_rows(out, table, lists[0]))
    row.faster_than("NumPy", at_least=1.3 if table[0].nbytes == 512 else None)
    row.faster_than("PyTorch")


def _put(bench: Bench, row: Row, table: NDArray[Any], values: NDArray[Any]) -> None:
    lists = random_indices(len(table), len(values))
    calls = {
        OURS: in_turn(lambda indices: usmem.put(table, indices, values), lists),
        "NumPy": in_turn(lambda indices: table.__setitem__(indices, values), lists),
    }
    row.times(bench.time_calls(calls), values.nbytes)
    table[lists[0]] = values
    expected = table[lists[0]]
    table[lists[0]] = -1
    usmem.put(table, lists[0], values)
    row.check(np.array_equal(table[lists[0]], expected))
    row.faster_than("NumPy")


def run(bench: Bench) -> None:
    flat = random_table(bench.size(GIB))
    result = np.full(bench.size(128 * MIB) // 4, -1, np.float32)
    for row_bytes, share in ((512, 1), (32 * KIB, 1), (4, 32)):
        table, out = in_rows(flat, row_bytes), in_rows(result[: result.size // share], row_bytes)
        with bench.row(f"take {len(out):,} rows of {size_text(row_bytes)}") as row:
            _take(bench, row, table, out)
    table, out = in_rows(flat, 512), in_rows(result, 512)

    def take(indices: NDArray[Any]) -> NDArray[Any]:
        part: NDArray[Any] = usmem.take(table, indices, out=out[: len(indices)])
        return part

    with bench.row("ten times the rows") as row:
        measure_growth(bench, row, table, len(out), take)
    with bench.row("extra memory") as row:
        indices = random_indices(len(table), len(out))[0]
        row.record({OURS: extra_memory(lambda: take(indices)), "the result": out.nbytes}, "B")
        row.costs("the result")
    with bench.row(f"put {len(out):,} rows of 512 B") as row:
        _put(bench, row, table, out)
