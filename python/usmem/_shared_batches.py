"""Shared memory that a DataLoader's worker fills, lends to its parent, and uses again.

An arena is one shareable allocation: a header, then slots of one size. A slot holds one array. It
is free once the worker has no view of it and every loan of it has come back. The header has a byte
for each loan, which the worker sets and the receiver clears, so neither ever waits for the other.
"""

import math
import multiprocessing
import multiprocessing.util
import os
import threading
import weakref
from dataclasses import dataclass
from multiprocessing.process import BaseProcess
from multiprocessing.reduction import ForkingPickler
from typing import Any

import numpy as np
from numpy.typing import NDArray

import usmem

_LOANS_PER_SLOT = 8  # one word
_MOST_SLOTS = 256
_RETIRED = _LOANS_PER_SLOT * _MOST_SLOTS  # the header's byte that says it will lend no more
_HEADER_BYTES = 4096
# Two batches on their way, two ahead on the device, and one in use. Pages cost nothing untouched.
_FIRST_SLOTS = 8
_MOST_ARENA_BYTES = 1 << 30
# The receiver copies an array this small, so that keeping every batch's labels keeps no arena.
_SMALLEST_LENT = 16 << 10
_IDLE_BATCHES_BEFORE_RETIRING = 64

_Bytes = NDArray[np.uint8]


def _array_in(block: _Bytes, shape: tuple[int, ...], dtype: Any, strides: Any = None) -> Any:
    """A tensor whose storage holds this very object, so that a weak reference to it tells."""
    import torch

    return torch.from_dlpack(usmem.Array(shape, dtype, strides, usmem.asarray(block)))


class _Arena:
    """The worker's side."""

    def __init__(self, slot_bytes: int, slots: int) -> None:
        size = _HEADER_BYTES + slots * slot_bytes
        memory = usmem.empty(size, "uint8", usm_type="host", queue="builtin", shareable=True)
        self.handle = usmem.share(memory)
        self.address = memory._pointer
        self.bytes: _Bytes = np.asarray(memory)
        self.slot_bytes = slot_bytes
        self.loans = self.bytes[:_RETIRED].reshape(_MOST_SLOTS, _LOANS_PER_SLOT)[:slots]
        self.blocks: list[weakref.ref[_Bytes] | None] = [None] * slots
        self.last_used = 0

    def free_slots(self) -> list[int]:
        words = self.loans.view(np.uint64)[:, 0]
        # The loans are read again last, since a view can be lent for as long as it lives.
        return [
            slot
            for slot in np.flatnonzero(words == 0).tolist()
            if not ((block := self.blocks[slot]) and block() is not None) and not words[slot]
        ]

    def take(self, slot: int, nbytes: int) -> _Bytes:
        start = _HEADER_BYTES + slot * self.slot_bytes
        block = self.bytes[start : start + nbytes]
        self.blocks[slot] = weakref.ref(block)
        return block


@dataclass
class _Loan:
    worker: int
    handle: bytes
    flag: int
    start: int
    end: int
    shape: tuple[int, ...]
    dtype: Any
    strides: tuple[int, ...]


class _Lender:
    """A worker's arenas. Its queue's thread pickles one batch while the next is being stacked."""

    def __init__(self) -> None:
        import torch
        from torch.multiprocessing.reductions import reduce_tensor

        self.arenas: list[_Arena] = []
        self.batches = 0
        # By size, the first last, so that the fewest pages are touched. Found anew for each batch.
        self.free: dict[int, list[tuple[_Arena, int]]] = {}
        self.lock = threading.Lock()
        self.reduce_by_copying = reduce_tensor
        ForkingPickler.register(torch.Tensor, self.reduce)
        multiprocessing.util.Finalize(None, self.retire_all, exitpriority=0)

    def begin_batch(self) -> None:
        with self.lock:
            self.batches += 1
            self.free.clear()
            for arena in self.arenas[:]:
                is_idle = self.batches - arena.last_used > _IDLE_BATCHES_BEFORE_RETIRING
                if is_idle and len(arena.free_slots()) == len(arena.blocks):
                    arena.bytes[_RETIRED] = 1
                    self.arenas.remove(arena)

    def retire_all(self) -> None:
        for arena in self.arenas:
            arena.bytes[_RETIRED] = 1

    def empty(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Any:
        nbytes = math.prod(shape) * dtype.itemsize
        slot_bytes = max(_SMALLEST_LENT, 1 << (nbytes - 1).bit_length())
        with self.lock:
            arena, slot = self._free_slot(slot_bytes)
            arena.last_used = self.batches
            block = arena.take(slot, nbytes)
        return _array_in(block, shape, dtype)

    def _free_slot(self, slot_bytes: int) -> tuple[_Arena, int]:
        if not self.free.get(slot_bytes):
            arenas = [arena for arena in self.arenas if arena.slot_bytes == slot_bytes]
            free = [(arena, slot) for arena in arenas for slot in arena.free_slots()]
            if not free:
                # Doubling, so that a program that keeps its batches needs few descriptors.
                wanted = max(_FIRST_SLOTS, sum(len(arena.blocks) for arena in arenas))
                slots = min(wanted, _MOST_SLOTS, max(1, _MOST_ARENA_BYTES // slot_bytes))
                self.arenas.append(_Arena(slot_bytes, slots))
                free = [(self.arenas[-1], slot) for slot in range(slots)]
            self.free[slot_bytes] = free[::-1]
        return self.free[slot_bytes].pop()

    def reduce(self, tensor: Any) -> Any:
        loan = self._lend(tensor) if self is _lender and tensor.is_cpu else None
        return (_receive, (loan,)) if loan else self.reduce_by_copying(tensor)

    def _lend(self, tensor: Any) -> _Loan | None:
        try:
            view = usmem.asarray(tensor)
        except (BufferError, TypeError, ValueError):
            return None  # sparse, quantized or the like, so not one of ours
        with self.lock:
            for arena in self.arenas:
                start = view._pointer - arena.address
                if view.size == 0 or not _HEADER_BYTES <= start < arena.bytes.size:
                    continue
                slot = (start - _HEADER_BYTES) // arena.slot_bytes
                loan = int(arena.loans[slot].argmin())
                if arena.loans[slot, loan]:
                    return None
                arena.loans[slot, loan] = 1
                flag, end = slot * _LOANS_PER_SLOT + loan, start + view.usm_data.nbytes
                return _Loan(
                    os.getpid(),
                    arena.handle,
                    flag,
                    start,
                    end,
                    view.shape,
                    view.dtype,
                    view.strides,
                )
        return None


_lender: _Lender | None = None


def lender() -> _Lender:
    global _lender
    _lender = _lender or _Lender()
    return _lender


# The receiver's mappings, by handle. Mapping an arena anew would fault in each of its pages again.
# They go with the worker's Process object, and so with the DataLoader's iterator.
_mappings: weakref.WeakKeyDictionary[BaseProcess, dict[bytes, _Bytes]] = weakref.WeakKeyDictionary()


def _workers() -> list[BaseProcess]:
    return [worker for reference in _mappings.keyrefs() if (worker := reference())]


def _forget_retired_arenas() -> None:
    for worker in _workers():
        arenas = _mappings.get(worker, {})
        for handle, arena in arenas.copy().items():
            if arena[_RETIRED]:
                arenas.pop(handle, None)


def _mapping_of(loan: _Loan) -> _Bytes:
    for worker in _workers():
        if (arena := _mappings.get(worker, {}).get(loan.handle)) is not None:
            return arena
    arena = np.asarray(usmem.open_shared(loan.handle))
    alive = multiprocessing.active_children()
    for worker in set(_workers()).difference(alive):
        _mappings.pop(worker, None)
    for worker in alive:
        if worker.pid == loan.worker:
            _mappings.setdefault(worker, {})[loan.handle] = arena
    return arena


def _give_back(arena: _Bytes, flag: int, receiver: int) -> None:
    if receiver == os.getpid():  # a forked child's copy of the batch is not the loan
        arena[flag] = 0
        _forget_retired_arenas()


def _receive(loan: _Loan) -> Any:
    arena = _mapping_of(loan)
    block = arena[loan.start : loan.end]
    weakref.finalize(block, _give_back, arena, loan.flag, os.getpid()).atexit = False
    if block.size < _SMALLEST_LENT:
        block = block.copy()
    return _array_in(block, loan.shape, loan.dtype, loan.strides)


def _forget_parents_arenas() -> None:
    global _lender
    _lender = None
    _mappings.clear()


os.register_at_fork(after_in_child=_forget_parents_arenas)
