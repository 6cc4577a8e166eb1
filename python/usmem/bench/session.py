"""What a group is given: the options, timers, random data, and a place for its rows."""

import contextlib
import functools
import statistics
import time
import timeit
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

import usmem
from usmem.bench.rows import Row, Skip

T = TypeVar("T")

_SEED = 0x5EED
# What went before makes no difference to a call that takes longer.
_LONGEST_REHEARSED = 0.05


def _wait_until_idle(most_seconds: float) -> None:
    """LLVM's OpenMP, under some builds of PyTorch, holds its cores for 200 ms after its work."""
    step = 0.005
    for _ in range(round(most_seconds / step)):
        used = time.process_time()
        time.sleep(step)
        if time.process_time() - used < step / 10:
            return


class Bench:
    def __init__(
        self,
        *,
        quick: bool = False,
        scale: float = 1.0,
        device: str | None = None,
        on_progress: Callable[[str], None] = lambda text: None,
    ) -> None:
        self.quick = quick
        self.scale = scale
        self.device = device
        self.device_used: str | None = None
        self.progress = on_progress
        self.group = ""
        self.rows: list[Row] = []
        self._random = np.empty(0, np.uint8)
        self._kept: dict[str, object] = {}

    def size(self, nbytes: int) -> int:
        """A large size after `--scale`, in whole pages."""
        return max(1, round(nbytes * self.scale / 4096)) * 4096

    def cpu_queue(self) -> usmem.Queue:
        return usmem.get_device_cached_queue("builtin")

    def gpu_queue(self) -> usmem.Queue:
        """The queue of `--device`, else of the best GPU."""
        if self.device is None and not usmem.has_gpu_devices():
            raise Skip("there is no GPU; --device runs this group on any other device")
        device = usmem.Device(self.device) if self.device else usmem.select_gpu_device()
        self.device_used = device.filter_string
        return usmem.get_device_cached_queue(device)

    def random_bytes(self, nbytes: int) -> NDArray[np.uint8]:
        """Pageable memory that all groups share: do not write to it. Always the same bytes."""
        if self._random.size < nbytes:
            self._random = np.random.SFC64(_SEED).random_raw(-(-nbytes // 8)).view(np.uint8)
        return self._random[:nbytes]

    def keep(self, key: str, make: Callable[[], T]) -> T:
        """Something costly that groups in a row share. Only the latest is kept."""
        if key not in self._kept:
            self._kept.clear()
            self._kept[key] = make()
        return cast(T, self._kept[key])

    @contextlib.contextmanager
    def row(self, name: str) -> Iterator[Row]:
        row = Row(self.group, name)
        self.progress(name)
        try:
            yield row
        except Skip as reason:
            row = Row(self.group, name, "skipped", note=str(reason))
        except Exception as error:
            # The figures go too: those of work that failed or was wrong mean nothing.
            row = Row(self.group, name, "failed", note=f"{type(error).__name__}: {error}")
        if row.status != "measured" or row.figures or row.comparisons:
            self.rows.append(row)

    def time_calls(
        self,
        calls: Mapping[str, Callable[[], object]],
        settles: bool = False,
        rehearses: bool = False,
    ) -> dict[str, float]:
        """Median seconds of calls that take 100 µs or more. Each must wait for its own work.

        A result is dropped outside the timed region. With `settles`, each call waits until the
        spinning threads of the last one have gone to sleep. With `rehearses`, it follows an untimed
        call of its own: whatever follows a compiler's call on a GPU takes 20 to 40 µs longer.
        """

        def once(call: Callable[[], object]) -> float:
            start = time.perf_counter()
            result = call()
            elapsed = time.perf_counter() - start
            del result
            return elapsed

        def turn(call: Callable[[], object]) -> float:
            if settles:
                _wait_until_idle(0.01 if self.quick else 0.5)
            seconds = once(call)
            return once(call) if rehearses and seconds < _LONGEST_REHEARSED else seconds

        return self.medians({name: functools.partial(turn, call) for name, call in calls.items()})

    def time_statements(
        self, statements: Mapping[str, str], names: dict[str, Any]
    ) -> dict[str, float]:
        """Median seconds of short statements, each run in a loop with no call around it."""
        batch_seconds = 0.001 if self.quick else 0.005

        def sampler(statement: str) -> Callable[[], float]:
            timer = timeit.Timer(statement, globals=names)
            timer.timeit(3)
            number = max(1, int(batch_seconds / (timer.timeit(20) / 20)))
            return lambda: timer.timeit(number) / number

        return self.medians({name: sampler(text) for name, text in statements.items()}, rounds=21)

    def medians(
        self, samplers: Mapping[str, Callable[[], float]], rounds: int = 11
    ) -> dict[str, float]:
        """Warms each sampler up, then takes turns, so that drift falls on all alike.

        One that has used its share of time stops early, after at least three samples.
        """
        share = 0.05 if self.quick else 0.3
        for sampler in samplers.values():
            sampler()
        samples: dict[str, list[float]] = {name: [] for name in samplers}
        for _ in range(5 if self.quick else rounds):
            for name, taken in samples.items():
                if len(taken) < 3 or sum(taken) < share:
                    taken.append(samplers[name]())
        return {name: statistics.median(taken) for name, taken in samples.items()}
