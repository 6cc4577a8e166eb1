"""The transfers of usmem.mpi that are under way, and what drives them.

A transfer is a generator that does what it can without waiting for another rank, and then pauses.
Whoever waits for one drives them all, as a thread does while nobody waits.
"""

import atexit
import threading
import time
import warnings
from collections.abc import Generator, Iterable
from typing import Any, Generic, TypeVar

T = TypeVar("T")
Steps = Generator[None, None, None]

# Between two rounds of the thread, which would otherwise keep the GIL from the program's own work.
_IDLE_SECONDS = 2e-4


class _FairLock:
    """A thread that polls would take a plain lock back before any sleeper had woken."""

    def __init__(self) -> None:
        self._turnstile, self._lock = threading.Lock(), threading.RLock()

    def __enter__(self) -> None:
        with self._turnstile:
            self._lock.acquire()

    def __exit__(self, *exception: object) -> None:
        self._lock.release()


_driving = _FairLock()  # held during each step
_pending: list["Request[Any]"] = []
_has_work = threading.Event()
_is_exiting = False
_thread: threading.Thread | None = None


class Request(Generic[T]):
    """A transfer that `isend` or `irecv` has started. It goes on if this object is dropped."""

    def __init__(self, steps: Steps, result: T) -> None:
        self._steps: Steps | None = steps
        self._result = result
        self._error: Exception | None = None
        self._is_error_seen = False

    def wait(self) -> T:
        """Waits until the transfer is done. Returns `out` for a receive, and None for a send.

        Raises what `send` or `recv` would have raised, at each call.
        """
        return waitall([self])[0]

    def test(self) -> bool:
        """Whether the transfer is done, without waiting for that. Raises as `wait` does."""
        _drive()
        is_done = self._steps is None
        if is_done:
            self.wait()
        return is_done

    def _step(self) -> None:
        if self._steps is None:
            return
        try:
            next(self._steps)
            return
        except StopIteration:
            pass
        except Exception as error:
            self._error = error
        except BaseException as error:
            self._error = RuntimeError(f"the transfer was cut short by {type(error).__name__}")
            self._is_error_seen = True
            self._end()
            raise
        self._end()

    def _end(self) -> None:
        self._steps = None
        _pending.remove(self)

    def __del__(self) -> None:
        if self._error and not self._is_error_seen:
            warnings.warn(
                f"a transfer of usmem.mpi that nobody waited for failed with {self._error!r}",
                RuntimeWarning,
                stacklevel=1,
            )


def start(steps: Steps, result: T) -> Request[T]:
    """Takes the first step at once, so that transfers reach MPI in the order of the calls."""
    request = Request(steps, result)
    with _driving:
        _pending.append(request)
        request._step()
    return request


def _drive() -> None:
    with _driving:
        for request in tuple(_pending):
            request._step()


def waitall(requests: Iterable[Request[T]]) -> list[T]:
    """Waits for all the requests, and returns what `wait` gives for each.

    If some fail, the others are still completed. The first one's error is then raised.

        usmem.mpi.waitall([usmem.mpi.irecv(comm, halo, left), usmem.mpi.isend(comm, face, right)])
    """
    listed = list(requests)
    for position, request in enumerate(listed):
        if not isinstance(request, Request):
            raise TypeError(
                f"request {position} is a {type(request).__name__}; waitall takes what "
                "usmem.mpi.isend and irecv return"
            )
    for request in listed:
        while request._steps is not None:
            _drive()
    for request in listed:
        request._is_error_seen = True
    for request in listed:
        if request._error:
            raise request._error
    return [request._result for request in listed]


def withdraw(request: Request[T]) -> None:
    with _driving:
        if request._steps is not None:
            request._steps.close()
            request._end()


def drive_in_background() -> None:
    """Keeps transfers going while the program computes, or blocks in a call of mpi4py's own."""
    global _thread
    with _driving:
        if _thread is None:
            _thread = threading.Thread(target=_drive_until_exit, name="usmem-mpi", daemon=True)
            _thread.start()
            atexit.register(_stop_thread, _thread)
        _has_work.set()


def _drive_until_exit() -> None:
    while _has_work.wait() and not _is_exiting:
        time.sleep(_IDLE_SECONDS)
        _drive()
        with _driving:
            if not _pending and not _is_exiting:
                _has_work.clear()


def _stop_thread(thread: threading.Thread) -> None:
    """mpi4py finalises MPI after this, and no call may be under way then."""
    global _is_exiting
    with _driving:
        _is_exiting = True
        _has_work.set()
    thread.join()
