"""Keeps Python's cycle collector away from the descriptions of many arrays."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    """For short steps that make no cycles.

    The objects for 20,000 tensors set off passes over all that the program holds, which take
    several times as long as the step itself once PyTorch is imported.
    """
    if not gc.isenabled():
        # The pause may be another thread's, and end at any moment.
        yield
        return
    try:
        gc.disable()
        yield
    finally:
        gc.enable()
