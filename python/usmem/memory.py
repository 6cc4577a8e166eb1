"""Bytes of unified shared memory, of the three kinds."""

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
