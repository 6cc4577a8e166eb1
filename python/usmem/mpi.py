"""Arrays of any strides, on any device, through an mpi4py communicator.

An array travels as pieces of its elements in C order, each behind a note, so each call here must
be matched by another call from here. A piece that MPI cannot address passes through one host
buffer, so the MPI library need not know of GPUs.

A rank that fails plays its part before it raises, so that no other is left waiting: a sender says
so in its next note, and a receiver takes the remaining pieces and drops them.
"""

import functools
import itertools
import math
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, TypeVar

import numpy as np

from usmem import _mpi_requests, _usmem
from usmem._mpi_matching import Channel
from usmem._mpi_requests import Request, Steps, start, start_in_background, waitall
from usmem._usmem import Array, Memory, asarray, copy, empty

__all__ = ["Request", "bcast", "irecv", "isend", "ready", "recv", "send", "sendrecv", "waitall"]

T = TypeVar("T")

_PIECE_BYTES = 8 << 20
# DLPack's CPU, CUDA and oneAPI. For other devices it has a handle where MPI expects an address.
_ADDRESSED_DEVICES = (1, 2, 14)
# How every note starts. It is a pickle that calls _refuse_plain_recv, should mpi4py's recv get it.
_MARK = b"cusmem.mpi\n_refuse_plain_recv\n)R."
_FAILED = _MARK + b"!"
_ADVICE = "both ranks must use usmem.mpi, or neither"
# How long a refused recv from any source looks for a sender, since there may be none.
_SENDER_SECONDS = 1.0


def ready(x: T) -> T:
    """Waits for the work pending on `x`, and returns it, to be passed to mpi4py itself."""
    _usmem._export_to_host(x)
    view = asarray(x, copy=False)
    if view.usm_type == "device" and view.__dlpack_device__()[0] not in _ADDRESSED_DEVICES:
        raise BufferError(
            f"device memory on {view.device.filter_string} has no address that MPI can use; pass "
            "it to usmem.mpi.send, recv, sendrecv or bcast, or allocate it with usm_type='host'"
        )
    return x


@functools.cache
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
        for first in range(0, shape[axis - 1], step):
            yield (*outer, slice(first, first + step))


class _Header(NamedTuple):
    shape: tuple[int, ...]
    dtype: str
    note: bytes
    piece_sizes: tuple[int, ...]


# Programs send the same shapes over and over.
@functools.lru_cache(maxsize=256)
def _header(dtype: str, itemsize: int, shape: tuple[int, ...]) -> _Header:
    note = _MARK + " ".join(map(str, (dtype, itemsize, *shape))).encode()
    elements = np.broadcast_to(np.uint8(0), shape)
    sizes = tuple(elements[index].size * itemsize for index in _pieces(shape, itemsize))
    return _Header(shape, dtype, note, sizes)


def _refuse_plain_recv() -> None:
    raise ValueError(f"this message is from usmem.mpi, and mpi4py cannot read it; {_ADVICE}")


def _is_note(message: object) -> bool:
    return isinstance(message, (bytes, bytearray)) and message.startswith(_MARK)


def _read_note(note: Any) -> _Header:
    if not _is_note(note):
        raise ValueError(f"this message is not from usmem.mpi, and was dropped; {_ADVICE}")
    if note.startswith(_FAILED):
        raise RuntimeError(f"the sending rank failed with {note[len(_FAILED) :].decode()}")
    dtype, itemsize, *shape = note[len(_MARK) :].decode().split()
    return _header(dtype, int(itemsize), tuple(map(int, shape)))


class _End:
    """The array at one end of a message."""

    def __init__(self, array: Array, always_staged: bool = False, at_once: bool = False) -> None:
        """With `at_once`, all pieces are under way together, so each has a stage of its own."""
        self.array = array
        self.header = _header(array.dtype_name, array.itemsize, array.shape)
        self._always_staged = always_staged
        self._at_once = at_once
        self._stage: Array | None = None

    def pieces(self) -> Iterator[Array]:
        if len(self.header.piece_sizes) == 1:
            return iter((self.array,))
        return (self.array[index] for index in _pieces(self.array.shape, self.array.itemsize))

    def carrier(self, piece: Array) -> Array:
        """The piece itself if it is dense, on the host and in its byte order; else the stage."""
        if (
            not self._always_staged
            and piece.flags.c_contiguous
            and _usmem._host_bytes(piece) is not None
            and (piece.itemsize == 1 or piece.dtype_name == "bfloat16" or piece.dtype.isnative)
        ):
            return piece
        if self._stage is None or self._at_once:  # no later piece is larger than the first
            pinned = piece.device.has_aspect_usm_host_allocations
            queue = piece.queue if pinned else "builtin"
            self._stage = empty(piece.size, piece.dtype_name, usm_type="host", queue=queue)
        return self._stage[: piece.size].reshape(piece.shape)


def _outgoing(
    x: object, always_staged: bool = False, at_once: bool = False
) -> Iterator[tuple[bytes, Memory | None]]:
    """Each note with its piece. A failure is told in a last note, and then raised."""
    try:
        end = _End(asarray(x), always_staged, at_once)
        note = end.header.note
        if end.array.size == 0:
            yield note, None
        for piece in end.pieces():
            carrier = end.carrier(piece)
            if carrier is not piece:
                copy(carrier, piece)
            yield note, _exported(carrier)
    except Exception as error:
        yield _FAILED + f"{type(error).__name__}: {error}".encode(errors="replace"), None
        raise


def _exported(carrier: Array) -> Memory | None:
    """Its bytes, with their pending work complete, so that MPI meets no failure of that work."""
    _usmem._export_to_host(carrier)
    return _usmem._host_bytes(carrier)


class _Receiver:
    """Takes one array into `out`. After an `error` of its own, it drops what still comes."""

    def __init__(self, out: object) -> None:
        self.error: Exception | None = None
        try:
            self._end = _End(asarray(out, copy=False))
            if not self._end.array.flags.writable:
                raise ValueError("cannot receive into a read-only array; pass a writable one")
        except Exception as error:
            self.error = error

    def steps(self, next_note: Callable[[], object], take: Callable[[Any], None]) -> Iterator[None]:
        """Pauses between pieces."""
        note = next_note()
        if not self.error and _is_note(note) and note == self._end.header.note:
            header = self._end.header
        else:
            header = _read_note(note)
            self.error = self.error or self._mismatch(header)
        pieces = iter(()) if self.error else self._end.pieces()
        for number, size in enumerate(header.piece_sizes):
            if number > 0:
                yield
                _read_note(next_note())
            if self.error or not self._took(pieces, take):
                take(np.empty(size, np.uint8))
        if self.error:
            raise self.error

    def _mismatch(self, sent: _Header) -> ValueError:
        own = self._end.header
        return ValueError(
            f"an array of shape {sent.shape} and type {sent.dtype} was sent, but the array to "
            f"receive it has shape {own.shape} and type {own.dtype}; the message was dropped"
        )

    def _took(self, pieces: Iterator[Array], take: Callable[[Any], None]) -> bool:
        """False if a failure left the piece with MPI."""
        taken = False
        try:
            piece = next(pieces)
            carrier = self._end.carrier(piece)
            buffer = _exported(carrier)
            taken = True
            take(buffer)
            if carrier is not piece:
                copy(piece, carrier)
        except Exception as error:
            self.error = error
        return taken


class _Sender:
    """Sends one array. With `at_once` it waits for no piece before it has posted them all."""

    def __init__(self, always_staged: bool = False, at_once: bool = False) -> None:
        self._always_staged, self._at_once = always_staged, at_once
        self.pieces_read = 0.0

    def steps(self, comm: Any, x: object, dest: int, tag: int) -> Steps:
        mpi = _mpi()
        posted: list[Any] = []
        failure = None
        try:
            if dest == mpi.PROC_NULL:
                asarray(x)  # refused on every rank alike, at the edge of a grid too
                return
            for parts in _outgoing(x, self._always_staged, self._at_once):
                posted += [comm.Isend(part, dest, tag) for part in parts if part is not None]
                self.pieces_read += 1
                if not self._at_once:
                    while not mpi.Request.Testall(posted):
                        yield
                    posted.clear()
        except Exception as error:
            failure = error
        finally:
            self.pieces_read = math.inf
        # MPI reads what was posted before a failure, so that must stay in place.
        while not mpi.Request.Testall(posted):
            yield
        if failure:
            raise failure


def _receiving(channel: Channel, out: object, behind: _Sender | None = None) -> Steps:
    """With `behind`, each piece is written only once that sender has read its own."""
    receiver = _Receiver(out)
    if channel.source == _mpi().PROC_NULL:
        if receiver.error:
            raise receiver.error
        return
    may_have_no_sender = receiver.error and channel.source == _mpi().ANY_SOURCE
    deadline = time.monotonic() + _SENDER_SECONDS if may_have_no_sender else math.inf
    pieces = receiver.steps(channel.take_note, channel.take_into)
    with channel:
        for number in itertools.count():
            while (behind and behind.pieces_read <= number) or not channel.has_message():
                if receiver.error and not channel.is_matched and time.monotonic() > deadline:
                    raise receiver.error
                yield
            if next(pieces, "done"):
                return


def _receive(
    comm: Any,
    out: object,
    source: int | None,
    tag: int | None,
    behind: _Sender | None = None,
    sending: Iterable[Request[None]] = (),
) -> None:
    channel = Channel(_mpi(), comm, source, tag)
    request = start(_receiving(channel, out, behind), None)
    try:
        waitall([*sending, request])
    except BaseException:
        # After Ctrl-C, a later message must not land in `out`.
        _mpi_requests.withdraw(request)
        raise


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
    sender = _Sender(always_staged=True)
    sending = start(sender.steps(comm, x, dest, sendtag), None)
    _receive(comm, out, source, recvtag, sender, [sending])
    return out


def send(comm: Any, x: object, dest: int, tag: int = 0) -> None:
    """Sends anything that `usmem.asarray` takes."""
    start(_Sender().steps(comm, x, dest, tag), None).wait()


def recv(comm: Any, out: T, source: int | None = None, tag: int | None = None) -> T:
    """Receives into `out`, and returns it. Its shape and element type must be those sent."""
    _receive(comm, out, source, tag)
    return out


def isend(comm: Any, x: object, dest: int, tag: int = 0) -> Request[None]:
    """Starts `send`, and returns its request. Do not write to `x` until that is done.

    An array that MPI cannot address is copied to the host, all of it, before this returns. The
    request's `wait` or `test` raises any error.

        request = usmem.mpi.isend(comm, block[:, :, -2], right)
        request.wait()
    """
    steps = _Sender(at_once=True).steps(comm, x, dest, tag)
    return start_in_background(_mpi(), steps, None, lambda: True)


def irecv(comm: Any, out: T, source: int | None = None, tag: int | None = None) -> Request[T]:
    """Starts `recv`, and returns its request. Do not use `out` until that is done.

    Receives that could take the same message take it in the order in which they were started. The
    request's `wait` or `test` raises any error.

        request = usmem.mpi.irecv(comm, block[:, :, 0], left)
        request.wait()
    """
    channel = Channel(_mpi(), comm, source, tag)
    return start_in_background(_mpi(), _receiving(channel, out), out, lambda: channel.is_matched)


def _bcast_note(comm: Any, note: bytes | None, root: int) -> object:
    """The root's note, on every rank of both groups of an intercommunicator too."""
    mpi = _mpi()
    try:
        heard = comm.bcast(note, root)
    except mpi.Exception as error:
        if error.Get_error_class() != mpi.ERR_TRUNCATE:
            raise
        return None  # the root called mpi4py's Bcast
    if not comm.Is_inter():
        return heard
    # The root's neighbours hear nothing, but must make as many calls: the other group tells them.
    if root in (mpi.ROOT, mpi.PROC_NULL):
        return comm.bcast(None, 0)
    if _is_note(heard):
        comm.bcast(heard, mpi.ROOT if comm.Get_rank() == 0 else mpi.PROC_NULL)
    return heard


def bcast(comm: Any, x: T, root: int = 0) -> T:
    """Gives `x` on every rank the values that it has on `root`, and returns it.

    On an intercommunicator the root passes `MPI.ROOT`, and the others of its group, whose `x` is
    not used, `MPI.PROC_NULL`.
    """
    mpi = _mpi()

    def next_note() -> object:
        return _bcast_note(comm, None, root)

    if root == (mpi.ROOT if comm.Is_inter() else comm.Get_rank()):
        for note, piece in _outgoing(x):
            _bcast_note(comm, note, root)
            if piece is not None:
                comm.Bcast(piece, root)
    elif root == mpi.PROC_NULL:
        for number, _ in enumerate(_read_note(next_note()).piece_sizes):
            if number > 0:
                _read_note(next_note())
            comm.Bcast(None, root)
    else:
        for _ in _Receiver(x).steps(next_note, lambda buffer: comm.Bcast(buffer, root)):
            pass
    return x
