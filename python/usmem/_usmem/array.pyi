from collections.abc import Iterator, Sequence
from types import EllipsisType
from typing import Any, Literal, SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from usmem._flags import Flags
from usmem._usmem.device import Device
from usmem._usmem.exporter import _Exporter
from usmem._usmem.memory import Memory
from usmem._usmem.platforms import Context
from usmem._usmem.queues import Queue
from usmem.typing import DenseOrder, DTypeLike, Order, QueueLike, ShapeLike, UsmType

_Index: TypeAlias = SupportsIndex | slice | EllipsisType | None

class Array(_Exporter):
    """A typed, strided view of memory on any device.

    An array holds, moves and converts data. For arithmetic, pass it to the ``from_dlpack`` of
    NumPy, PyTorch, CuPy or JAX, which shares its memory: see docs/interop.md. Most arrays come from
    `asarray`, `empty` or `zeros`. The constructor is for layouts that you make by hand.

    Parameters
    ----------
    shape : int or sequence of int
        The length of each axis. There may be up to 64 axes.
    dtype : DTypeLike, optional
        The element type. The default is float64, or float32 on a device that has no float64.
    strides : sequence of int, optional
        The step along each axis, in elements. By default the array is contiguous in `order`.
    buffer : {"device", "shared", "host"}, Memory or Array, default "device"
        The kind of memory to allocate, or memory to view. An array stands for all of its
        `usm_data`.
    offset : int, default 0
        The number of elements in the memory before the one at index zero.
    order : {"C", "F"}, default "C"
        The layout, if there are no `strides`.
    buffer_ctor_kwargs : dict, optional
        Arguments for the class that allocates, such as ``{"queue": q, "alignment": 4096}``.

    Raises
    ------
    ValueError
        If an element would lie outside `buffer`, or `strides` and `shape` differ in length.
    TypeError
        If usmem has no such `dtype`, or `buffer` is another library's. Use `asarray` for those.
    USMAllocationError
        If the array does not fit.

    Notes
    -----
    **Indexing.** Integers, slices, ``None`` and ``...`` give a view. Indexing every axis gives a
    0-d array, which ``int``, ``float``, ``==`` and format strings treat as its value. A subscript
    may also hold one list or array of integers, as in ``x[rows]`` or ``x[:, columns]``. That reads
    a copy as `take` does, or writes as `put` does. A 0-d array of integers counts as an integer.
    A Boolean mask, or a second array, raises `IndexError`.

    **Assignment.** ``x[index] = value`` broadcasts the value. It casts numbers, lists, 0-d arrays
    and NumPy arrays by the rules of docs/conversion.md. Any other array must have the type of
    ``x``; use `usmem.copy` with ``casting`` for those.

    **Comparison.** ``==`` and ``!=`` do not look at the elements of an array that has axes. With
    another usmem array or a list they compare the objects, and warn. With a number they raise
    `TypeError`. Compare ``usmem.asnumpy(x)`` instead.

    **Record fields.** A field of a NumPy record array may have strides that are not whole elements.
    It can be viewed, but `strides`, DLPack and the SYCL interface refuse it until you copy it.

    Arrays can be pickled: see docs/processes.md. ``usmem.tensor.usm_ndarray`` is the same class.

    Examples
    --------
    >>> x = usmem.zeros((2, 3), "int32")
    >>> x[0, ::2] = 7
    >>> x[[1, 0]].tolist()
    [[0, 0, 0], [7, 0, 7]]

    View overlapping windows of three elements:

    >>> signal = usmem.asarray(np.arange(5))
    >>> usmem.Array((3, 3), signal.dtype, strides=(1, 1), buffer=signal).tolist()
    [[0, 1, 2], [1, 2, 3], [2, 3, 4]]
    """

    def __init__(
        self,
        shape: ShapeLike,
        dtype: DTypeLike | None = None,
        strides: ShapeLike | None = None,
        buffer: UsmType | Memory | Array = "device",
        offset: SupportsIndex = 0,
        order: DenseOrder | None = "C",
        buffer_ctor_kwargs: dict[str, Any] | None = None,
    ) -> None: ...
    @property
    def shape(self) -> tuple[int, ...]:
        """The length of each axis."""
    @property
    def ndim(self) -> int:
        """The number of axes."""
    @property
    def size(self) -> int:
        """The number of elements."""
    @property
    def itemsize(self) -> int:
        """The bytes in one element."""
    @property
    def nbytes(self) -> int:
        """The bytes in all elements, which is ``size * itemsize``."""
    @property
    def dtype(self) -> np.dtype[Any]:
        """The element type, as NumPy's. For bfloat16 and float8, see docs/conversion.md."""
    @property
    def dtype_name(self) -> str:
        """The name of the element type, such as "bfloat16". Reading it does not import NumPy."""
    @property
    def strides(self) -> tuple[int, ...]:
        """The step along each axis, in elements. NumPy's ``strides`` are `byte_strides` here.

        It raises `ValueError` if a step is not a whole number of elements.
        """
    @property
    def byte_strides(self) -> tuple[int, ...]:
        """The step along each axis, in bytes."""
    @property
    def flags(self) -> Flags:
        """Has ``c_contiguous``, ``f_contiguous`` and ``writable``. The last can be set."""
    @property
    def usm_type(self) -> UsmType:
        """The kind of memory, which is "device", "shared" or "host"."""
    @property
    def usm_data(self) -> Memory:
        """The memory that the array views."""
    @property
    def base(self) -> Memory:
        """NumPy's name for `usm_data`."""
    @property
    def queue(self) -> Queue:
        """The queue that runs work on the array, unless a call names another."""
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
    def T(self) -> Array:
        """A view with the axes reversed."""
    @property
    def mT(self) -> Array:
        """A view with the last two axes swapped. With fewer than two, it raises `ValueError`."""
    @property
    def _pointer(self) -> int:
        """The address of index zero, or 0 in an OpenCL buffer. It waits for nothing."""
    @property
    def _element_offset(self) -> int:
        """The number of elements in `usm_data` before the one at index zero."""
    @property
    def __sycl_usm_array_interface__(self) -> dict[str, Any]:
        """The SYCL interface, once pending work is complete. Its flag is True if read-only."""
    def transpose(self, *spread: ShapeLike | None, axes: ShapeLike | None = None) -> Array:
        """Return a view with the axes in another order, or reversed if none is given.

        Parameters
        ----------
        *spread : int or sequence of int
            The new order, as in ``x.transpose(2, 0, 1)`` or ``x.transpose((2, 0, 1))``.
        axes : sequence of int, optional
            The same, by name.

        Raises
        ------
        ValueError
            If the order does not name each axis once.
        """
    def reshape(
        self,
        *shape: ShapeLike,
        order: DenseOrder | Literal["A", "a"] | None = "C",
        copy: bool | None = None,
    ) -> Array:
        """Return the same elements in another shape: a view if the strides allow, else a copy.

        Parameters
        ----------
        *shape : int or sequence of int
            The new shape. One length may be -1, which stands for whatever is left.
        order : {"C", "F", "A"}, default "C"
            The order in which elements are read and placed, as in NumPy.
        copy : bool, optional
            True always copies, and False never does.

        Raises
        ------
        ValueError
            If the shape has another number of elements.
        CopyRequiredError
            If ``copy=False``, but the strides allow no view.

        Examples
        --------
        >>> usmem.asarray(np.arange(6)).reshape(2, -1).tolist()
        [[0, 1, 2], [3, 4, 5]]
        """
    def ravel(self, order: Order | None = "C") -> Array:
        """Return the elements along one axis: a view if they are contiguous, else a copy.

        Parameters
        ----------
        order : {"C", "F", "A", "K"}, default "C"
            The order in which elements are read, as in NumPy.
        """
    def view(self, dtype: DTypeLike | None = None) -> Array:
        """View the same bytes as elements of another type.

        Parameters
        ----------
        dtype : DTypeLike, optional
            The new type. If its size differs, the length of the last axis changes to suit.

        Raises
        ------
        ValueError
            If the size differs, and the last axis is not contiguous or does not divide evenly.

        Examples
        --------
        >>> hex(usmem.full(1, 1.5, "bfloat16").view("uint16").item())
        '0x3fc0'
        """
    def fill(self, value: object) -> None:
        """Set every element to one value.

        Parameters
        ----------
        value : number
            The value, which is cast to the array's type.

        Raises
        ------
        ValueError
            If the array is read-only, or `value` has axes. For those, write ``x[...] = values``.
        OverflowError
            If `value` does not fit an integer type.
        """
    def copy(self, order: Order | None = "C") -> Array:
        """Copy the array to new memory of the same kind, on the same queue.

        Parameters
        ----------
        order : {"C", "F", "A", "K"}, default "C"
            The copy's layout, as in NumPy.

        Raises
        ------
        USMAllocationError
            If the copy does not fit.
        """
    def astype(
        self,
        dtype: DTypeLike,
        *,
        order: Order | None = "K",
        queue: QueueLike | None = None,
        usm_type: UsmType | None = None,
        scale: ArrayLike | None = None,
        bias: ArrayLike | None = None,
        saturate: bool = False,
    ) -> Array:
        """Copy the array to a new one of another element type, by the rules of docs/conversion.md.

        Parameters
        ----------
        dtype : DTypeLike
            The new type.
        order : {"K", "C", "F", "A"}, default "K"
            The new layout, as in NumPy.
        queue : QueueLike, optional
            Where the result goes. The default is this array's queue.
        usm_type : {"device", "shared", "host"}, optional
            The result's kind of memory. The default is this array's, or "device" if `queue` is
            given.
        scale, bias : number or array, optional
            Convert ``x * scale + bias``, as `usmem.copy` does.
        saturate : bool, default False
            Clamp values that are out of range, as `usmem.copy` does.

        Raises
        ------
        TypeError
            If usmem has no such type, or complex numbers would be cast to real ones.
        ValueError
            If `scale` or `bias` has the wrong shape, or is on a GPU.

        Examples
        --------
        >>> levels = usmem.asarray([-1.5, 2.5, 300.0])
        >>> levels.astype("uint8").tolist()
        [0, 2, 255]
        >>> levels.astype("float16", scale=2, bias=1).tolist()
        [-2.0, 6.0, 601.0]
        """
    def to_device(self, target: QueueLike, *, stream: QueueLike | None = None) -> Array:
        """Return the array on a device: a view if that device can use its memory, else a copy.

        It copies where `asarray` would, given `target` as its queue.

        Parameters
        ----------
        target : QueueLike
            A `Queue`, a `Device`, a filter string, or another library's device or stream.
        stream : QueueLike, optional
            A queue of that device, which becomes the result's.

        Raises
        ------
        ValueError
            If `stream` belongs to another device.
        DeviceCreationError
            If no device matches `target`.
        """
    def dlpack_as(self, device_type: Literal["cpu", "cuda", "oneapi"] | None = None) -> Array:
        """Return a view that DLPack and Arrow announce as plain memory of one device type.

        PyTorch, CuPy and JAX refuse CUDA's managed or pinned memory under its own type, but take
        this view of it.

        Parameters
        ----------
        device_type : {"cpu", "cuda", "oneapi"}, optional
            The type to announce. By default managed memory becomes "cuda", pinned memory becomes
            "cpu", and the rest stays as it is.

        Raises
        ------
        BufferError
            If a device of that type cannot reach the memory.
        ValueError
            If `device_type` is unknown.
        """
    def item(self) -> Any:
        """Fetch the only element as a Python number.

        Raises
        ------
        ValueError
            If the array does not have exactly one element.
        """
    def tolist(self) -> Any:
        """Fetch the elements as nested lists of Python numbers."""
    def tobytes(self, order: Order | None = "C") -> bytes:
        """Fetch the bytes of the elements, in the byte order in which they are stored.

        Parameters
        ----------
        order : {"C", "F", "A", "K"}, default "C"
            The order in which elements are read, as in NumPy.
        """
    def to_pyopencl(self) -> Any:
        """View the same memory as a ``pyopencl.array.Array``: see docs/opencl.md.

        Raises
        ------
        BufferError
            If the OpenCL back end does not serve this memory.
        """
    def _get_flags(self) -> tuple[bool, bool, bool]: ...
    def _set_writable(self, writable: bool, /) -> None: ...
    def __len__(self) -> int: ...
    def __iter__(self) -> Iterator[Array]: ...
    def __getitem__(self, key: _Index | ArrayLike | Sequence[Any], /) -> Array: ...
    def __setitem__(self, key: _Index | ArrayLike | Sequence[Any], value: object, /) -> None: ...
    def __bool__(self) -> bool: ...
    def __int__(self) -> int: ...
    def __index__(self) -> int: ...
    def __float__(self) -> float: ...
    def __complex__(self) -> complex: ...
    def __buffer__(self, flags: int, /) -> memoryview: ...
    def __arrow_c_schema__(self) -> object:
        """Export the Arrow type of an array that is one contiguous axis of integers or floats."""
    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]:
        """Export memory that the host can read through Arrow's C interface."""
    def __arrow_c_device_array__(
        self, requested_schema: object = None, **kwargs: None
    ) -> tuple[object, object]:
        """Export through Arrow's C Device interface. Its ``sync_event`` covers the pending work."""
