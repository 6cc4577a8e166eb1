"""dpctl's utilities: lists of events by queue, Intel's device details, and Intel's tracer."""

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
    """The unfinished events of one queue, for the next submission to depend on.

    `SequentialOrderManager[queue]` gives one. `copy.copy` gives another with the same events.

    Examples
    --------
    >>> queue = usmem.Queue()
    >>> manager = usmem.utils.SequentialOrderManager[queue]
    >>> event = queue.submit_barrier(manager.submitted_events)
    >>> manager.add_event_pair(event, event)
    >>> manager.wait()
    >>> manager.num_submitted_events
    0
    """

    def __init__(self) -> None:
        self._host_tasks: list[Event] = []
        self._submitted: list[Event] = []
        self._kept_at_pruning = 0

    def add_event_pair(
        self, host_task_ev: Event | Sequence[Event], comp_ev: Event | Sequence[Event]
    ) -> None:
        """Records the events of one submission.

        Parameters
        ----------
        host_task_ev : Event or sequence of Event
            The end of the host's part of the work, such as releasing its arguments.
        comp_ev : Event or sequence of Event
            The end of the device's part.

        Raises
        ------
        TypeError
            If either is anything else.
        """
        host_tasks, submitted = _event_list(host_task_ev), _event_list(comp_ev)
        # Only once the lists have doubled, so that a backlog is not polled for each event.
        if len(self._host_tasks) + len(self._submitted) > 2 * self._kept_at_pruning:
            self._host_tasks, self._submitted = self.host_task_events, self.submitted_events
            self._kept_at_pruning = len(self._host_tasks) + len(self._submitted)
        self._host_tasks += host_tasks
        self._submitted += submitted

    @property
    def host_task_events(self) -> list[Event]:
        """The events of the host's work that are not complete."""
        return _unfinished(self._host_tasks)

    @property
    def submitted_events(self) -> list[Event]:
        """The events of the device's work that are not complete."""
        return _unfinished(self._submitted)

    @property
    def num_host_task_events(self) -> int:
        """The length of `host_task_events`."""
        return len(self.host_task_events)

    @property
    def num_submitted_events(self) -> int:
        """The length of `submitted_events`."""
        return len(self.submitted_events)

    def wait(self) -> None:
        """Waits for all the events, and forgets them. Raises the error of any work that failed."""
        events = self._submitted + self._host_tasks
        self._host_tasks, self._submitted = [], []
        Event.wait_for(events)

    def __copy__(self) -> "_OrderManager":
        other = _OrderManager()
        other._host_tasks, other._submitted = list(self._host_tasks), list(self._submitted)
        return other


class _OrderManagers:
    """`SequentialOrderManager[queue]` is the list of that queue's events, in this thread or task.

    Code for dpctl uses it to make each submission wait for the last. usmem's queues run their work
    in order anyway, so new code does not need it.

    Raises
    ------
    TypeError
        If the key is not a `Queue`.

    Examples
    --------
    >>> from usmem.utils import SequentialOrderManager
    >>> queue = usmem.Queue()
    >>> SequentialOrderManager[queue] is SequentialOrderManager[queue]
    True
    >>> SequentialOrderManager.clear()
    """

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
    """Returns what Intel's driver extensions tell of a device.

    Parameters
    ----------
    dev : Device
        Any device.

    Returns
    -------
    dict
        Empty for a device without those extensions. Otherwise it has "device_id", and those of
        these that the driver reports: "gpu_eu_count", "gpu_hw_threads_per_eu", "gpu_eu_simd_width",
        "gpu_slices", "gpu_subslices_per_slice", "gpu_eu_count_per_subslice", "max_mem_bandwidth",
        "free_memory", "memory_clock_rate" and "memory_bus_width".

    Raises
    ------
    TypeError
        If `dev` is not a `Device`.

    Examples
    --------
    >>> usmem.utils.intel_device_info(usmem.Device("builtin"))
    {}
    """
    if not isinstance(dev, Device):
        raise TypeError(f"expected a Device, not {dev!r}")
    info = {}
    for key in _INTEL_KEYS:
        with suppress(UnavailablePropertyError):
            info[key] = dev._query(key)
    return info if "device_id" in info else {}


@contextmanager
def onetrace_enabled() -> Iterator[None]:
    """A context manager that makes Intel's tracer collect, inside its block only.

    Run the program under `onetrace --conditional-collection`. The block sets PTI_ENABLE_COLLECTION
    to 1, and then puts the old value back.

    Warns
    -----
    RuntimeWarning
        If the program is not running under onetrace.

    Examples
    --------
    >>> with usmem.utils.onetrace_enabled():
    ...     x = usmem.zeros(1000)
    """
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


def __dir__() -> list[str]:
    return __all__
