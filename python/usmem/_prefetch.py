"""prefetch_to_device: a thread that moves an iterable's items to a device ahead of their use."""

import contextlib
import contextvars
import operator
import os
import queue as queues
import threading
import weakref
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from usmem import _usmem

if TYPE_CHECKING:
    from usmem._usmem import _DTypeLike, _Library, _QueueLike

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
    """The iterator that prefetch_to_device returns. It is also a context manager that closes it."""

    def __init__(self, feed: _Feed) -> None:
        self._feed = feed
        self._finalizer = weakref.finalize(self, feed.stop_and_wait)
        feed.thread.start()

    def __iter__(self) -> "Prefetcher":
        return self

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
        """Stops the thread, and frees the items that have not been taken."""
        self._finalizer()

    def __enter__(self) -> "Prefetcher":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def prefetch_to_device(
    iterable: Iterable[Any],
    queue: "_QueueLike",
    *,
    depth: int = 2,
    dtype: "_DTypeLike | None" = None,
    library: "_Library" = None,
) -> Prefetcher:
    """Yields to_device(item) for each item, in order, while the next ones are being copied.

    iterable: of trees. A thread of its own reads it, starting at once. Each item has been read in
        full before the next is asked for, so the source may reuse its buffer.
    queue, dtype, library: as for to_device(). The copies run on another queue of that device.
    depth: how many items are taken from the source ahead of the loop; 1 or more.

    Bad arguments raise here. An exception of the source or of a copy is raised in its item's place,
    and ends the iteration. Closing or dropping the iterator stops the thread.

        for inputs, labels in usmem.prefetch_to_device(loader, "cuda", library="torch"):
            loss = criterion(model(inputs), labels)
    """
    if not hasattr(depth, "__index__"):
        raise TypeError(f"'depth' must be an integer, not {depth!r}")
    if operator.index(depth) < 1:
        raise ValueError(f"'depth' is {depth}; it must be 1 or more, or call to_device in the loop")
    mover = _usmem._TreeMover(queue, dtype, library)
    return Prefetcher(_Feed(iter(iterable), mover, operator.index(depth)))
