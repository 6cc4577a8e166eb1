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
    """Records the whole process inside a `with` block, and holds the result after it."""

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
        """The report for a terminal."""
        return self._result().summary()

    @cached_property
    def report(self) -> dict[str, Any]:
        """What the page shows, as plain data."""
        return dict(json.loads(self._result().json()))

    @property
    def peak(self) -> int:
        """The most bytes that were in use at once, on all devices together."""
        return int(self.report["memory"]["peak"])

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a page if the name ends in .html, or a Perfetto trace if it ends in .json."""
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
    """A context manager that records allocations, frees and transfers.

    At most `max_events` are kept singly. Totals and peaks cover all of them.
    """
    return Profile(max_events=max_events)
