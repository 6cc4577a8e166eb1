"""dpctl's utilities: lists of events by queue, Intel's device details and its tracer's switch."""

import os
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar

from usmem._usmem import Device, Event, Queue, UnavailablePropertyError

__all__ = ["SequentialOrderManager", "intel_device_info", "onetrace_enabled"]

_INTEL_KEYS = (
    "device_id",
    "gpu_eu_count",
    "gpu_hw_threads_per_eu",
    "gpu_eu_simd_width",
    "gpu_slices",
    "gpu_subslices_per_slice",
    "gpu_eu_count_per_subslice",
    "max_mem_bandwidth",
    "free_memory",
    "memory_clock_rate",
    "memory_bus_width",
)


def _unfinished(events: list[Event]) -> list[Event]:
    return [event for event in events if not event.is_complete]


def _event_list(events: Event | Sequence[Event]) -> list[Event]:
    listed = list(events) if isinstance(events, Sequence) else [events]
    if not all(isinstance(event, Event) for event in listed):
        raise TypeError(f"expected an Event or a sequence of them, not {events!r}")
    return listed


class _OrderManager:
    """The unfinished events of one queue, for the next submission to depend on."""

    def __init__(self) -> None:
        self._host_tasks: list[Event] = []
        self._submitted: list[Event] = []
        self._kept_at_pruning = 0

    def add_event_pair(
        self, host_task_ev: Event | Sequence[Event], comp_ev: Event | Sequence[Event]
    ) -> None:
        host_tasks, submitted = _event_list(host_task_ev), _event_list(comp_ev)
        # Only once the lists have doubled, so that a backlog is not polled for each event.
        if len(self._host_tasks) + len(self._submitted) > 2 * self._kept_at_pruning:
            self._host_tasks, self._submitted = self.host_task_events, self.submitted_events
            self._kept_at_pruning = len(self._host_tasks) + len(self._submitted)
        self._host_tasks += host_tasks
        self._submitted += submitted

    @property
    def host_task_events(self) -> list[Event]:
        return _unfinished(self._host_tasks)

    @property
    def submitted_events(self) -> list[Event]:
        return _unfinished(self._submitted)

    @property
    def num_host_task_events(self) -> int:
        return len(self.host_task_events)

    @property
    def num_submitted_events(self) -> int:
        return len(self.submitted_events)

    def wait(self) -> None:
        events = self._submitted + self._host_tasks
        self._host_tasks, self._submitted = [], []
        Event.wait_for(events)

    def __copy__(self) -> "_OrderManager":
        other = _OrderManager()
        other._host_tasks, other._submitted = list(self._host_tasks), list(self._submitted)
        return other


class _OrderManagers:
    """`SequentialOrderManager[queue]` is the queue's manager in this thread or task."""

    def __init__(self) -> None:
        self._managers: ContextVar[dict[Queue, _OrderManager]] = ContextVar("order_managers")

    def __getitem__(self, queue: Queue) -> _OrderManager:
        if not isinstance(queue, Queue):
            raise TypeError(f"expected a Queue, not {queue!r}")
        managers = self._managers.get({})
        if queue not in managers:
            managers = {**managers, queue: _OrderManager()}
            self._managers.set(managers)
        return managers[queue]

    def clear(self) -> None:
        """Waits for every queue's events, and forgets the queues."""
        managers = self._managers.get({})
        self._managers.set({})
        for manager in managers.values():
            manager.wait()


SequentialOrderManager = _OrderManagers()


def intel_device_info(dev: Device, /) -> dict[str, int | str]:
    """What Intel's extensions tell of a device; empty for a device that has none."""
    if not isinstance(dev, Device):
        raise TypeError(f"expected a Device, not {dev!r}")
    info = {}
    for key in _INTEL_KEYS:
        with suppress(UnavailablePropertyError):
            info[key] = dev._query(key)
    return info if "device_id" in info else {}


@contextmanager
def onetrace_enabled() -> Iterator[None]:
    """Collects within the block, under `onetrace --conditional-collection`."""
    if os.environ.get("PTI_ENABLE") != "1":
        warnings.warn(
            "this program is not running under onetrace, so nothing will be collected",
            RuntimeWarning,
            stacklevel=3,
        )
    switch = "PTI_ENABLE_COLLECTION"
    before = os.environ.get(switch)
    os.environ[switch] = "1"
    try:
        yield
    finally:
        if before is None:
            del os.environ[switch]
        else:
            os.environ[switch] = before
