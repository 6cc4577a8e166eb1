"""The types of usmem's arguments, for annotations.

Other libraries' objects are described by their members, so none of those libraries is imported.

=============== ===================================================================================
``QueueLike``   a `Queue`; a ``DeviceLike``, for that device's cached queue; or another library's
                queue: a CUDA stream, a ``pyopencl.CommandQueue`` or a ``dpctl.SyclQueue``
``DeviceLike``  a `Device`, a filter string such as ``"cuda:0"``, or a device of PyTorch, PyOpenCL
                or dpctl
``ContextLike`` a `Context`, a context of PyOpenCL or dpctl, or a queue in it
``EventLike``   an `Event`, or an event of PyOpenCL or dpctl
``Events``      one ``EventLike``, or a sequence of them
``DTypeLike``   an element type: its name, or a type of Python, NumPy, PyTorch or JAX
``ShapeLike``   an integer, or a sequence of integers
``UsmType``     ``"device"``, ``"shared"`` or ``"host"``
``Order``       ``"C"``, ``"F"``, ``"A"`` or ``"K"``, in either case
``DenseOrder``  ``"C"`` or ``"F"``, in either case
``Casting``     ``"no"``, ``"safe"``, ``"same_kind"`` or ``"unsafe"``
``Library``     ``"numpy"``, ``"torch"``, ``"cupy"`` or ``"jax"``
=============== ===================================================================================

Examples
--------
>>> from usmem.typing import QueueLike, UsmType
>>> def scratch(queue: QueueLike, kind: UsmType = "device") -> usmem.Array:
...     return usmem.empty(1024, "uint8", queue=queue, usm_type=kind)
>>> scratch("builtin", "host").usm_type
'host'
"""

from collections.abc import Sequence
from typing import Any, Literal, Protocol, SupportsIndex, TypeAlias

import numpy.typing

from usmem._usmem import Context, Device, Event, Queue

__all__ = [
    "Casting",
    "ContextLike",
    "DTypeLike",
    "DenseOrder",
    "DeviceLike",
    "EventLike",
    "Events",
    "Library",
    "Order",
    "QueueLike",
    "ShapeLike",
    "UsmType",
]


class _TorchDType(Protocol):
    @property
    def is_floating_point(self) -> bool: ...


class _TorchDevice(Protocol):
    @property
    def type(self) -> str: ...
    @property
    def index(self) -> int | None: ...


class _CudaStream(Protocol):
    # A method, or in the protocol's first draft an attribute.
    @property
    def __cuda_stream__(self) -> object: ...


# Streams from before that protocol.
class _TorchStream(Protocol):
    @property
    def cuda_stream(self) -> int: ...


class _CuPyStream(Protocol):
    @property
    def ptr(self) -> int: ...
    def synchronize(self) -> object: ...


class _OpenCLObject(Protocol):
    @property
    def int_ptr(self) -> int: ...


class _OpenCLDevice(_OpenCLObject, Protocol):
    def create_sub_devices(self, properties: Any, /) -> object: ...


class _OpenCLQueue(_OpenCLObject, Protocol):
    def finish(self) -> object: ...


class _OpenCLEvent(_OpenCLObject, Protocol):
    def wait(self) -> object: ...
    def get_profiling_info(self, name: Any, /) -> object: ...


class _SyclObject(Protocol):
    def _get_capsule(self) -> object: ...


class _SyclDevice(Protocol):
    @property
    def filter_string(self) -> str: ...
    def addressof_ref(self) -> int: ...


class _SyclQueue(_SyclObject, Protocol):
    @property
    def is_in_order(self) -> bool: ...


class _SyclEvent(_SyclObject, Protocol):
    @property
    def execution_status(self) -> object: ...


DeviceLike: TypeAlias = Device | str | _TorchDevice | _OpenCLDevice | _SyclDevice
QueueLike: TypeAlias = (
    Queue | DeviceLike | _CudaStream | _TorchStream | _CuPyStream | _OpenCLQueue | _SyclQueue
)
ContextLike: TypeAlias = Context | Queue | _OpenCLObject | _SyclObject
EventLike: TypeAlias = Event | _OpenCLEvent | _SyclEvent
Events: TypeAlias = EventLike | Sequence[EventLike]
DTypeLike: TypeAlias = numpy.typing.DTypeLike | _TorchDType
ShapeLike: TypeAlias = SupportsIndex | Sequence[SupportsIndex]
UsmType: TypeAlias = Literal["device", "shared", "host"]
DenseOrder: TypeAlias = Literal["C", "F", "c", "f"]
Order: TypeAlias = Literal[DenseOrder, "A", "K", "a", "k"]
Casting: TypeAlias = Literal["no", "safe", "same_kind", "unsafe"]
Library: TypeAlias = Literal["numpy", "torch", "cupy", "jax"]


def __dir__() -> list[str]:
    return __all__
