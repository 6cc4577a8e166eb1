from typing import Any

from numpy.typing import NDArray

from usmem._usmem.array import Array
from usmem.typing import DenseOrder, DTypeLike, Library, Order, QueueLike, ShapeLike, UsmType

def asarray(
    obj: object,
    *,
    dtype: DTypeLike | None = None,
    queue: QueueLike | None = None,
    usm_type: UsmType | None = None,
    order: Order | None = "K",
    copy: bool | None = None,
    device: QueueLike | None = None,
    sycl_queue: QueueLike | None = None,
) -> Array:
    """View any library's array, or copy it if another argument needs that.

    A copy moves, casts and changes layout in one pass, and is complete on return.

    Parameters
    ----------
    obj : object
        An array of any library on any device, or a buffer: see docs/interop.md. Whatever has no
        memory to share is copied: a number, a list, an object with only ``__array__``, a
        `FileArray`, an h5py dataset or a Zarr array.
    dtype : DTypeLike, optional
        The element type. If `obj` has another, it is cast by the rules of docs/conversion.md.
    queue : QueueLike, optional
        Where the result is: a `Queue`, a `Device`, a filter string such as ``"cuda"``, or another
        library's device or stream. It takes a copy if `obj` belongs to another context, or is
        device memory of another device.
    usm_type : {"device", "shared", "host"}, optional
        The kind of memory. It takes a copy if `obj` is of another kind.
    order : {"K", "C", "F", "A"}, default "K"
        The layout, as in NumPy. "C" and "F" take a copy unless `obj` is laid out so already.
    copy : bool, optional
        True always copies, and False never does. By default it copies only if it must.
    device, sycl_queue : QueueLike, optional
        dpctl's names for `queue`.

    Returns
    -------
    Array
        A copy has the kind and the queue of `obj`, unless you name others. Ordinary host memory,
        such as NumPy's, is the exception. Copied to a `queue`, it becomes device memory. With
        ``usm_type="device"`` or ``"shared"`` and no `queue`, it goes to the default device.

    Raises
    ------
    CopyRequiredError
        If ``copy=False``, but only a copy can do what was asked.
    TypeError
        If the elements are objects, strings, records or dates; if `obj` is a masked array; or if
        complex numbers would be cast to real ones.
    BufferError
        If `obj` has missing values, or its library cannot share it, as with a PyTorch tensor that
        requires a gradient.
    OverflowError
        If a Python number does not fit an integer `dtype`.
    ValueError
        If `usm_type` or `order` is unknown, or `queue` and `device` disagree.
    USMAllocationError
        If the copy does not fit in memory.

    Notes
    -----
    Ordinary host memory counts as "host" memory of the built-in CPU. So with ``queue="builtin"``
    the result shares a NumPy array's memory, where a GPU would copy it. Pass ``copy=True`` to
    get an array of your own on every device.

    An array of the other byte order is viewed as it is. Copies of it are in this machine's order.

    Examples
    --------
    A view shares its source's memory:

    >>> source = np.zeros(3, "int32")
    >>> view = usmem.asarray(source)
    >>> view[0] = 7
    >>> source.tolist()
    [7, 0, 0]

    Move images to the default device, as float16 with the channels first:

    >>> images = np.ones((8, 32, 32, 3), "uint8")
    >>> x = usmem.asarray(
    ...     images.transpose(0, 3, 1, 2), dtype="float16", order="C", queue=usmem.Queue()
    ... )
    >>> x.shape, x.dtype_name, x.usm_type
    ((8, 3, 32, 32), 'float16', 'device')
    """

def from_dlpack(
    x: object, /, *, device: QueueLike | None = None, copy: bool | None = None
) -> Array:
    """View an array through DLPack, as the array API standard describes.

    `asarray` reads DLPack too, and every other protocol.

    Parameters
    ----------
    x : object
        An object with ``__dlpack__``, or a DLPack capsule.
    device : QueueLike, optional
        Where the result is. By default it stays where `x` is.
    copy : bool, optional
        True always copies, and False never does. By default it copies only if it must.

    Returns
    -------
    Array

    Raises
    ------
    AttributeError
        If `x` does not speak DLPack.
    BufferError
        If the library of `x` cannot export it.
    CopyRequiredError
        If ``copy=False``, but `device` needs a copy.

    Examples
    --------
    >>> source = np.arange(3)
    >>> x = usmem.from_dlpack(source)
    >>> source[0] = 7
    >>> x.tolist()
    [7, 1, 2]
    """

def asnumpy(x: object, order: Order | None = None) -> NDArray[Any]:
    """Copy an array from any device into a new NumPy array.

    It first waits for the queued work that writes to `x`.

    Parameters
    ----------
    x : object
        An array of any library on any device, or a `FileArray`.
    order : {"C", "F", "A", "K"}, optional
        The result's layout, as in NumPy. The default is "C".

    Returns
    -------
    numpy.ndarray
        Always a copy, in this machine's byte order. For bfloat16 and float8, see
        docs/conversion.md#element-types.

    Raises
    ------
    TypeError, BufferError
        If `asarray` would refuse `x`.
    ValueError
        If `order` is unknown.

    Examples
    --------
    >>> x = usmem.full((2, 2), 1.5)
    >>> usmem.asnumpy(x)
    array([[1.5, 1.5],
           [1.5, 1.5]])
    """

def empty(
    shape: ShapeLike,
    dtype: DTypeLike | None = None,
    *,
    order: DenseOrder | None = "C",
    usm_type: UsmType | None = "device",
    queue: QueueLike | None = None,
    device: QueueLike | None = None,
    sycl_queue: QueueLike | None = None,
    shareable: bool = False,
) -> Array:
    """Allocate an array, and leave its elements unset.

    Parameters
    ----------
    shape : int or sequence of int
        The length of each axis. There may be up to 64 axes.
    dtype : DTypeLike, optional
        The element type. The default is float64, or float32 on a device that has no float64.
    order : {"C", "F"}, default "C"
        The layout: in "C" the last axis is contiguous, and in "F" the first.
    usm_type : {"device", "shared", "host"}, default "device"
        The kind of memory: see docs/concepts.md.
    queue : QueueLike, optional
        Where the array goes: a `Queue`, a `Device`, a filter string such as ``"cuda"``, or another
        library's device or stream. By default it goes to the default device.
    device, sycl_queue : QueueLike, optional
        dpctl's names for `queue`.
    shareable : bool, default False
        Whether `share` can hand the array to another process.

    Returns
    -------
    Array

    Raises
    ------
    USMAllocationError
        If the array does not fit, or the device has no memory of that kind.
    DeviceCreationError
        If no device matches `queue`.
    UnsupportedError
        If `shareable` is set, but the device cannot share that kind of memory.
    TypeError
        If usmem has no such `dtype`.
    ValueError
        If a length is negative, or `order` or `usm_type` is unknown.

    Examples
    --------
    >>> x = usmem.empty((2, 3), "float32")
    >>> x.shape, x.nbytes, x.usm_type
    ((2, 3), 24, 'device')
    """

def zeros(
    shape: ShapeLike,
    dtype: DTypeLike | None = None,
    *,
    order: DenseOrder | None = "C",
    usm_type: UsmType | None = "device",
    queue: QueueLike | None = None,
    device: QueueLike | None = None,
    sycl_queue: QueueLike | None = None,
    shareable: bool = False,
) -> Array:
    """Allocate an array, and set all of its bits to zero.

    Parameters
    ----------
    shape : int or sequence of int
        The length of each axis. There may be up to 64 axes.
    dtype : DTypeLike, optional
        The element type. The default is float64, or float32 on a device that has no float64.
    order : {"C", "F"}, default "C"
        The layout: in "C" the last axis is contiguous, and in "F" the first.
    usm_type : {"device", "shared", "host"}, default "device"
        The kind of memory: see docs/concepts.md.
    queue : QueueLike, optional
        Where the array goes: a `Queue`, a `Device`, a filter string such as ``"cuda"``, or another
        library's device or stream. By default it goes to the default device.
    device, sycl_queue : QueueLike, optional
        dpctl's names for `queue`.
    shareable : bool, default False
        Whether `share` can hand the array to another process.

    Returns
    -------
    Array

    Raises
    ------
    USMAllocationError
        If the array does not fit, or the device has no memory of that kind.
    DeviceCreationError
        If no device matches `queue`.
    UnsupportedError
        If `shareable` is set, but the device cannot share that kind of memory.
    TypeError
        If usmem has no such `dtype`.
    ValueError
        If a length is negative, or `order` or `usm_type` is unknown.

    Examples
    --------
    >>> usmem.zeros((2, 3), "int32").tolist()
    [[0, 0, 0], [0, 0, 0]]
    """

def full(
    shape: ShapeLike,
    value: object,
    dtype: DTypeLike | None = None,
    *,
    order: DenseOrder | None = "C",
    usm_type: UsmType | None = "device",
    queue: QueueLike | None = None,
    device: QueueLike | None = None,
    sycl_queue: QueueLike | None = None,
    shareable: bool = False,
) -> Array:
    """Allocate an array, and set every element to a value.

    Parameters
    ----------
    shape : int or sequence of int
        The length of each axis. There may be up to 64 axes.
    value : number or array
        The value. An array is broadcast to `shape`.
    dtype : DTypeLike, optional
        The element type. The default is that of `value`.
    order : {"C", "F"}, default "C"
        The layout: in "C" the last axis is contiguous, and in "F" the first.
    usm_type : {"device", "shared", "host"}, default "device"
        The kind of memory: see docs/concepts.md.
    queue : QueueLike, optional
        Where the array goes: a `Queue`, a `Device`, a filter string such as ``"cuda"``, or another
        library's device or stream. By default it goes to the default device.
    device, sycl_queue : QueueLike, optional
        dpctl's names for `queue`.
    shareable : bool, default False
        Whether `share` can hand the array to another process.

    Returns
    -------
    Array

    Raises
    ------
    USMAllocationError
        If the array does not fit, or the device has no memory of that kind.
    DeviceCreationError
        If no device matches `queue`.
    UnsupportedError
        If `shareable` is set, but the device cannot share that kind of memory.
    TypeError
        If usmem has no such `dtype`.
    ValueError
        If a length is negative, or `order` or `usm_type` is unknown.
    OverflowError
        If `value` is a Python number that does not fit an integer `dtype`.

    Examples
    --------
    >>> usmem.full(3, 1.5, "bfloat16").tolist()
    [1.5, 1.5, 1.5]
    """

def empty_like(
    x: object,
    dtype: DTypeLike | None = None,
    order: Order | None = "K",
    *,
    shape: ShapeLike | None = None,
    queue: QueueLike | None = None,
    usm_type: UsmType | None = None,
    library: Library | None = None,
) -> Any:
    """Allocate an array like another, and leave its elements unset.

    Parameters
    ----------
    x : object
        The model: an array of any library, a PyTorch parameter or a `FileArray`. Its elements are
        not read.
    dtype : DTypeLike, optional
        The element type, in place of that of `x`.
    order : {"K", "C", "F", "A"}, default "K"
        The layout, as in NumPy. "K" keeps the order of the axes in the memory of `x`.
    shape : int or sequence of int, optional
        The shape, in place of that of `x`.
    queue : QueueLike, optional
        Where the array goes. By default that is where `x` is, or the default device if `x` is in a
        file.
    usm_type : {"device", "shared", "host"}, optional
        The kind of memory. The default is "device", or "host" if `x` is host memory and there is
        no `queue`.
    library : {"numpy", "torch", "cupy", "jax"}, optional
        Return that library's own array over the new memory.

    Returns
    -------
    Array, or an array of `library`

    Raises
    ------
    USMAllocationError
        If the array does not fit, or the device has no memory of that kind.
    TypeError
        If usmem or `library` has no such element type.
    BufferError
        If `library` cannot hold that device's memory.

    Examples
    --------
    >>> image = np.zeros((480, 640, 3), "uint8")
    >>> x = usmem.empty_like(image, "float16", queue=usmem.Queue())
    >>> x.shape, x.dtype_name, x.usm_type
    ((480, 640, 3), 'float16', 'device')
    """

def zeros_like(
    x: object,
    dtype: DTypeLike | None = None,
    order: Order | None = "K",
    *,
    shape: ShapeLike | None = None,
    queue: QueueLike | None = None,
    usm_type: UsmType | None = None,
    library: Library | None = None,
) -> Any:
    """Allocate an array like another, and set all of its bits to zero.

    Parameters
    ----------
    x : object
        The model: an array of any library, a PyTorch parameter or a `FileArray`. Its elements are
        not read.
    dtype : DTypeLike, optional
        The element type, in place of that of `x`.
    order : {"K", "C", "F", "A"}, default "K"
        The layout, as in NumPy. "K" keeps the order of the axes in the memory of `x`.
    shape : int or sequence of int, optional
        The shape, in place of that of `x`.
    queue : QueueLike, optional
        Where the array goes. By default that is where `x` is, or the default device if `x` is in a
        file.
    usm_type : {"device", "shared", "host"}, optional
        The kind of memory. The default is "device", or "host" if `x` is host memory and there is
        no `queue`.
    library : {"numpy", "torch", "cupy", "jax"}, optional
        Return that library's own array over the new memory.

    Returns
    -------
    Array, or an array of `library`

    Raises
    ------
    USMAllocationError
        If the array does not fit, or the device has no memory of that kind.
    TypeError
        If usmem or `library` has no such element type.
    BufferError
        If `library` cannot hold that device's memory.

    Examples
    --------
    >>> weight = usmem.full(3, 0.5, "float32")
    >>> usmem.zeros_like(weight).tolist()
    [0.0, 0.0, 0.0]
    """

def full_like(
    x: object,
    fill_value: object,
    dtype: DTypeLike | None = None,
    order: Order | None = "K",
    *,
    shape: ShapeLike | None = None,
    queue: QueueLike | None = None,
    usm_type: UsmType | None = None,
    library: Library | None = None,
) -> Any:
    """Allocate an array like another, and set every element to a value.

    Parameters
    ----------
    x : object
        The model: an array of any library, a PyTorch parameter or a `FileArray`. Its elements are
        not read.
    fill_value : number or array
        The value, which is cast to the new array's type and broadcast to its shape.
    dtype : DTypeLike, optional
        The element type, in place of that of `x`.
    order : {"K", "C", "F", "A"}, default "K"
        The layout, as in NumPy. "K" keeps the order of the axes in the memory of `x`.
    shape : int or sequence of int, optional
        The shape, in place of that of `x`.
    queue : QueueLike, optional
        Where the array goes. By default that is where `x` is, or the default device if `x` is in a
        file.
    usm_type : {"device", "shared", "host"}, optional
        The kind of memory. The default is "device", or "host" if `x` is host memory and there is
        no `queue`.
    library : {"numpy", "torch", "cupy", "jax"}, optional
        Return that library's own array over the new memory.

    Returns
    -------
    Array, or an array of `library`

    Raises
    ------
    USMAllocationError
        If the array does not fit, or the device has no memory of that kind.
    TypeError
        If usmem or `library` has no such element type.
    BufferError
        If `library` cannot hold that device's memory.
    OverflowError
        If `fill_value` is a Python number that does not fit an integer type.

    Examples
    --------
    >>> labels = np.arange(3)
    >>> usmem.full_like(labels, -1, library="numpy")
    array([-1, -1, -1])
    """
