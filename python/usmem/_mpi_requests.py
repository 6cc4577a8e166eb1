"""The transfers of usmem.mpi that are under way, and what drives them.

A transfer is a generator that does what it can without waiting for another rank, and then pauses.
Whoever waits for one drives them all, as a thread does while nobody waits.
"""

import atexit
import ctypes
import os
import sys
import threading
import time
import warnings
from collections.abc import Callable, Generator, Iterable
from typing import Any, Generic, TypeVar

from usmem import _usmem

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
_pending: dict["Request[Any]", None] = {}  # in the order in which they were started
_has_work = threading.Event()
_is_exiting = False
_thread: threading.Thread | None = None
_is_watching_exit = False


class Request(Generic[T]):
    """A transfer that `isend` or `irecv` has started. It goes on if this object is dropped.

    A thread keeps transfers going while your program computes. That needs `MPI.THREAD_MULTIPLE`,
    which is mpi4py's default. At a lower level, a receive goes on only inside the sends, receives,
    waits and tests of `usmem.mpi`.

    If a transfer fails and nobody asks its request, there is a RuntimeWarning. At exit, usmem
    finishes the sends, and the receives whose messages have begun to arrive. It gives up the other
    receives at once. It gives up everything once no transfer has finished for USMEM_EXIT_WAIT
    seconds, and says so on stderr.

    Examples
    --------
    >>> from mpi4py import MPI
    >>> request = usmem.mpi.irecv(MPI.COMM_SELF, np.empty(2))
    >>> request.test()
    False
    >>> usmem.mpi.send(MPI.COMM_SELF, np.ones(2), dest=0)
    >>> request.wait().tolist()
    [1.0, 1.0]
    """

    def __init__(self, steps: Steps, result: T) -> None:
        self._steps: Steps | None = steps
        self._result = result
        self._error: Exception | None = None
        self._is_error_seen = False
        self._has_peer: Callable[[], bool] = lambda: True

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
        del _pending[self]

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
        _pending[request] = None
        request._step()
    return request


def _drive() -> None:
    with _driving:
        for request in tuple(_pending):
            request._step()


def waitall(requests: Iterable[Request[T]]) -> list[T]:
    """Waits for several transfers.

    Parameters
    ----------
    requests : iterable of Request
        What `isend` and `irecv` returned.

    Returns
    -------
    list
        What `wait()` gives for each: `out` for a receive, and None for a send.

    Raises
    ------
    TypeError
        If one is not a `Request` of this module. mpi4py's own requests are not.
    ValueError, RuntimeError
        The error of the first transfer in the list that failed. The others are completed first.

    Examples
    --------
    >>> from mpi4py import MPI
    >>> comm, face, halo = MPI.COMM_SELF, np.ones(2), np.zeros(2)
    >>> usmem.mpi.waitall([usmem.mpi.irecv(comm, halo, 0), usmem.mpi.isend(comm, face, 0)])
    [array([1., 1.]), None]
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


def start_in_background(
    mpi: Any, steps: Steps, result: T, has_peer: Callable[[], bool]
) -> Request[T]:
    """Keeps it going while the program computes, or blocks in a call of mpi4py's own.

    Exit waits for it if `has_peer` then says that another rank depends on it.
    """
    global _thread, _is_watching_exit
    request = start(steps, result)
    request._has_peer = has_peer
    with _driving:
        if not _is_watching_exit:
            _is_watching_exit = True
            atexit.register(_finish_at_exit, mpi, os.getpid())
        if _thread is None and mpi.Query_thread() == mpi.THREAD_MULTIPLE:
            _thread = threading.Thread(target=_drive_until_exit, name="usmem-mpi", daemon=True)
            _thread.start()
        _has_work.set()
    return request


def _drive_until_exit() -> None:
    while _has_work.wait() and not _is_exiting:
        time.sleep(_IDLE_SECONDS)
        _drive()
        with _driving:
            if not _pending and not _is_exiting:
                _has_work.clear()


def _stop_thread() -> None:
    global _is_exiting
    with _driving:
        _is_exiting = True
        _has_work.set()
    if _thread:
        _thread.join()


def _drive_while_peers_depend() -> None:
    left, deadline = 0, 0.0
    _drive()
    while any(request._has_peer() for request in tuple(_pending)):
        if len(_pending) != left:
            left, deadline = len(_pending), time.monotonic() + _usmem._exit_wait_seconds()
        if time.monotonic() >= deadline:
            return
        time.sleep(_IDLE_SECONDS)
        _drive()


def _finish_at_exit(mpi: Any, process: int) -> None:
    """Python frees the arrays after this, and mpi4py then finalises MPI."""
    if process != os.getpid():
        return
    try:
        _stop_thread()
        if not mpi.Is_finalized():
            _drive_while_peers_depend()
    finally:
        if _pending:
            # Another rank may yet read what a send has posted, so that must never be freed.
            ctypes.pythonapi.Py_IncRef(ctypes.py_object(tuple(_pending)))
            print(
                f"usmem: exit gave up {len(_pending)} unfinished transfers of usmem.mpi; match "
                "every isend and irecv, and wait for it",
                file=sys.stderr,
            )
