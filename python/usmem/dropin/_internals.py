"""Stands for dpctl's private modules: every public name, and the private ones that programs use."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from enum import Enum
from typing import Any

import usmem
from usmem import _usmem

__pyx_capi__ = _usmem.__pyx_capi__

_ARGUMENT_TYPES = """
    int8 uint8 int16 uint16 int32 uint32 int64 uint64 float32 float64
    void_ptr local_accessor work_group_memory raw_kernel_arg
"""
kernel_arg_type = Enum(  # type: ignore[misc]
    "kernel_arg_type", [f"dpctl_{name}" for name in _ARGUMENT_TYPES.split()], start=0
)


@contextmanager
def syclinterface_diagnostics(
    verbosity: str = "warning", log_dir: str | None = None
) -> Iterator[None]:
    """Checks its arguments only: dpctl logs the errors that it swallows, and usmem raises them."""
    if verbosity not in ("none", "warning", "error"):
        raise ValueError(f"verbosity must be 'none', 'warning' or 'error', not {verbosity!r}")
    if log_dir is not None and not os.path.isdir(log_dir):
        raise ValueError(f"log_dir must be a folder, and {log_dir!r} is not one")
    yield


class _DeviceDefaultQueueCache:
    """A view of the cached queues, which usmem keeps for the whole process."""

    def get_or_create(self, key: Any) -> tuple[usmem.Queue, bool]:
        """The key's queue, and whether this view has changed, which it never does."""
        return usmem.get_device_cached_queue(key), False


_global_device_queue_cache = ContextVar(
    "global_device_queue_cache",
    default=_DeviceDefaultQueueCache(),  # noqa: B039 (it has no state)
)


def __getattr__(name: str) -> Any:
    if name not in usmem.__all__:
        raise AttributeError(f"usmem has no stand-in for dpctl's private name {name!r}")
    return getattr(usmem, name)
