from typing import Any, Literal, SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import NDArray
from typing_extensions import Buffer, Self, TypeVar

from usmem._usmem.array import Array
from usmem._usmem.device import Device
from usmem._usmem.exporter import _Exporter
from usmem._usmem.platforms import Context
from usmem._usmem.queues import Queue
from usmem.typing import ContextLike, QueueLike, UsmType

_Bytes: TypeAlias = Memory | Array | Buffer | NDArray[Any]
_BufferT = TypeVar("_BufferT", bound=_Bytes, default=NDArray[np.uint8])

class Memory(_Exporter):
    """Untyped bytes of unified shared memory, of any kind.

    This is the base of `MemoryUSMDevice`, `MemoryUSMShared` and `MemoryUSMHost`; construct one of
    those. ``len(m)`` is the number of bytes, and ``m[a:b]`` is a view of some of them.

    Dropping memory never waits. It is reused only once that can no longer affect queued work.

    Parameters
    ----------
    *args, **kwargs : object
        ``__init__`` ignores its arguments, so that your own subclass may pass them on.

    Raises
    ------
    TypeError
        If you construct this class itself.

    Notes
    -----
    ``memoryview(m)``, ``_pointer`` and ``__sycl_usm_array_interface__`` wait for the work that is
    pending when you ask for them, but not for work that you submit later. An OpenCL buffer has no
    address, so it lacks the last two.

    Memory can be pickled: see docs/processes.md.

    Examples
    --------
    >>> memory = usmem.memory.MemoryUSMDevice(5)
    >>> memory.copy_from_host(b"hello")
    >>> memory[:1].memset(ord("j"))
    >>> memory.tobytes()
    b'jello'
    """

    def __init__(self, *args: object, **kwargs: object) -> None: ...
    @property
    def nbytes(self) -> int:
        """The number of bytes."""
    @property
    def size(self) -> int:
        """Another name for `nbytes`."""
    @property
    def readonly(self) -> bool:
        """Whether writing is refused."""
    @property
    def queue(self) -> Queue:
        """The queue that runs work on the memory, unless a call names another."""
    @property
    def device(self) -> Device:
        """The device of `queue`."""
    @property
    def context(self) -> Context:
        """The context that owns the memory."""
    @property
    def sycl_queue(self) -> Queue:
        """dpctl's name for `queue`."""
    @property
    def sycl_device(self) -> Device:
        """dpctl's name for `device`."""
    @property
    def sycl_context(self) -> Context:
        """dpctl's name for `context`."""
    @property
    def reference_obj(self) -> object:
        """The array or other object that this views and keeps alive, or None if there is none."""
    @property
    def _pointer(self) -> int:
        """The address, once pending work is complete."""
    @property
    def __sycl_usm_array_interface__(self) -> dict[str, Any]:
        """The SYCL interface, once pending work is complete. Its flag is True if writable."""
    @property
    def _queue(self) -> Queue: ...
    @property
    def _context(self) -> Context: ...
    def get_usm_type(self, syclobj: ContextLike | None = None) -> UsmType | Literal["unknown"]:
        """Return the kind of memory, or "unknown" if the context that is asked does not own it.

        Parameters
        ----------
        syclobj : Queue or Context, optional
            The context to ask. The default is the memory's own.
        """
    def get_usm_type_enum(self, syclobj: ContextLike | None = None) -> int:
        """Return `get_usm_type` as a number: 0 is unknown, 1 device, 2 shared and 3 host.

        Parameters
        ----------
        syclobj : Queue or Context, optional
            The context to ask. The default is the memory's own.
        """
    def copy_to_host(self, obj: _BufferT | None = None) -> _BufferT:
        """Copy all of the bytes to the start of a buffer, and return that buffer.

        Parameters
        ----------
        obj : buffer, optional
            A contiguous, writable buffer. The default is a new NumPy array of uint8.

        Raises
        ------
        ValueError
            If `obj` is too small.
        """
    def copy_from_host(self, obj: _Bytes) -> None:
        """Copy all of a buffer to the start of this memory.

        Parameters
        ----------
        obj : buffer
            A contiguous buffer, with elements of any type but Python objects.

        Raises
        ------
        ValueError
            If `obj` is larger than this memory, or this memory is read-only.
        """
    def copy_from_device(self, obj: object) -> None:
        """Copy all of some other memory to the start of this one. The two may overlap.

        Parameters
        ----------
        obj : object
            Anything that `as_usm_memory` takes, in any context.

        Raises
        ------
        ValueError
            If `obj` is not such an object or is larger than this memory, or this memory is
            read-only.
        """
    def memset(self, val: SupportsIndex = 0) -> None:
        """Set every byte to one value.

        Parameters
        ----------
        val : int, default 0
            The value. Only its lowest byte is used.

        Raises
        ------
        ValueError
            If the memory is read-only.
        """
    def tobytes(self) -> bytes:
        """Fetch a copy of the bytes."""
    def to_pyopencl(self) -> Any:
        """View the same memory as a ``pyopencl.array.Array``: see docs/opencl.md.

        Raises
        ------
        BufferError
            If the OpenCL back end does not serve this memory.
        """
    def __bytes__(self) -> bytes: ...
    def __len__(self) -> int: ...
    def __getitem__(self, index: slice, /) -> Memory: ...
    def __copy__(self) -> Self: ...

class MemoryUSMDevice(Memory):
    """Bytes that only the device can reach.

    They have no buffer protocol, even on the built-in CPU. `Memory` has the methods that copy them.

    Parameters
    ----------
    other : int or object
        A positive number of bytes to allocate; they are not cleared. Or what to view: a memory
        object, an `Array`, or an object with ``__sycl_usm_array_interface__``. The view of an
        array runs from its lowest element to its highest.
    alignment : int, default 0
        A power of two up to 2 MiB. An allocation is always aligned to at least 64 bytes.
    queue : QueueLike, optional
        Where to allocate. The default is the default device.
    copy : bool, default False
        If `other` is memory of another kind, copy its bytes to a new allocation on `queue`.
    shareable : bool, default False
        Whether `share` can hand the allocation to another process.

    Raises
    ------
    USMAllocationError
        If the bytes do not fit, or the device has no memory of this kind.
    ValueError
        If the size is not positive, the alignment is not allowed, or `other` is memory of another
        kind and `copy` is not set.

    Examples
    --------
    >>> memory = usmem.memory.MemoryUSMDevice(12, queue=usmem.Queue())
    >>> memory.copy_from_host(np.arange(3, dtype="int32"))
    >>> memory.copy_to_host().view("int32").tolist()
    [0, 1, 2]
    """

    def __new__(
        cls,
        other: object,
        *,
        alignment: SupportsIndex = 0,
        queue: QueueLike | None = None,
        copy: bool = False,
        shareable: bool = False,
    ) -> Self: ...

class MemoryUSMShared(Memory):
    """Bytes that both the host and the device can reach, and that move to whichever uses them.

    They have the buffer protocol, with format ``B``, and the members of `Memory`.

    Parameters
    ----------
    other : int or object
        A positive number of bytes to allocate; they are not cleared. Or what to view: a memory
        object, an `Array`, or an object with ``__sycl_usm_array_interface__``. The view of an
        array runs from its lowest element to its highest.
    alignment : int, default 0
        A power of two up to 2 MiB. An allocation is always aligned to at least 64 bytes.
    queue : QueueLike, optional
        Where to allocate. The default is the default device.
    copy : bool, default False
        If `other` is memory of another kind, copy its bytes to a new allocation on `queue`.
    shareable : bool, default False
        Whether `share` can hand the allocation to another process.

    Raises
    ------
    USMAllocationError
        If the bytes do not fit, or the device has no memory of this kind.
    ValueError
        If the size is not positive, the alignment is not allowed, or `other` is memory of another
        kind and `copy` is not set.

    Examples
    --------
    >>> memory = usmem.memory.MemoryUSMShared(5)
    >>> memoryview(memory)[:] = b"hello"
    >>> memory.tobytes()
    b'hello'
    """

    def __new__(
        cls,
        other: object,
        *,
        alignment: SupportsIndex = 0,
        queue: QueueLike | None = None,
        copy: bool = False,
        shareable: bool = False,
    ) -> Self: ...
    def __buffer__(self, flags: int, /) -> memoryview: ...

class MemoryUSMHost(Memory):
    """Bytes that stay on the host, and that the device can reach. On CUDA they are pinned.

    They have the buffer protocol, with format ``B``, and the members of `Memory`.

    Parameters
    ----------
    other : int or object
        A positive number of bytes to allocate; they are not cleared. Or what to view: a memory
        object, an `Array`, or an object with ``__sycl_usm_array_interface__``. The view of an
        array runs from its lowest element to its highest.
    alignment : int, default 0
        A power of two up to 2 MiB. An allocation is always aligned to at least 64 bytes.
    queue : QueueLike, optional
        Where to allocate. The default is the default device.
    copy : bool, default False
        If `other` is memory of another kind, copy its bytes to a new allocation on `queue`.
    shareable : bool, default False
        Whether `share` can hand the allocation to another process.

    Raises
    ------
    USMAllocationError
        If the bytes do not fit, or the device has no memory of this kind.
    ValueError
        If the size is not positive, the alignment is not allowed, or `other` is memory of another
        kind and `copy` is not set.

    Examples
    --------
    >>> on_device = usmem.full(3, 7, "uint8")
    >>> list(memoryview(usmem.memory.MemoryUSMHost(on_device, copy=True)))
    [7, 7, 7]
    """

    def __new__(
        cls,
        other: object,
        *,
        alignment: SupportsIndex = 0,
        queue: QueueLike | None = None,
        copy: bool = False,
        shareable: bool = False,
    ) -> Self: ...
    def __buffer__(self, flags: int, /) -> memoryview: ...

def as_usm_memory(obj: object) -> Memory:
    """View the bytes of an object, through the memory class of their kind.

    Parameters
    ----------
    obj : object
        A memory object, an `Array`, or an object with ``__sycl_usm_array_interface__``: see
        docs/dpctl.md. The view of an array runs from its lowest element to its highest.

    Returns
    -------
    MemoryUSMDevice, MemoryUSMShared or MemoryUSMHost
        A view that keeps the memory alive.

    Raises
    ------
    ValueError
        If `obj` has no such interface; if a key of it is missing or malformed; or if it describes
        bytes outside an allocation of its context. The message names the key.

    Examples
    --------
    >>> x = usmem.zeros(10, "float32", usm_type="shared")
    >>> memory = usmem.memory.as_usm_memory(x[2:6])
    >>> type(memory).__name__, memory.nbytes
    ('MemoryUSMShared', 16)
    """
