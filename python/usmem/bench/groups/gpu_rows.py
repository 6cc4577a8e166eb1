"""Random rows of a table, to PyTorch tensors on the GPU."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

import usmem
from usmem import _usmem
from usmem.bench import GIB, KIB, MIB, OURS, Bench, Row, size_text
from usmem.bench.peers import Call, cuda_modules
from usmem.bench.tables import (
    Indices,
    holds_rows,
    in_rows,
    in_turn,
    measure_growth,
    random_indices,
    random_table,
)

_PINNED_PEER = "PyTorch, pinned"


class _Rows:
    def __init__(self, bench: Bench) -> None:
        self.bench, self.queue = bench, bench.gpu_queue()
        self.torch, _ = cuda_modules(self.queue)
        self.flat = random_table(bench.size(4 * GIB))
        self.most_bytes = bench.size(512 * MIB)
        if self.torch:
            self.buffer = self.torch.empty(self.most_bytes // 4, pin_memory=True)

    def taking(self, table: Any) -> Callable[[Any], Any]:
        library: Any = "torch" if self.torch else None
        return lambda indices: usmem.take(table, indices, queue=self.queue, library=library)

    def _waited(self, work: Callable[[Any], object], lists: list[Any]) -> Call:
        return in_turn(lambda indices: (work(indices), self.torch.cuda.synchronize()), lists)

    def _host_peers(
        self, table: NDArray[Any], lists: list[Indices], plain: bool
    ) -> dict[str, Call]:
        if not self.torch:
            return {}
        torch, source = self.torch, self.torch.from_numpy(table)
        tensors = [torch.from_numpy(indices) for indices in lists]
        buffer = in_rows(self.buffer, table[0].nbytes)[: len(lists[0])]

        def through_buffer(indices: Any) -> Any:
            torch.index_select(source, 0, indices, out=buffer)
            return buffer.cuda(non_blocking=True)

        calls = {
            _PINNED_PEER: self._waited(through_buffer, tensors),
            "the link": self._waited(lambda _: buffer.cuda(non_blocking=True), tensors),
        }
        if plain:
            calls["PyTorch"] = self._waited(lambda indices: source[indices].cuda(), tensors)
        return calls

    def from_host(self, row: Row, flat: Any, row_bytes: int, count: int) -> None:
        table, is_pageable = in_rows(self.flat, row_bytes), flat is self.flat
        take = self.taking(in_rows(flat, row_bytes))
        lists = random_indices(len(table), count)
        calls = {OURS: in_turn(take, lists), **self._host_peers(table, lists, is_pageable)}
        row.times(self.bench.time_calls(calls, settles=True, rehearses=True))
        row.check(holds_rows(take(lists[0]), table, lists[0]))
        row.faster_than(_PINNED_PEER, at_least=1.8 if is_pageable else None)
        row.faster_than("the link")

    def on_card(self, row: Row, flat: usmem.Array, row_bytes: int, count: int) -> None:
        table, resident = in_rows(self.flat, row_bytes), in_rows(flat, row_bytes)
        take = self.taking(resident)
        on_host = random_indices(len(table), count)
        lists = [usmem.asarray(indices, queue=self.queue) for indices in on_host]
        calls = {OURS: in_turn(take, lists)}
        if torch := self.torch:
            source = torch.from_dlpack(resident)
            calls["PyTorch"] = self._waited(
                lambda indices: source.index_select(0, indices),
                [torch.from_dlpack(indices) for indices in lists],
            )
        row.times(self.bench.time_calls(calls, rehearses=True))
        row.check(holds_rows(take(lists[0]), table, on_host[0]))
        row.faster_than("PyTorch")

    def put_on_card(self, row: Row, flat: usmem.Array, count: int) -> None:
        resident = in_rows(flat, 512)
        on_host = random_indices(len(resident), count)[0]
        indices, values = usmem.asarray(on_host, queue=self.queue), resident[:count].copy()
        calls: dict[str, Call] = {OURS: lambda: usmem.put(resident, indices, values)}
        if torch := self.torch:
            # This one lets any of the repeats win.
            target, rows, source = map(torch.from_dlpack, (resident, indices, values))
            calls["PyTorch"] = self._waited(lambda _: target.index_copy_(0, rows, source), [None])
        row.times(self.bench.time_calls(calls, rehearses=True))
        resident.fill(-1)
        usmem.put(resident, indices, values)
        last = np.empty(len(resident), np.int64)
        last[on_host] = np.arange(count)
        row.check(holds_rows(resident[indices], in_rows(self.flat, 512), last[on_host]))
        row.faster_than("PyTorch")


def run(bench: Bench) -> None:
    rows = _Rows(bench)
    short = rows.most_bytes // 512
    cases = [(512, short), (32 * KIB, max(rows.most_bytes // (64 * KIB), 1))]

    def each_case(place: str, measure: Callable[[Row, Any, int, int], None], flat: Any) -> None:
        for row_bytes, count in cases:
            with bench.row(f"{count:,} rows of {size_text(row_bytes)}, {place}") as row:
                measure(row, flat, row_bytes, count)

    each_case(f"{size_text(rows.flat.nbytes)} on the host", rows.from_host, rows.flat)
    with bench.row("ten times the rows") as row:
        table = in_rows(rows.flat, 512)
        measure_growth(bench, row, table, short, rows.taking(table))
    with bench.row("staging") as row:
        row.record({OURS: _usmem._staging_bytes(rows.queue), "the limit": 128 * MIB}, "B")
        row.costs("the limit", at_most=1)
    resident = usmem.asarray(rows.flat, queue=rows.queue, copy=True)
    each_case("on the card", rows.on_card, resident)
    with bench.row(f"put {short:,} rows of 512 B, on the card") as row:
        rows.put_on_card(row, resident, short)
    del resident
    pinned = usmem.asarray(rows.flat, queue=rows.queue, usm_type="host", copy=True)
    each_case("pinned", rows.from_host, pinned)
