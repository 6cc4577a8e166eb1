"""Handing arrays to other processes, on the built-in CPU."""

import pickle
import subprocess
import sys
from functools import partial
from typing import Any

import numpy as np

import usmem
from usmem.bench import MIB, OURS, Bench, Skip, extra_memory, receiver, size_text
from usmem.memory import MemoryUSMHost


def _handing_over(bench: Bench, queue: usmem.Queue) -> None:
    random = bench.random_bytes(bench.size(256 * MIB))
    array = usmem.empty(random.size, "uint8", usm_type="host", queue=queue, shareable=True)
    usmem.copy(array, random)
    command = [sys.executable, "-m", receiver.__name__]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:

        def hand_over(sent: object, step: int) -> int:
            """Returns once the other process has read the array and dropped it."""
            assert process.stdin is not None and process.stdout is not None
            pickle.dump((sent, step), process.stdin, 5)
            process.stdin.flush()
            return int(process.stdout.readline())

        def by_share(step: int) -> int:
            return hand_over(usmem.share(array), step)

        for reading, step, target in (
            ("both ends", random.size - 1, 50),
            ("every page", 4096, None),
        ):
            with bench.row(
                f"share {size_text(random.size)} with a process that reads {reading}"
            ) as row:
                pickles = {
                    "pickle in a pipe": partial(hand_over, array, step),
                    "NumPy's pickle in a pipe": partial(hand_over, random, step),
                }
                row.times(bench.time_calls({OURS: partial(by_share, step), **pickles}))
                row.check(by_share(step) == random[::step].sum(dtype=np.uint64))
                row.faster_than(pickles, at_least=target)


def _pickling(bench: Bench, queue: usmem.Queue) -> None:
    nbytes = bench.size(256 * MIB)
    with bench.row(f"extra memory to pickle {size_text(nbytes)} out of band") as row:
        if nbytes < 4 * MIB:
            raise Skip("at this scale a copy would be too small to see")
        random, memory = bench.random_bytes(nbytes), MemoryUSMHost(nbytes, queue=queue)
        memory.copy_from_host(random)
        buffers: list[pickle.PickleBuffer] = []
        pickles: list[bytes] = []

        def extra(value: object) -> int:
            buffers.clear()
            return extra_memory(
                lambda: pickles.append(pickle.dumps(value, 5, buffer_callback=buffers.append))
            )

        figures = {"NumPy": extra(random), OURS: extra(memory), "the data": nbytes}
        row.check(np.array_equal(pickle.loads(pickles[-1], buffers=buffers).copy_to_host(), random))
        row.record(figures, "B")
        row.costs("the data", at_most=0.01)


def _round_trips(bench: Bench, queue: usmem.Queue) -> None:
    def round_trip(value: object, protocol: int) -> Any:
        return pickle.loads(pickle.dumps(value, protocol))

    random = bench.random_bytes(bench.size(256 * MIB)).copy()
    array = usmem.asarray(random, queue=queue, usm_type="device", copy=True)
    for protocol in (4, 5):
        with bench.row(f"pickle {size_text(array.nbytes)} and load it, protocol {protocol}") as row:
            values = {OURS: array, "NumPy": random}
            calls = {name: partial(round_trip, value, protocol) for name, value in values.items()}
            row.times(bench.time_calls(calls))
            row.check(np.array_equal(usmem.asnumpy(round_trip(array, protocol)), random))
            row.faster_than("NumPy", at_least=1)


def run(bench: Bench) -> None:
    queue = bench.cpu_queue()
    for rows in (_handing_over, _pickling, _round_trips):
        rows(bench, queue)
