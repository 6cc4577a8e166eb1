"""The IPC classes of dpctl's development branch, over usmem.share and usmem.open_shared."""

from __future__ import annotations

import operator

from usmem import _usmem
from usmem._usmem import Device, Memory, MemoryUSMDevice


class MemoryIPCDevice(MemoryUSMDevice):
    """Another process's device memory, from SyclIPCOpenMemHandle. Once closed, it has no bytes."""

    _is_closed = False

    @property
    def is_closed(self) -> bool:
        return self._is_closed

    @property  # type: ignore[misc]
    def _pointer(self) -> int:
        return 0 if self._is_closed else super()._pointer


def SyclIPCGetMemHandle(mem: MemoryUSMDevice) -> bytes:
    """Bytes with which another process opens `mem`, for as long as this one holds it.

    Raises TypeError unless it is device memory, ValueError unless it was allocated with
    shareable=True, and UnsupportedError on a device that cannot share.

    >>> handle = SyclIPCGetMemHandle(MemoryUSMDevice(1024, shareable=True))
    """
    if not isinstance(mem, MemoryUSMDevice):
        raise TypeError(
            f"expected a MemoryUSMDevice, not {type(mem).__name__}; usmem.share takes other kinds"
        )
    return _usmem.share(mem)


def SyclIPCOpenMemHandle(handle_bytes: bytes, device: Device, nbytes: int) -> MemoryIPCDevice:
    """The first `nbytes` of the memory that `handle_bytes` stands for, which is on `device`.

    Raises ValueError for a stale or damaged handle, another device, or more bytes than there are.

    >>> memory = SyclIPCOpenMemHandle(handle, usmem.Device(), 1024)
    """
    if not isinstance(device, Device):
        raise TypeError(f"device must be a Device, not {device!r}")
    size = operator.index(nbytes)
    opened = _usmem.open_shared(handle_bytes)
    if not isinstance(opened, MemoryUSMDevice):
        raise ValueError("this handle is not one of device memory; open it with usmem.open_shared")
    if opened.device != device.get_unpartitioned_parent_device() and opened.device != device:
        raise ValueError(f"this handle's memory is on {opened.device!r}, not on {device!r}")
    if not 0 < size <= opened.nbytes:
        raise ValueError(f"nbytes must be from 1 to the {opened.nbytes} of the handle, not {size}")
    return MemoryIPCDevice(opened[:size])


def SyclIPCCloseMemHandle(mem: Memory) -> None:
    """Empties `mem`, which no other thread may be using. Closing it again does nothing.

    The mapping goes once its views and queued work have gone too. Raises RuntimeError for memory
    that is not from SyclIPCOpenMemHandle.

    >>> SyclIPCCloseMemHandle(memory)
    """
    if not isinstance(mem, MemoryIPCDevice):
        error = RuntimeError if isinstance(mem, Memory) else TypeError
        raise error(
            f"cannot close a non-IPC {type(mem).__name__}; only a MemoryIPCDevice is mapped"
        )
    if not mem._is_closed:
        _usmem._empty_out(mem)
        mem._is_closed = True


class IPCMemoryHandle:
    """Holds `usm_memory` and its handle until it is closed. Raises as SyclIPCGetMemHandle does.

    >>> handle = IPCMemoryHandle(MemoryUSMDevice(1024, shareable=True))
    >>> memory = IPCMemoryHandle.open(handle.to_bytes(), usmem.Device(), 1024)
    """

    open = staticmethod(SyclIPCOpenMemHandle)
    close_mapping = staticmethod(SyclIPCCloseMemHandle)

    def __init__(self, usm_memory: MemoryUSMDevice) -> None:
        self._bytes = SyclIPCGetMemHandle(usm_memory)
        self._memory: Memory | None = usm_memory

    @staticmethod
    def is_available() -> bool:
        """Whether any device can share its memory."""
        return any(device.has_aspect_ext_oneapi_ipc_memory for device in _usmem._all_devices(""))

    def to_bytes(self) -> bytes:
        """What another process passes to `open`. Raises RuntimeError once this is closed."""
        if self._memory is None:
            raise RuntimeError("this IPCMemoryHandle is closed; make a new one from the memory")
        return self._bytes

    def close(self) -> None:
        """Lets go of the memory. Mappings that are open stay valid."""
        self._memory = None
