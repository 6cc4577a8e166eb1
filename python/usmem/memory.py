"""Bytes of unified shared memory, with no shape or element type.

`MemoryUSMDevice` is for the device alone. `MemoryUSMHost` stays on the host, and the device can
reach it. `MemoryUSMShared` moves to whichever of the two uses it. For arrays, see `usmem.empty`.

The names with IPC in them are dpctl's way to share memory between processes. `usmem.share` and
`usmem.open_shared` do the same for arrays too.
"""

from usmem import _usmem
from usmem._ipc import (
    IPCMemoryHandle,
    MemoryIPCDevice,
    SyclIPCCloseMemHandle,
    SyclIPCGetMemHandle,
    SyclIPCOpenMemHandle,
)
from usmem._usmem import (
    Memory,
    MemoryUSMDevice,
    MemoryUSMHost,
    MemoryUSMShared,
    USMAllocationError,
    as_usm_memory,
)

_Memory = Memory
__pyx_capi__ = _usmem.__pyx_capi__

__all__ = [
    "IPCMemoryHandle",
    "Memory",
    "MemoryIPCDevice",
    "MemoryUSMDevice",
    "MemoryUSMHost",
    "MemoryUSMShared",
    "SyclIPCCloseMemHandle",
    "SyclIPCGetMemHandle",
    "SyclIPCOpenMemHandle",
    "USMAllocationError",
    "as_usm_memory",
]


def __dir__() -> list[str]:
    return __all__
