"""Times queued work on the host's clock and on the device's."""

import timeit
from collections.abc import Callable
from typing import Literal, NamedTuple

from usmem._usmem import Event, Queue


class Duration(NamedTuple):
    """What `Timer.dt` gives: a named pair of times.

    Attributes
    ----------
    host_dt : float
        The time that the host spent in the blocks.
    device_dt : float
        The time that the device took for the work that they queued.

    Examples
    --------
    >>> host, device = usmem.Timer().dt
    >>> host, device
    (0.0, 0.0)
    """

    host_dt: float
    device_dt: float


class _Instant(NamedTuple):
    event: Event
    host_time: float


class Timer:
    """Adds up the time of each `with timer(queue):` block, on the host's clock and the device's.

    The queue must have been made with `property="enable_profiling"`. `SyclTimer` is the same class.

    Parameters
    ----------
    host_timer : callable, default timeit.default_timer
        The host's clock: a function that returns seconds.
    device_timer : {"queue_barrier", "order_manager"}, optional
        Each block starts and ends with a barrier on the queue. With "order_manager", those barriers
        also wait for the events in the queue's `usmem.utils.SequentialOrderManager`.
    time_scale : float, default 1
        Multiplies the times, which are in seconds. 1e3 gives milliseconds.

    Raises
    ------
    ValueError
        If `device_timer` is unknown; or from `timer(queue)`, if the queue has no profiling.
    TypeError
        From `timer(queue)` if that is not a `Queue`, and from `with timer:` if it never had one.

    Examples
    --------
    >>> queue = usmem.Queue(property="enable_profiling")
    >>> x, y = usmem.zeros(1 << 20, queue=queue), usmem.empty(1 << 20, queue=queue)
    >>> timer = usmem.Timer(time_scale=1e3)
    >>> with timer(queue):
    ...     event = usmem.copy_async(y, x)
    >>> host_ms, device_ms = timer.dt
    >>> device_ms > 0
    True
    """

    def __init__(
        self,
        host_timer: Callable[[], float] = timeit.default_timer,
        device_timer: Literal["queue_barrier", "order_manager"] | None = None,
        time_scale: float = 1,
    ) -> None:
        if device_timer not in (None, "queue_barrier", "order_manager"):
            raise ValueError(
                f"device_timer must be 'queue_barrier' or 'order_manager', not {device_timer!r}"
            )
        self.timer = host_timer
        self.time_scale = time_scale
        self.queue: Queue | None = None
        self._uses_order_manager = device_timer == "order_manager"
        self._open: list[tuple[Queue, _Instant]] = []
        self._blocks: list[tuple[_Instant, _Instant]] = []

    def __call__(self, queue: Queue | None = None) -> "Timer":
        if not isinstance(queue, Queue):
            raise TypeError(f"a timer takes a Queue, not {type(queue).__name__}")
        if not queue.has_enable_profiling:
            raise ValueError("the queue cannot be timed; make it with property='enable_profiling'")
        self.queue = queue
        return self

    def __enter__(self) -> "Timer":
        if self.queue is None:
            raise TypeError("a timer needs a queue: write `with timer(queue):`")
        self._open.append((self.queue, self._now(self.queue)))
        return self

    def __exit__(self, *error: object) -> None:
        queue, start = self._open.pop()
        self._blocks.append((start, self._now(queue)))

    @property
    def dt(self) -> Duration:
        """The host's and the device's time in the blocks so far. Waits for their work."""
        host, device = 0.0, 0
        for start, end in self._blocks:
            end.event.wait()
            host += end.host_time - start.host_time
            # Some runtimes stamp a barrier's start before the work that it waits for has ended.
            device += end.event.profiling_info_end - start.event.profiling_info_end
        return Duration(host * self.time_scale, device * 1e-9 * self.time_scale)

    def _now(self, queue: Queue) -> _Instant:
        if self._uses_order_manager:
            from usmem.utils import SequentialOrderManager

            manager = SequentialOrderManager[queue]
            event = queue.submit_barrier(manager.submitted_events)
            manager.add_event_pair(event, event)
        else:
            event = queue.submit_barrier()
        return _Instant(event, self.timer())
