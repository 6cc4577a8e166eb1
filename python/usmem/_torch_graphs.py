"""Tells which memory belongs to the CUDA graph that PyTorch is capturing."""

from __future__ import annotations

import bisect
import functools
import importlib
from typing import NamedTuple


class _Segment(NamedTuple):
    start: int
    end: int
    pool: tuple[int, ...]


class _GraphPool:
    """PyTorch frees no segment during a capture, so a listing can only be incomplete."""

    def __init__(self, ordinal: int) -> None:
        self._torch = importlib.import_module("torch")
        self._ordinal = ordinal
        self._segments: list[_Segment] = []
        self._reserved = -1
        # No call names the pool of a capture, but whatever is allocated now comes from it.
        probe = self._torch.empty(1, device=self._torch.device("cuda", ordinal))
        self._pool = self._pool_of(probe.data_ptr())

    def holds(self, address: int) -> bool:
        return any(self._pool) and self._pool_of(address) == self._pool

    def _pool_of(self, address: int) -> tuple[int, ...]:
        return self._listed_pool_of(address) or (
            self._listed_pool_of(address) if self._list_again() else ()
        )

    def _listed_pool_of(self, address: int) -> tuple[int, ...]:
        above = bisect.bisect_right(self._segments, address, key=lambda segment: segment.start)
        inside = above > 0 and address < self._segments[above - 1].end
        return self._segments[above - 1].pool if inside else ()

    def _list_again(self) -> bool:
        reserved = self._torch.cuda.memory_reserved(self._ordinal)
        if reserved == self._reserved:
            return False
        self._reserved = reserved
        self._segments = sorted(
            _Segment(s["address"], s["address"] + s["total_size"], tuple(s["segment_pool_id"]))
            for s in self._torch.cuda.memory_snapshot()
        )
        return True


@functools.lru_cache(maxsize=1)
def _graph_pool(ordinal: int, capture: int) -> _GraphPool | None:
    # PyTorch's other allocators list no segments.
    is_native = importlib.import_module("torch").cuda.get_allocator_backend() == "native"
    return _GraphPool(ordinal) if is_native else None


def is_in_graph_pool(address: int, ordinal: int, capture: int) -> bool:
    """PyTorch's current stream on that device is under the capture that has this number."""
    pool = _graph_pool(ordinal, capture)
    return pool is not None and pool.holds(address)
