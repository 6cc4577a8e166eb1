"""The pool benchmarks, for any device."""

import random

import usmem
from usmem.bench.data import MIB, size_text
from usmem.bench.rows import OURS
from usmem.bench.session import Bench
from usmem.memory import MemoryUSMDevice

_LIVE_BLOCKS = 200


def _trace(bench: Bench, queues: list[usmem.Queue], largest: int) -> tuple[int, int]:
    """Replaces random blocks, with work queued on each. Returns peak `reserved`, and the slab."""
    generator = random.Random(1)
    pool = usmem.pool(queues[0])
    stamp = bench.random_bytes(64)
    live: list[MemoryUSMDevice | None] = [None] * _LIVE_BLOCKS
    reserved = peak = slab = 0
    for _ in range(1_000 if bench.quick else 10_000):
        slot, queue = generator.randrange(_LIVE_BLOCKS), generator.choice(queues)
        size = round(64 * (largest / 64) ** generator.random())
        live[slot] = None
        live[slot] = block = MemoryUSMDevice(size, queue=queue)
        queue.memcpy_async(block, stamp, 64)
        del block
        before, reserved = reserved, pool.stats().reserved
        peak, slab = max(peak, reserved), max(slab, reserved - before)
    for queue in queues:
        queue.wait()
    return peak, slab


def _steady_step(queues: list[usmem.Queue], sizes: list[int]) -> None:
    for queue in queues:
        blocks = [MemoryUSMDevice(size, queue=queue) for size in sizes]
        for block in blocks:
            queue.memcpy_async(block, b"usmem", 5)
        queue.wait()


def measure_pool(bench: Bench, device: usmem.Device) -> None:
    # A new context has a new pool, whose peak is this trace's alone.
    context = usmem.Context([device])
    queues = [usmem.Queue(context, device) for _ in range(4)]
    pool, largest = usmem.pool(queues[0]), bench.size(64 * MIB)

    with bench.row(f"reserved, 64 B to {size_text(largest)} over four queues") as row:
        row.check(pool.stats().allocations == 0, "the new context's pool had been used")
        reserved, slab = _trace(bench, queues, largest)
        peak = pool.stats().peak
        bound = "1.25 × peak + a slab"
        row.record({OURS: reserved, bound: 1.25 * peak + slab, "peak in use": peak}, "B")
        row.costs(bound, at_most=1)

    with bench.row("driver allocations in a steady loop") as row:
        sizes = [max(64, largest >> shift) for shift in range(0, 21, 2)]
        for _ in range(3):
            _steady_step(queues, sizes)
        before = pool.stats()
        for _ in range(10 if bench.quick else 100):
            _steady_step(queues, sizes)
        after = pool.stats()
        by_driver = after.driver_allocations - before.driver_allocations
        row.record(
            {OURS: by_driver, "allocations": after.allocations - before.allocations}, "count"
        )
        row.costs("allocations", at_most=0)
    pool.trim()
