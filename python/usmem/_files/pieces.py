"""Arrays that are read a piece at a time: h5py datasets, Zarr arrays and deflated members."""

import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Index: TypeAlias = tuple[slice, ...]

PIECE_BYTES = 16 << 20
# Libraries keep a record of kilobytes for each chunk of a read.
_MOST_CHUNKS = 1024


class Pieces(ABC):
    shape: tuple[int, ...]
    dtype: "np.dtype[Any]"
    fortran = False

    @abstractmethod
    def pieces(self, in_order: bool = False) -> Iterator[tuple[Index, "NDArray[Any]"]]:
        """Each element once. With `in_order`, each piece follows the last in a dense array."""


def cut(
    shape: Sequence[int],
    itemsize: int,
    budget: int,
    chunk: Sequence[int] | None = None,
    fortran: bool = False,
) -> Iterator[Index]:
    """Boxes of whole chunks that tile the shape, each within the budget unless one chunk is not.

    Without chunks, they are consecutive runs of a dense array.
    """
    if fortran:
        yield from (index[::-1] for index in cut(shape[::-1], itemsize, budget))
        return
    if 0 in shape:
        return
    box = [1] * len(shape) if chunk is None else list(map(min, chunk, shape))
    most = budget // itemsize
    if chunk is not None:
        most = min(most, _MOST_CHUNKS * math.prod(box))
    for axis in reversed(range(len(shape))):
        box[axis] = min(shape[axis], box[axis] * max(most // math.prod(box), 1))
        if box[axis] < shape[axis]:
            break
    yield from itertools.product(
        *(
            [slice(start, min(start + step, extent)) for start in range(0, extent, step)]
            for extent, step in zip(shape, box, strict=True)
        )
    )
