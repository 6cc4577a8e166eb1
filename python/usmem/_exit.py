"""Finishes queued work in multiprocessing's forked children, which run no atexit handler."""

import os
import sys

from usmem import _usmem

# After the program's own finalizers, which may queue more.
_LAST = -sys.maxsize


def _watch_multiprocessing() -> None:
    util = sys.modules.get("multiprocessing.util")
    if util is None or not hasattr(util, "Finalize"):
        return

    def finish_at_end(_: object = None) -> None:
        util.Finalize(None, _usmem._finish_queued_work, exitpriority=_LAST)

    # A child drops its finalizers as it starts, which may be still to come.
    util.register_after_fork(_usmem, finish_at_end)
    if sys.modules["multiprocessing"].parent_process() is not None:
        finish_at_end()


def watch() -> None:
    _watch_multiprocessing()
    os.register_at_fork(after_in_child=_watch_multiprocessing)
