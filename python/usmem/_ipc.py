"""The IPC classes of dpctl's development branch, over usmem.share and usmem.open_shared."""

from __future__ import annotations

import operator

from usmem import _usmem
from usmem._usmem import Device, Memory, MemoryUSMDevice


class MemoryIPCDevice(MemoryUSMDevice):
    """Another process's device memory, as `SyclIPCOpenMemHandle` returns it.

    It is a `MemoryUSMDevice` in every other way. Once it is closed, it has no bytes.

    Examples
    --------
    >>> from usmem.memory import IPCMemoryHandle, MemoryUSMDevice
    >>> handle = IPCMemoryHandle(MemoryUSMDevice(64, shareable=True))
    >>> memory = IPCMemoryHandle.open(handle.to_bytes(), usmem.Device(), 64)
    >>> IPCMemoryHandle.close_mapping(memory)
    >>> memory.is_closed, memory.nbytes
    (True, 0)
    """

    _is_closed = False

    @property
    def is_closed(self) -> bool:
        """Whether `SyclIPCCloseMemHandle` has closed it."""
        return self._is_closed

    @property
    def _pointer(self) -> int:
        return 0 if self._is_closed else super()._pointer


def SyclIPCGetMemHandle(mem: MemoryUSMDevice) -> bytes:
    """Returns bytes with which another process can open `mem`, for as long as this one holds it.

    Parameters
    ----------
    mem : MemoryUSMDevice
        Memory that was allocated with `shareable=True`.

    Raises
    ------
    TypeError
        If it is not device memory. `usmem.share` takes the other kinds.
    ValueError
        If it was not allocated with `shareable=True`.
    UnsupportedError
        If its device cannot share memory.

    Examples
    --------
    >>> memory = usmem.memory.MemoryUSMDevice(1024, shareable=True)
    >>> type(usmem.memory.SyclIPCGetMemHandle(memory))
    <class 'bytes'>
    """
    if not isinstance(mem, MemoryUSMDevice):
        raise TypeError(
            f"expected a MemoryUSMDevice, not {type(mem).__name__}; usmem.share takes other kinds"
        )
    return _usmem.share(mem)


def SyclIPCOpenMemHandle(handle_bytes: bytes, device: Device, nbytes: int) -> MemoryIPCDevice:
    """Opens the memory that a process of this machine has shared, with no copy.

    Parameters
    ----------
    handle_bytes : bytes
        What `SyclIPCGetMemHandle` returned in that process.
    device : Device
        The device that the memory is on.
    nbytes : int
        How many bytes to open, from the start.

    Returns
    -------
    MemoryIPCDevice

    Raises
    ------
    ValueError
        If the handle is stale, damaged or not of device memory, the memory is on another device, or
        `nbytes` is below 1 or more than there is.
    TypeError
        If `device` is not a `Device`.

    Examples
    --------
    >>> memory = usmem.memory.MemoryUSMDevice(1024, shareable=True)
    >>> memory.copy_from_host(b"usmem")
    >>> handle = usmem.memory.SyclIPCGetMemHandle(memory)
    >>> usmem.memory.SyclIPCOpenMemHandle(handle, memory.device, 5).tobytes()
    b'usmem'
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
    """Closes memory from `SyclIPCOpenMemHandle`, which then has no bytes.

    The mapping goes once its views and its queued work have gone too. Closing again does nothing.

    Parameters
    ----------
    mem : MemoryIPCDevice
        No other thread may be using it.

    Raises
    ------
    RuntimeError
        If it is memory that did not come from `SyclIPCOpenMemHandle`.
    TypeError
        If it is not memory.

    Examples
    --------
    >>> memory = usmem.memory.MemoryUSMDevice(1024, shareable=True)
    >>> handle = usmem.memory.SyclIPCGetMemHandle(memory)
    >>> opened = usmem.memory.SyclIPCOpenMemHandle(handle, memory.device, 1024)
    >>> usmem.memory.SyclIPCCloseMemHandle(opened)
    >>> opened.is_closed
    True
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
    """A handle with which other processes open some memory. It keeps that memory until `close()`.

    Its static methods `open` and `close_mapping` are `SyclIPCOpenMemHandle` and
    `SyclIPCCloseMemHandle`.

    Parameters
    ----------
    usm_memory : MemoryUSMDevice
        Memory that was allocated with `shareable=True`.

    Raises
    ------
    TypeError, ValueError, UnsupportedError
        As `SyclIPCGetMemHandle` does.

    Examples
    --------
    >>> from usmem.memory import IPCMemoryHandle, MemoryUSMDevice
    >>> handle = IPCMemoryHandle(MemoryUSMDevice(1024, shareable=True))
    >>> IPCMemoryHandle.open(handle.to_bytes(), usmem.Device(), 1024).nbytes
    1024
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
