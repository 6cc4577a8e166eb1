"""usmem.profile(). The recording and its formats are the runtime's."""

import json
import operator
import os
import sys
from functools import cached_property
from pathlib import Path
from typing import Any

from usmem import _usmem

WRITERS = {".html": _usmem._Recorder.html, ".json": _usmem._Recorder.perfetto}


class Profile:
    """Records the whole process inside a `with` block, and holds the result after it.

    `profile()` makes one, and says what is recorded. A profile records only once.

    Parameters
    ----------
    max_events : int, default 200000
        As for `profile`.

    Raises
    ------
    ValueError
        If `max_events` is negative.
    RuntimeError
        On entering it a second time, or on asking for a result before its block has ended.

    Examples
    --------
    >>> with usmem.Profile() as profile:
    ...     kept = usmem.empty(4096, "uint8")
    >>> profile.report["memory"]["never_freed"][0]["bytes"]
    4096
    """

    def __init__(self, *, max_events: int = _usmem._PROFILE_EVENTS) -> None:
        self._max_events = min(operator.index(max_events), sys.maxsize)
        if self._max_events < 0:
            raise ValueError(f"max_events must be 0 or more, not {max_events}")
        self._recorder: _usmem._Recorder | None = None
        self._ended = False

    def __enter__(self) -> "Profile":
        if self._recorder is not None:
            raise RuntimeError("a profile records only once; call usmem.profile() for another")
        self._recorder = _usmem._Recorder(self._max_events)
        return self

    def __exit__(self, *exception: object) -> None:
        if self._recorder is not None:
            self._recorder.stop()
            self._ended = True

    def _result(self) -> _usmem._Recorder:
        if self._recorder is None or not self._ended:
            raise RuntimeError("a profile has its result only after its `with` block has ended")
        return self._recorder

    def summary(self) -> str:
        """Returns the report as tables for a terminal. `print(profile)` shows the same.

        Raises
        ------
        RuntimeError
            If the `with` block has not ended.
        """
        return self._result().summary()

    @cached_property
    def report(self) -> dict[str, Any]:
        """All that the page shows, as dicts and lists. docs/profiling.md lists the keys."""
        return dict(json.loads(self._result().json()))

    @property
    def peak(self) -> int:
        """The most bytes that were in use at once, on all devices together."""
        return int(self.report["memory"]["peak"])

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the profile as a web page or as a trace.

        Parameters
        ----------
        path : str or path-like
            A name that ends in .html gives one page that needs no network. It shows memory over
            time, what was alive at the peak, what was never freed, and the transfers with their
            rates. A name that ends in .json gives a trace for Perfetto, with counters for each
            kind of memory and tracks for each queue.

        Raises
        ------
        ValueError
            If the name has another ending.
        RuntimeError
            If the `with` block has not ended.
        OSError
            If the file cannot be written.
        """
        target = Path(path)
        write = WRITERS.get(target.suffix.lower())
        if write is None:
            raise ValueError(
                f"cannot save a profile as {str(target)!r}: end the name in .html for a page,"
                " or in .json for a Perfetto trace"
            )
        target.write_text(write(self._result()), encoding="utf-8")

    def __str__(self) -> str:
        return self.summary() if self._ended else repr(self)


def profile(*, max_events: int = _usmem._PROFILE_EVENTS) -> Profile:
    """Records each allocation, free, copy and fill in the process, inside a `with` block.

    Each is recorded with its size, kind of memory, device, queue and the line that asked for it.
    That includes other threads, C callers, and libraries that use `usmem.allocators`. Profiles may
    nest. While one is recording, an out-of-memory error also names the five largest owners of the
    device's memory. docs/profiling.md says how to read the result.

    Parameters
    ----------
    max_events : int, default 200000
        How many events to keep one by one, at 72 bytes each, for the trace and the list of the
        largest transfers. Totals and peaks always cover every event.

    Returns
    -------
    Profile
        A context manager. After its block, it has `summary()`, `save()`, `peak` and `report`.

    Raises
    ------
    ValueError
        If `max_events` is negative.

    Examples
    --------
    >>> with usmem.profile() as profile:
    ...     x = usmem.zeros(1 << 20, "uint8")
    ...     y = x.copy()
    >>> profile.peak >= x.nbytes + y.nbytes
    True
    >>> profile.save("memory.html")
    """
    return Profile(max_events=max_events)
