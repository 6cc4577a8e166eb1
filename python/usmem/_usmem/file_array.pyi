from typing import Any

import numpy as np
from numpy.typing import NDArray
from typing_extensions import Self

from usmem._usmem.array import _Index
from usmem.typing import DTypeLike, ShapeLike

class FileArray:
    """An array that lies in a file, as `open_file` gives it.

    Its shape and type come from the file's header. Indexing it with integers, slices, ``None`` and
    ``...``, or transposing it, gives another `FileArray` and reads no data.

    To read it, give it as a source to `asarray`, `asnumpy`, `copy`, `copy_many`, `stack`, `concat`,
    `take`, `to_device` or `save`. They read little more than the pages that hold its elements.

    Its pickle holds the file's absolute path and no data, so a dataset that keeps one can go to
    spawned workers. Unpickling opens the file again. An array in a compressed member of a .npz file
    cannot be pickled, but its `FileMapping` can.

    Raises
    ------
    ValueError
        If it is read after its file was closed.
    FileFormatError
        If it is read after its file became too short, or unpickled after the file changed.
    OSError
        If the system cannot read the file.
    IndexError
        If it is indexed with a list or an array. Use `take` for that.

    Examples
    --------
    >>> usmem.save("table.npy", np.arange(12).reshape(3, 4))
    >>> with usmem.open_file("table.npy") as table:
    ...     columns = usmem.asarray(table[:, 2:], dtype="float32")
    >>> columns.tolist()
    [[2.0, 3.0], [6.0, 7.0], [10.0, 11.0]]
    """

    @property
    def shape(self) -> tuple[int, ...]:
        """The length of each axis."""
    @property
    def dtype(self) -> np.dtype[Any]:
        """The element type, in the file's byte order."""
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
    def byte_strides(self) -> tuple[int, ...]:
        """The step along each axis, in bytes of the file."""
    @property
    def T(self) -> FileArray:
        """A view with the axes reversed."""
    def transpose(self, *spread: ShapeLike | None, axes: ShapeLike | None = None) -> FileArray:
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
    def close(self) -> None:
        """Close the file, for this array and for all others in it.

        Leaving a ``with`` block does the same. Otherwise the file closes with its last array.
        """
    def __getitem__(self, key: _Index | tuple[_Index, ...]) -> FileArray: ...
    def __enter__(self) -> Self: ...
    def __exit__(self, *args: object) -> None: ...
    def __copy__(self) -> Self: ...
    def __len__(self) -> int: ...
    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        """Read the values into a new NumPy array."""
