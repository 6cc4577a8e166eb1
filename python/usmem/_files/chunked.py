"""Other libraries' arrays that are read by slicing, such as h5py datasets and Zarr arrays.

python/bindings/array/chunked.cpp calls this, for an object that no protocol can view.
"""

import math
import operator
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from usmem._files.pieces import PIECE_BYTES, Index, Pieces, cut
from usmem._usmem import asarray


class Chunked(Pieces):
    def __init__(self, array: Any, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
        self._array, self.shape, self.dtype = array, shape, dtype

    def _chunk(self) -> tuple[int, ...] | None:
        try:
            chunk = tuple(map(operator.index, self._array.chunks))
        except (AttributeError, TypeError, NotImplementedError):
            return None  # It is contiguous, or its chunks differ in size.
        return chunk if len(chunk) == len(self.shape) and all(n > 0 for n in chunk) else None

    def pieces(self, in_order: bool = False) -> Iterator[tuple[Index, NDArray[Any]]]:
        chunk = None if in_order else self._chunk()
        for index in cut(self.shape, self.dtype.itemsize, PIECE_BYTES, chunk):
            # A masked piece stays one, so that the copy refuses it.
            piece = np.asanyarray(self._array[index])
            shape = tuple(part.stop - part.start for part in index)
            if piece.shape != shape or not np.can_cast(piece.dtype, self.dtype, "equiv"):
                raise ValueError(
                    f"a {type(self._array).__name__} of {self.dtype} {self.shape} gave "
                    f"{piece.dtype} {piece.shape} for a piece of shape {shape}; if it is not "
                    "changing, read it with numpy.asarray"
                )
            yield index, piece


def as_pieces(array: Any) -> Chunked | None:
    """None for anything that NumPy should read whole."""
    kind = type(array)
    # Each piece of a Dask array would compute again whatever the pieces share.
    if not hasattr(kind, "__getitem__") or hasattr(kind, "__dask_graph__"):
        return None
    has_chunks = hasattr(kind, "chunks") or "chunks" in getattr(array, "__dict__", ())
    if not has_chunks and (hasattr(kind, "__array__") or hasattr(kind, "__dlpack__")):
        return None
    try:
        shape, dtype = tuple(map(operator.index, array.shape)), np.dtype(array.dtype)
        asarray(np.empty(0, dtype))
    except (AttributeError, TypeError):
        return None
    # NumPy reads a sequence by integers, which may be all that a small one takes.
    is_small = math.prod(shape) * dtype.itemsize <= PIECE_BYTES
    if not shape or (not has_chunks and is_small and hasattr(kind, "__len__")):
        return None
    return Chunked(array, shape, dtype)
