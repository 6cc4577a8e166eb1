from collections.abc import Iterable
from typing import Any, SupportsIndex

from numpy.typing import ArrayLike

from usmem.typing import DTypeLike, Library, QueueLike, UsmType

def stack(
    arrays: Iterable[object],
    axis: SupportsIndex = 0,
    *,
    out: object = None,
    dtype: DTypeLike | None = None,
    queue: QueueLike | None = None,
    usm_type: UsmType | None = None,
    library: Library | None = None,
    scale: ArrayLike | None = None,
    bias: ArrayLike | None = None,
) -> Any:
    """Join arrays of one shape along a new axis, on any device.

    This is ``numpy.stack`` for inputs that lie anywhere. It moves, converts and changes layout in
    one pass, and returns when the result is complete.

    Parameters
    ----------
    arrays : iterable of arrays
        Arrays of any library on any devices, `FileArray` objects, numbers or lists.
    axis : int, default 0
        The position of the new axis in the result.
    out : array, optional
        An existing destination of any library, with any strides, on any device. Values are cast to
        its type. It may overlap the inputs.
    dtype : DTypeLike, optional
        A new array's type, to which values are cast. Types are never promoted, so inputs of
        different types need `dtype` or `out`.
    queue : QueueLike, optional
        Where a new array goes. By default that is where the first input is, or the
        default device if it is in a file.
    usm_type : {"device", "shared", "host"}, optional
        A new array's kind of memory. The default is "device", or "host" if there is no `queue`
        and the first input is host memory.
    library : {"numpy", "torch", "cupy", "jax"}, optional
        Return that library's own array over the new memory, with no further copy.
    scale, bias : number or array, optional
        Write ``value * scale + bias``, as `copy` does. They broadcast to the result, so they
        may vary from one input to the next.

    Returns
    -------
    Array, or an array of `library`
        `out` if it was given. Otherwise a new array in C order.

    Raises
    ------
    ValueError
        If there are no inputs, if their shapes differ, or if `out` has the wrong shape.
    numpy.exceptions.AxisError
        If `axis` is out of range.
    TypeError
        If the inputs' types differ and neither `dtype` nor `out` is given, or if `library` has no
        such type.
    BufferError
        If `library` cannot hold that device's memory.

    Notes
    -----
    All arguments are checked before anything is written. An error about one input gives its
    position.

    Examples
    --------
    >>> usmem.stack([np.array([1, 2]), np.array([3, 4])], axis=1).tolist()
    [[1, 3], [2, 4]]

    For another layout, pass a transposed view as `out`. This builds a batch with the channels
    first from images that have them last:

    >>> images = [np.full((32, 32, 3), 51 * n, "uint8") for n in range(6)]
    >>> batch = usmem.empty((6, 3, 32, 32), "float16")
    >>> _ = usmem.stack(images, out=batch.transpose(0, 2, 3, 1), scale=1 / 255)
    >>> batch[5, :, 0, 0].tolist()
    [1.0, 1.0, 1.0]
    """

def concat(
    arrays: Iterable[object],
    axis: SupportsIndex | None = 0,
    *,
    out: object = None,
    dtype: DTypeLike | None = None,
    queue: QueueLike | None = None,
    usm_type: UsmType | None = None,
    library: Library | None = None,
    scale: ArrayLike | None = None,
    bias: ArrayLike | None = None,
) -> Any:
    """Join arrays along an axis that they have, on any device.

    This is ``numpy.concatenate`` for inputs that lie anywhere. It moves, converts and changes
    layout in one pass, and returns when the result is complete.

    Parameters
    ----------
    arrays : iterable of arrays
        Arrays of any library on any devices, `FileArray` objects or lists. Their shapes may differ
        only along `axis`.
    axis : int or None, default 0
        The axis to join along. None flattens each input first.
    out : array, optional
        An existing destination of any library, with any strides, on any device. Values are cast to
        its type. It may overlap the inputs.
    dtype : DTypeLike, optional
        A new array's type, to which values are cast. Types are never promoted, so inputs of
        different types need `dtype` or `out`.
    queue : QueueLike, optional
        Where a new array goes. By default that is where the first input is, or the
        default device if it is in a file.
    usm_type : {"device", "shared", "host"}, optional
        A new array's kind of memory. The default is "device", or "host" if there is no `queue`
        and the first input is host memory.
    library : {"numpy", "torch", "cupy", "jax"}, optional
        Return that library's own array over the new memory, with no further copy.
    scale, bias : number or array, optional
        Write ``value * scale + bias``, as `copy` does. They broadcast to the result, so they
        may vary from one input to the next.

    Returns
    -------
    Array, or an array of `library`
        `out` if it was given. Otherwise a new array in C order.

    Raises
    ------
    ValueError
        If there are no inputs, if their shapes do not fit, or if `out` has the wrong shape.
    numpy.exceptions.AxisError
        If `axis` is out of range.
    TypeError
        If the inputs' types differ and neither `dtype` nor `out` is given, or if `library` has no
        such type.
    BufferError
        If `library` cannot hold that device's memory.

    Notes
    -----
    All arguments are checked before anything is written. An error about one input gives its
    position.

    Examples
    --------
    >>> shards = [np.array([1, 2], "int8"), usmem.full(1, 0.5)]
    >>> usmem.concat(shards, dtype="float32", queue=usmem.Queue()).tolist()
    [1.0, 2.0, 0.5]
    """
