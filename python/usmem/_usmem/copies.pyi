from collections.abc import Iterable

from numpy.typing import ArrayLike

from usmem._usmem.queues import Event
from usmem.typing import Casting, Events, QueueLike

def copy(
    dst: object,
    src: object,
    *,
    queue: QueueLike | None = None,
    casting: Casting = "no",
    scale: ArrayLike | None = None,
    bias: ArrayLike | None = None,
    saturate: bool = False,
) -> None:
    """Copy one array into another, across libraries, devices, layouts and element types.

    This is ``numpy.copyto`` for any two arrays. It moves, converts and changes layout in one pass,
    and returns when the copy is done. Every device gives the same bits: docs/conversion.md has
    the rules.

    Parameters
    ----------
    dst : object
        A writable array of any library, with any strides, on any device.
    src : object
        An array of any library, a `FileArray`, an h5py dataset or a Zarr array. It is broadcast to
        the shape of `dst`, and may overlap it. A Python number or list takes the type of `dst`,
        but a float needs ``casting="unsafe"`` to become an integer.
    queue : QueueLike, optional
        The queue that runs the copy. The default is that of the operand on a device.
    casting : {"no", "safe", "same_kind", "unsafe"}, default "no"
        Which changes of element type to allow, as in NumPy. Byte order is always converted.
    scale, bias : number or array, optional
        Write ``src * scale + bias``. Either one allows any cast between real types, and an integer
        `dst` takes the nearest value. An array must be on the host, broadcast to `dst`, and vary
        along one axis at most: the same axis for both.
    saturate : bool, default False
        Clamp integers where they would wrap, and write the largest finite value in place of an
        overflow or an infinity.

    Raises
    ------
    TypeError
        If `casting` does not allow the cast; the message names the setting that would. Also if
        `dst` cannot be written in place, as with a list or a `FileArray`.
    ValueError
        If the shapes do not broadcast; if `dst` is read-only or overlaps itself; or if `scale` or
        `bias` has the wrong shape or is on a GPU. Nothing is written after either error.

    See Also
    --------
    copy_async : The same, without the wait.
    copy_many : Many pairs in one call.

    Examples
    --------
    >>> x = usmem.empty((2, 3), "int64")
    >>> usmem.copy(x, np.arange(3))
    >>> x.tolist()
    [[0, 1, 2], [0, 1, 2]]

    Normalise each channel of some images, while moving the channels first:

    >>> images = np.full((8, 32, 32, 3), 192, "uint8")
    >>> mean, std = np.array([128, 64, 0]), np.array([64, 64, 64])
    >>> batch = usmem.empty((8, 3, 32, 32), "float16")
    >>> usmem.copy(batch.transpose(0, 2, 3, 1), images, scale=1 / std, bias=-mean / std)
    >>> batch[0, :, 0, 0].tolist()
    [1.0, 2.0, 3.0]
    """

def copy_async(
    dst: object,
    src: object,
    *,
    queue: QueueLike | None = None,
    depends: Events | None = (),
    casting: Casting = "no",
    scale: ArrayLike | None = None,
    bias: ArrayLike | None = None,
    saturate: bool = False,
) -> Event:
    """Start a `copy`, and return without waiting for it.

    Both operands stay alive until the copy is complete, and later usmem calls on the same usmem
    arrays wait for it by themselves. A NumPy array keeps no record of pending work: before you use
    one again, wait for the event or name it in `depends`. docs/concepts.md lists the few cases in
    which the call itself waits.

    Parameters
    ----------
    dst, src : object
        The destination and the source, as for `copy`.
    queue : QueueLike, optional
        The queue that runs the copy. The default is that of the operand on a device.
    depends : Event or sequence of Event, optional
        Work that must be complete before the copy starts.
    casting : {"no", "safe", "same_kind", "unsafe"}, default "no"
        Which changes of element type to allow, as in NumPy.
    scale, bias : number or array, optional
        As for `copy`. They are read during the call, so you may change them once it returns.
    saturate : bool, default False
        Clamp values that are out of range, as `copy` does.

    Returns
    -------
    Event
        Complete once `dst` has been written.

    Raises
    ------
    TypeError, ValueError
        As `copy` does, before anything starts. A later failure is raised by `Event.wait`.

    Examples
    --------
    >>> x = usmem.full(3, 7, "int32")
    >>> result = np.empty(3, "int32")
    >>> event = usmem.copy_async(result, x)
    >>> event.wait()
    >>> result.tolist()
    [7, 7, 7]
    """

def copy_many(
    dsts: Iterable[object],
    srcs: Iterable[object],
    *,
    queue: QueueLike | None = None,
    casting: Casting = "no",
    saturate: bool = False,
) -> None:
    """Copy many pairs of arrays as one piece of work, and wait for it.

    Each pair is copied as by `copy`, with its own shape, strides, types and devices. The result is
    as if every source were read before any destination is written, so arrays can change places.

    Parameters
    ----------
    dsts : iterable of arrays
        The destinations. No two may share a byte. Interleaved ones, such as the columns of a
        matrix, share none.
    srcs : iterable of arrays
        One source for each destination. A source may be a `FileArray`.
    queue : QueueLike, optional
        The queue that runs the copies. By default each pair runs where `copy` would run it, and
        different queues take turns.
    casting : {"no", "safe", "same_kind", "unsafe"}, default "no"
        Which changes of element type to allow, as in NumPy.
    saturate : bool, default False
        Clamp values that are out of range, as `copy` does.

    Raises
    ------
    ValueError
        If the numbers of sources and destinations differ, or two destinations share a byte.
    TypeError, ValueError
        As `copy` does. The message starts with the pair's position, as in ``pair 3: ...``.

    Notes
    -----
    Every pair is checked before anything is written. Only a device that fails during the call can
    leave some destinations written and others not.

    A source that may share bytes with a destination is first copied aside. That takes memory of
    the source's size: on the device if both ends of its pair are on devices, else on the host. If
    a pair is the same array twice, nothing moves.

    Examples
    --------
    Swap an array on the device with one on the host:

    >>> on_device, on_host = usmem.zeros(3, "int32"), np.ones(3, "int32")
    >>> usmem.copy_many([on_device, on_host], [on_host, on_device])
    >>> on_device.tolist(), on_host.tolist()
    ([1, 1, 1], [0, 0, 0])
    """

def copy_many_async(
    dsts: Iterable[object],
    srcs: Iterable[object],
    *,
    queue: QueueLike | None = None,
    depends: Events | None = (),
    casting: Casting = "no",
    saturate: bool = False,
) -> Event:
    """Start a `copy_many`, and return without waiting for it.

    Every operand stays alive until the whole batch is complete. As with `copy_async`, wait for the
    event before you use a NumPy operand again.

    Parameters
    ----------
    dsts, srcs : iterable of arrays
        The destinations and their sources, as for `copy_many`.
    queue : QueueLike, optional
        The queue that runs the copies. By default each pair runs where `copy` would run it.
    depends : Event or sequence of Event, optional
        Work that must be complete before the copies start.
    casting : {"no", "safe", "same_kind", "unsafe"}, default "no"
        Which changes of element type to allow, as in NumPy.
    saturate : bool, default False
        Clamp values that are out of range, as `copy` does.

    Returns
    -------
    Event
        One event for the whole batch.

    Raises
    ------
    TypeError, ValueError
        As `copy_many` does, before anything starts. A later failure is raised by `Event.wait`.

    Examples
    --------
    >>> sources = [np.ones(2), np.arange(3)]
    >>> targets = [usmem.empty(source.shape, source.dtype) for source in sources]
    >>> usmem.copy_many_async(targets, sources).wait()
    >>> [target.tolist() for target in targets]
    [[1.0, 1.0], [0, 1, 2]]
    """
