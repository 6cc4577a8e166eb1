"""Each format's bytes. A writer makes its header at once, so that a fault in it comes early."""

import math
import os
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from usmem import _usmem
from usmem._files import npy, safetensors
from usmem._files.atomic import write_all
from usmem._files.collector import collector_paused
from usmem._files.entry import region
from usmem._files.moving import Advance, move
from usmem._files.outgoing import Outgoing
from usmem._files.pieces import PIECE_BYTES, Pieces, cut
from usmem._files.source import errors_naming


class RegionWriter:
    """A header, and then arrays one after another: .npy and .safetensors."""

    def __init__(self, header: bytes, arrays: Sequence[Outgoing]) -> None:
        self._header, self._arrays = header, arrays

    def __call__(self, path: str, advance: Advance | None, descriptor: int) -> None:
        write_all(descriptor, self._header, path)
        with closing(_usmem.OpenFile(descriptor, path)) as file:
            pairs, offset = [], len(self._header)
            with collector_paused():
                for x in self._arrays:
                    pairs.append((region(file, offset, x.shape, x.dtype, x.fortran), x.source))
                    offset += x.nbytes
            move(pairs, _usmem.write_arrays, advance)
            # A network file system reports a failed write to the first close, so make that ours.
            with errors_naming(path):
                os.close(os.dup(descriptor))


def npy_writer(array: Outgoing) -> RegionWriter:
    return RegionWriter(npy.make_header(array.shape, array.dtype, array.fortran), [array])


@collector_paused()
def safetensors_writer(arrays: Sequence[Outgoing], metadata: Mapping[str, str]) -> RegionWriter:
    # The format allows no padding, but with the widest elements first each tensor is aligned.
    in_file = sorted(arrays, key=lambda x: -x.itemsize)
    begins, end = {}, 0
    for x in in_file:
        begins[x.name], end = end, end + x.nbytes
    # The header keeps the caller's order, which is the order of what is loaded.
    tensors = (
        (x.name, x.type_name, x.shape, begins[x.name], begins[x.name] + x.nbytes) for x in arrays
    )
    return RegionWriter(safetensors.make_header(tensors, metadata), in_file)


def _runs(array: Outgoing, buffer: NDArray[np.uint8]) -> Iterator[memoryview]:
    """The bytes of the array as the file has them, through the buffer."""
    source = array.source
    pieces: Iterator[Any]
    if isinstance(source, Pieces):
        pieces = (piece for _, piece in source.pieces(in_order=True))
    else:
        pieces = iter([source])
    for piece in pieces:
        for index in cut(piece.shape, array.itemsize, buffer.nbytes, None, array.fortran):
            shape = [part.stop - part.start for part in index]
            run = np.ndarray(shape, array.dtype, buffer, order="F" if array.fortran else "C")
            _usmem.copy(run, piece[(*index, ...)], casting="unsafe")
            yield buffer.data[: math.prod(shape) * array.itemsize]


class _ZipSink:
    """The file object that zipfile writes to. Once abandoned it takes anything, and keeps none."""

    def __init__(self, descriptor: int, path: str) -> None:
        self._descriptor, self._path, self._position = descriptor, path, 0
        self.is_abandoned = False

    def write(self, data: bytes) -> int:
        if not self.is_abandoned:
            write_all(self._descriptor, data, self._path, self._position)
        self._position += len(data)
        return len(data)

    def tell(self) -> int:
        return self._position

    def seek(self, position: int) -> None:
        self._position = position

    def flush(self) -> None:
        pass

    def close(self) -> None:
        pass


def write_npz(
    arrays: Sequence[Outgoing], path: str, advance: Advance | None, descriptor: int
) -> None:
    """zipfile computes each member's CRC, so the bytes pass through the host."""
    buffer = np.empty(PIECE_BYTES, np.uint8)
    sink = _ZipSink(descriptor, path)
    archive = zipfile.ZipFile(sink, "w")
    try:
        for x in arrays:
            with archive.open(f"{x.name}.npy", "w", force_zip64=True) as member:
                member.write(npy.make_header(x.shape, x.dtype, x.fortran))
                for run in _runs(x, buffer):
                    member.write(run)
                    if advance is not None:
                        advance(len(run))
        archive.close()
    finally:
        # Or zipfile would finish the archive when it is collected, on a descriptor that has gone.
        sink.is_abandoned = True
        with suppress(ValueError):
            archive.close()
