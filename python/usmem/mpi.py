"""Arrays of any strides, on any device, through an mpi4py communicator.

An array travels as a header and then as pieces of its elements in C order, so each call here must
be matched by another call from here. A piece that MPI cannot address passes through one host
buffer, so the MPI library need not know of GPUs. All calls return when they are done.
"""

import itertools
import math
from collections.abc import Iterator
from typing import Any, TypeVar

import numpy as np

from usmem import _usmem
from usmem._usmem import Array, Memory, asarray, copy, empty

__all__ = ["bcast", "ready", "recv", "send", "sendrecv"]

T = TypeVar("T")
_Header = tuple[tuple[int, ...], str]

_PIECE_BYTES = 8 << 20


def ready(x: T) -> T:
    """Waits for the work pending on `x`, and returns it, to be passed to mpi4py itself."""
    _usmem._export_to_host(x)
    return x


def _mpi() -> Any:
    # Importing it initialises MPI, which is the caller's to do.
    from mpi4py import MPI

    return MPI


def _pieces(shape: tuple[int, ...], itemsize: int) -> Iterator[tuple[Any, ...]]:
    """Indices that cover the shape in C order. Both ends of a message work out the same ones."""
    if math.prod(shape) == 0:
        return
    axis, inner = len(shape), itemsize
    while axis > 0 and inner * shape[axis - 1] <= _PIECE_BYTES:
        axis -= 1
        inner *= shape[axis]
    if axis == 0:
        yield (...,)
        return
    step = _PIECE_BYTES // inner
    for outer in itertools.product(*map(range, shape[: axis - 1])):
        for start in range(0, shape[axis - 1], step):
            yield (*outer, slice(start, start + step))


class _End:
    """The array at one end of a message."""

    def __init__(self, array: Array, always_staged: bool = False) -> None:
        self.array = array
        self.header: _Header = (array.shape, array.dtype_name)
        self._always_staged = always_staged
        self._stage: Array | None = None

    def pieces(self) -> Iterator[Array]:
        return (self.array[index] for index in _pieces(self.array.shape, self.array.itemsize))

    def bytes_to_send(self, piece: Array) -> Memory | None:
        carrier = self._carrier(piece)
        if carrier is not piece:
            copy(carrier, piece)
        return _usmem._host_bytes(carrier)

    def receive(self, piece: Array, call: Any, *arguments: object) -> None:
        carrier = self._carrier(piece)
        call(_usmem._host_bytes(carrier), *arguments)
        if carrier is not piece:
            copy(piece, carrier)

    def _carrier(self, piece: Array) -> Array:
        """The piece itself if it is dense, on the host and in its byte order; else the stage."""
        if (
            not self._always_staged
            and piece.flags.c_contiguous
            and _usmem._host_bytes(piece) is not None
            and (piece.itemsize == 1 or piece.dtype_name == "bfloat16" or piece.dtype.isnative)
        ):
            return piece
        if self._stage is None:  # no later piece is larger than the first
            pinned = piece.device.has_aspect_usm_host_allocations
            queue = piece.queue if pinned else "builtin"
            self._stage = empty(piece.size, piece.dtype_name, usm_type="host", queue=queue)
        return self._stage[: piece.size].reshape(piece.shape)


def _receiving_end(out: object) -> _End:
    array = asarray(out, copy=False)
    if not array.flags.writable:
        raise ValueError("cannot receive into a read-only array; pass a writable one")
    return _End(array)


def _mismatch(header: Any, end: _End) -> ValueError | None:
    if header == end.header:
        return None
    shape, dtype = end.header
    return ValueError(
        f"an array of shape {header[0]} and type {header[1]} was sent, but the array to receive "
        f"it has shape {shape} and type {dtype}; the message was dropped"
    )


def _checked_header(header: Any) -> Any:
    if not (isinstance(header, tuple) and len(header) == 2 and isinstance(header[0], tuple)):
        raise ValueError("this message is not from usmem.mpi; use its calls on both ranks")
    return header


def _discarding_end(header: _Header) -> _End:
    """Takes a message that does not fit, so that its sender is not left waiting."""

    class Discarding(_End):
        def receive(self, piece: Array, call: Any, *arguments: object) -> None:
            call(np.empty(piece.nbytes, np.uint8), *arguments)

    shape, dtype = header
    options = {"queue": "builtin"}
    return Discarding(Array(shape, dtype, strides=[0] * len(shape), buffer_ctor_kwargs=options))


def sendrecv(
    comm: Any,
    x: object,
    dest: int,
    out: T,
    source: int | None = None,
    sendtag: int = 0,
    recvtag: int | None = None,
) -> T:
    """Sends `x` while it receives into `out`, which it returns. None stands for any source or tag.

    `out` may be `x` itself, but may not share elements with it in any other way.
    """
    outgoing = _End(asarray(x), always_staged=True)
    _exchange(comm, outgoing, dest, sendtag, _receiving_end(out), source, recvtag)
    return out


def send(comm: Any, x: object, dest: int, tag: int = 0) -> None:
    """Sends anything that `usmem.asarray` takes."""
    _exchange(comm, _End(asarray(x)), dest, tag, None, None, None)


def recv(comm: Any, out: T, source: int | None = None, tag: int | None = None) -> T:
    """Receives into `out`, and returns it. Its shape and element type must be those sent."""
    _exchange(comm, None, _mpi().PROC_NULL, 0, _receiving_end(out), source, tag)
    return out


def _exchange(
    comm: Any,
    outgoing: _End | None,
    dest: int,
    sendtag: int,
    incoming: _End | None,
    source: int | None,
    recvtag: int | None,
) -> None:
    mpi = _mpi()
    if dest == mpi.PROC_NULL:
        outgoing = None
    if source == mpi.PROC_NULL:
        incoming = None

    error = None
    status = mpi.Status()
    announced = comm.isend(outgoing.header, dest, sendtag) if outgoing else None
    if incoming:
        source = mpi.ANY_SOURCE if source is None else source
        recvtag = mpi.ANY_TAG if recvtag is None else recvtag
        header = _checked_header(comm.recv(None, source, recvtag, status))
        if error := _mismatch(header, incoming):
            incoming = _discarding_end(header)
    if announced:
        announced.wait()

    # In step, so that ranks in a ring never wait for each other's later pieces.
    for sent, received in itertools.zip_longest(
        outgoing.pieces() if outgoing else (), incoming.pieces() if incoming else ()
    ):
        request = None
        if outgoing and sent is not None:
            request = comm.Isend(outgoing.bytes_to_send(sent), dest, sendtag)
        try:
            if incoming and received is not None:
                incoming.receive(received, comm.Recv, status.source, status.tag)
        finally:
            if request:
                request.Wait()
    if error:
        raise error


def bcast(comm: Any, x: T, root: int = 0) -> T:
    """Gives `x` on every rank the values that it has on `root`, and returns it."""
    is_root = comm.Get_rank() == root
    end = _End(asarray(x)) if is_root else _receiving_end(x)
    header = _checked_header(comm.bcast(end.header, root))
    if error := _mismatch(header, end):
        end = _discarding_end(header)
    for piece in end.pieces():
        if is_root:
            comm.Bcast(end.bytes_to_send(piece), root)
        else:
            end.receive(piece, comm.Bcast, root)
    if error:
        raise error
    return x
