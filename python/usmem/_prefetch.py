"""prefetch_to_device: a thread that moves an iterable's items to a device ahead of their use."""

from __future__ import annotations

import contextlib
import contextvars
import operator
import os
import queue as queues
import threading
import weakref
from collections.abc import Iterable, Iterator, Sized
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from usmem import _usmem

if TYPE_CHECKING:
    from usmem.typing import DTypeLike, Library, QueueLike

# Nothing can interrupt a source that blocks. Its thread is left to end when the source returns.
_SECONDS_TO_WAIT_FOR_THREAD = 2.0


@dataclass
class _End:
    error: BaseException | None = None


class _Feed:
    """What the thread and the iterator share. It holds no lock, since a finalizer may stop it."""

    def __init__(self, source: Iterator[Any], mover: _usmem._TreeMover, depth: int) -> None:
        self.process = os.getpid()
        self.stopped = False
        self.ready: queues.SimpleQueue[Any] = queues.SimpleQueue()
        self.taken: queues.SimpleQueue[None] = queues.SimpleQueue()
        self.thread = threading.Thread(
            target=contextvars.copy_context().run,
            args=(self._work, source, mover, depth),
            name="usmem-prefetch",
            daemon=True,
        )

    def _work(self, source: Iterator[Any], mover: _usmem._TreeMover, room: int) -> None:
        end = _End()
        try:
            while not self.stopped:
                if room == 0:
                    self.taken.get()
                    room = 1
                    continue
                item = next(source, end)
                if item is end or self.stopped:
                    break
                self.ready.put(mover.move(item))
                del item  # so that the source can reuse its memory meanwhile
                room -= 1
        except BaseException as error:
            end.error = error
        self.ready.put(end)
        del end  # its error's traceback holds this frame
        if self.stopped:
            self._discard()

    def _discard(self) -> None:
        with contextlib.suppress(queues.Empty):
            while True:
                self.ready.get_nowait()
        self.ready.put(_End())  # for another thread that is waiting for an item

    def stop(self) -> None:
        if self.process == os.getpid():
            self.stopped = True
            self.taken.put(None)
            self._discard()

    def stop_and_wait(self) -> None:
        self.stop()
        if self.thread.is_alive() and self.thread is not threading.current_thread():
            self.thread.join(_SECONDS_TO_WAIT_FOR_THREAD)


class Prefetcher:
    """The iterator that `prefetch_to_device` returns. Leaving a `with` block closes it.

    `len()` gives the source's whole length, however many items have been taken, so a progress bar
    can show the total. It raises TypeError if the source has no length.

    Examples
    --------
    >>> with usmem.prefetch_to_device([np.zeros(2), np.ones(2)], usmem.Queue()) as batches:
    ...     len(batches), next(batches).tolist()
    (2, [0.0, 0.0])
    """

    def __init__(self, feed: _Feed, sized: Sized | None) -> None:
        self._feed = feed
        self._sized = sized
        self._finalizer = weakref.finalize(self, feed.stop_and_wait)
        feed.thread.start()

    def __iter__(self) -> Prefetcher:
        return self

    def __len__(self) -> int:
        if self._sized is None:
            raise TypeError("this prefetch_to_device iterator has no len(), as its source has none")
        return len(self._sized)

    def __bool__(self) -> bool:
        return True

    def __next__(self) -> Any:
        feed = self._feed
        if feed.process != os.getpid():
            raise RuntimeError(
                "this prefetch_to_device iterator was made before a fork, and its thread stayed "
                "in the parent; make another in this process"
            )
        if feed.stopped:
            raise StopIteration
        try:
            item = feed.ready.get()
            feed.taken.put(None)
        except BaseException:
            feed.stop()  # Ctrl-C, which should not wait for the source
            raise
        if not isinstance(item, _End):
            return item
        self.close()
        try:
            raise StopIteration if item.error is None else item.error
        finally:
            del item  # the traceback holds this frame

    def close(self) -> None:
        """Stops the thread, and frees the items that have not been taken.

        If the source is blocked, this waits for 2 seconds at most, and the thread ends when the
        source returns. Closing again does nothing.
        """
        self._finalizer()

    def __enter__(self) -> Prefetcher:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _sized_like(iterable: object) -> Sized | None:
    if not isinstance(iterable, Sized):
        return None
    if not isinstance(iterable, Iterator):
        return iterable
    # The thread uses an iterator up, and closing must let go of it.
    try:
        return range(len(iterable))
    except (TypeError, NotImplementedError):
        return None


def prefetch_to_device(
    iterable: Iterable[Any],
    queue: QueueLike | None,
    *,
    depth: int = 2,
    dtype: DTypeLike | None = None,
    library: Library | None = None,
) -> Prefetcher:
    """Yields `to_device(item)` for each item, in order, while the next ones are being copied.

    A thread starts to read the iterable at once. It copies on a queue of its own, so the copies
    overlap your work on `queue`. Each item that it yields is new memory, which you may keep.

    Parameters
    ----------
    iterable : iterable
        The source, such as a `DataLoader`. Each item is an array, or any nest of dicts, lists and
        tuples of arrays. An item is read in full before the next is asked for, so the source may
        reuse its buffer.
    queue : QueueLike or None
        Where the items go: a queue, a device, or a filter string such as "cuda". None stands for
        the default device.
    depth : int, default 2
        The most items that have been taken from the source and not yet yielded.
    dtype : DTypeLike, optional
        The type to which floating-point arrays are converted. Other arrays keep theirs.
    library : {"numpy", "torch", "cupy", "jax"}, optional
        Yield this library's arrays in place of usmem's, with no further copy.

    Returns
    -------
    Prefetcher
        An iterator with `close()`, which is also a context manager. It has a `len()` if the source
        has one.

    Raises
    ------
    TypeError, ValueError
        At the call, for a bad argument, such as a `depth` below 1. An exception from the source or
        from a copy comes later, in place of its item, and ends the iteration.
    DeviceCreationError
        If no device matches `queue`.
    RuntimeError
        From the iterator, if it is used in a child that was forked after it was made.

    Notes
    -----
    The thread stops at the end of the source, on `close()`, on leaving a `with` block, when the
    iterator is dropped (as by `break`), on Ctrl-C while the loop waits for an item, and at the end
    of the program. Items that were not taken are then freed. If the source refers to the object
    that holds the iterator, dropping is not enough: call `close()`.

    The source sees the caller's context variables. It does not see thread-local state, such as
    PyTorch's current stream or `no_grad`.

    The thread's allocations can break a CUDA graph capture in another thread, so capture before you
    make the iterator. To change a batch's layout on its way to the device, queue the copies
    yourself with `copy_async`.

    Examples
    --------
    >>> def frames():
    ...     buffer = np.empty((480, 640), "uint8")
    ...     for number in range(3):
    ...         buffer[:] = number
    ...         yield buffer
    >>> [frame[0, 0].item() for frame in usmem.prefetch_to_device(frames(), usmem.Queue())]
    [0, 1, 2]
    """
    if not hasattr(depth, "__index__"):
        raise TypeError(f"'depth' must be an integer, not {depth!r}")
    if operator.index(depth) < 1:
        raise ValueError(f"'depth' is {depth}; it must be 1 or more, or call to_device in the loop")
    mover = _usmem._TreeMover(queue, dtype, library)
    return Prefetcher(_Feed(iter(iterable), mover, operator.index(depth)), _sized_like(iterable))
