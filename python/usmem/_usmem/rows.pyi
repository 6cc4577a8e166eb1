from collections.abc import Sequence
from typing import Any, SupportsIndex

from numpy.typing import ArrayLike

from usmem.typing import DTypeLike, Library, QueueLike, UsmType

def take(
    x: object,
    indices: ArrayLike | Sequence[Any],
    *,
    axis: SupportsIndex | None = 0,
    out: object = None,
    dtype: DTypeLike | None = None,
    queue: QueueLike | None = None,
    usm_type: UsmType | None = None,
    library: Library | None = None,
    scale: ArrayLike | None = None,
    bias: ArrayLike | None = None,
) -> Any:
    """Read the rows of a table that some indices name.

    This is ``numpy.take`` for a table, indices and a result that may each lie anywhere. Only the
    chosen rows move, so the table may be larger than the device's memory, or, in a file, than the
    machine's. It returns when the result is complete.

    Parameters
    ----------
    x : object
        The table: an array of any library on any device, a `FileArray` or a list.
    indices : array, list, range or int
        Integers of any type, shape and strides, on the host or a device. Negative ones count from
        the end. They are never altered. In the result, their shape replaces `axis`.
    axis : int or None, default 0
        The axis to index. None reads `x` as flat, in C order; an `x` with no flat view is then
        copied first, or refused if it is in a file.
    out : array, optional
        An existing destination of any library, with any strides, on any device. Values are cast to
        its type. It may overlap the inputs.
    dtype : DTypeLike, optional
        A new array's type, to which values are cast. The default is that of `x`.
    queue : QueueLike, optional
        Where a new array goes. By default that is where `x` is, or the
        default device if it is in a file.
    usm_type : {"device", "shared", "host"}, optional
        A new array's kind of memory. The default is "device", or "host" if there is no `queue`
        and `x` is host memory.
    library : {"numpy", "torch", "cupy", "jax"}, optional
        Return that library's own array over the new memory, with no further copy.
    scale, bias : number or array, optional
        Write ``value * scale + bias``, as `copy` does. They broadcast to the result.

    Returns
    -------
    Array, or an array of `library`
        `out` if it was given. Otherwise a new array in C order.

    Raises
    ------
    IndexError
        If an index is out of range, even where the result would be empty. The message gives its
        value and its position.
    TypeError
        If the indices are not integers, or `library` has no such type. In place of a Boolean mask,
        pass ``numpy.flatnonzero(mask)``.
    numpy.exceptions.AxisError
        If `x` has no such axis.
    ValueError
        If `out` has the wrong shape, is read-only or overlaps itself.
    BufferError
        If `library` cannot hold that device's memory.

    Notes
    -----
    Every argument and every index is checked before anything is written. The host has to learn
    that the indices are in range, so there is no ``_async`` form.

    Examples
    --------
    >>> table = np.arange(12, dtype="float32").reshape(6, 2)
    >>> usmem.take(table, [4, 0, -1], queue=usmem.Queue(), dtype="float16").tolist()
    [[8.0, 9.0], [0.0, 1.0], [10.0, 11.0]]
    """

def put(
    x: object, indices: ArrayLike | Sequence[Any], values: object, *, axis: SupportsIndex | None = 0
) -> None:
    """Write to the rows of a table that some indices name.

    It writes the elements that `take` would read, and returns when they are written. If a row is
    named more than once, its last value wins, on every device. The operands may share memory: the
    result is as if all of them were read first.

    Parameters
    ----------
    x : object
        The table: a writable array of any library, with any strides, on any device.
    indices : array, list, range or int
        Integers of any type, shape and strides, on the host or a device. Negative ones count from
        the end. They are never altered.
    values : object
        The new rows, from any device, broadcast to the shape that `take` would give. Numbers, lists
        and NumPy arrays are cast to the type of `x`. Other arrays must have that type already.
    axis : int or None, default 0
        The axis to index. None treats `x` as flat, in C order.

    Raises
    ------
    IndexError
        If an index is out of range. The message gives its value and its position.
    TypeError
        If the indices are not integers, or `values` has another type and is not cast.
    numpy.exceptions.AxisError
        If `x` has no such axis.
    ValueError
        If `values` does not broadcast; if `x` is read-only or overlaps itself; or if `axis` is None
        and `x` has no flat view. Nothing is written after any of these errors.

    Examples
    --------
    >>> table = usmem.zeros((3, 2), "int32")
    >>> usmem.put(table, [2, 0, 2], [[1, 1], [2, 2], [3, 3]])
    >>> table.tolist()
    [[2, 2], [0, 0], [3, 3]]
    """
