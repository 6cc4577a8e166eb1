from typing import Any

from usmem.typing import DTypeLike, Library, QueueLike

def to_device(
    tree: Any,
    queue: QueueLike | None,
    *,
    dtype: DTypeLike | None = None,
    library: Library | None = None,
) -> Any:
    """Copy every array in a nest of containers to a device, as one piece of work.

    Use it for a model's state or a batch. It returns when the copies are complete.

    Parameters
    ----------
    tree : object
        One array, or any nest of dicts, lists, tuples and named tuples. An array may be of any
        library and on any device, or be a `FileArray`, an image or a column of a table.
    queue : QueueLike or None
        Where the arrays go: a `Queue`, a `Device`, a filter string such as ``"cuda"``, or another
        library's device or stream. None stands for the default device.
    dtype : DTypeLike, optional
        The type to cast floating arrays to. Integers, Booleans and complex numbers keep theirs.
    library : {"numpy", "torch", "cupy", "jax"}, optional
        Return that library's own arrays over the new memory, with no further copy.

    Returns
    -------
    object
        The same containers, with new "device" memory in place of each array, even of one that was
        on the device already.

    Raises
    ------
    TypeError, BufferError
        If `asarray` would refuse an array, such as one of strings or a sparse tensor; or if
        `library` cannot hold its type (`TypeError`) or the device's memory (`BufferError`).
    ValueError
        If the tree contains itself, or is more than 1,000 containers deep.
    USMAllocationError
        If the results do not fit.

    Notes
    -----
    Errors come before any data moves, and leave nothing allocated. An error about one array starts
    with its path, such as ``tree['layers'][0]``.

    - Each result has no gaps, and keeps the order of its source's axes in memory. So channels-last
      weights stay channels-last.
    - A PyTorch parameter, or another tensor that requires a gradient, gives a copy of its data.
    - An array or a container that appears twice is copied once, and stays one object. Two views of
      the same bytes are two objects, and are copied separately.
    - A subclass of dict, list or tuple, a ``UserDict``, a ``UserList`` or a ``deque`` keeps its
      class and its attributes, such as a state dict's ``_metadata``. A ``ChainMap`` or a
      ``MappingProxyType`` keeps its class.
    - Any other mapping that holds arrays becomes a dict, such as the result of `open_file` or of
      ``numpy.load``, an h5py group, or PyTorch's ``ParameterDict``.
    - Anything else passes through, and is not searched for arrays: numbers, NumPy's scalars,
      strings, bytes, sets, generators, dataclasses and tables. So does a PyTorch model: pass its
      ``state_dict()``.

    Each result is an allocation of its own, so keeping one does not keep the rest. A `Pool` that
    has to grow takes up to 256 MiB from the driver for many results at once, unless it has a limit.

    Examples
    --------
    >>> state = {"layers": [np.ones((4, 4))], "steps": np.arange(3), "name": "small"}
    >>> moved = usmem.to_device(state, usmem.Queue(), dtype="float16")
    >>> moved["layers"][0].dtype_name, moved["steps"].dtype_name, moved["name"]
    ('float16', 'int64', 'small')
    """

def to_host(tree: Any, *, dtype: DTypeLike | None = None, library: Library | None = "numpy") -> Any:
    """Copy every array in a nest of containers to the host, as one piece of work.

    It treats containers and their contents as `to_device` does, and returns when the copies are
    complete.

    Parameters
    ----------
    tree : object
        One array, or any nest of dicts, lists, tuples and named tuples. The arrays may be of any
        library, and on any devices.
    dtype : DTypeLike, optional
        The type to cast floating arrays to. Integers, Booleans and complex numbers keep theirs.
    library : {"numpy", "torch", "jax"} or None, default "numpy"
        The library whose arrays are returned. None gives an `Array`.

    Returns
    -------
    object
        The same containers, with new "host" memory of the built-in CPU in place of each array.

    Raises
    ------
    TypeError, BufferError
        If `asarray` would refuse an array, or `library` cannot hold it.
    ValueError
        If the tree contains itself, or is more than 1,000 containers deep.
    USMAllocationError
        If the results do not fit.

    Examples
    --------
    >>> usmem.to_host({"weight": usmem.full(2, 0.5), "step": 100})
    {'weight': array([0.5, 0.5]), 'step': 100}
    """
