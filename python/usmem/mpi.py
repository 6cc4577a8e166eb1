"""Sends arrays of any strides, on any device, through an mpi4py communicator.

The MPI library need not know of GPUs. An array travels in C order, in pieces of up to 8 MiB, and a
piece that MPI cannot address passes through one host buffer. Strides, device and byte order may
differ between the ranks.

A short note goes before each piece, so both ranks must use this module, and threads need tags of
their own. Any kind of send here matches any kind of receive. `MPI.PROC_NULL` and intercommunicators
work as in MPI.

A rank that fails finishes its part of the exchange before it raises, so no other is left waiting: a
sender says so in its next note, and a receiver takes the remaining pieces and drops them.

In the examples, a process sends to itself, so that they run without `mpirun`.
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
    """Waits for the work pending on an array, so that it can be passed to mpi4py's own calls.

    Give mpi4py device memory only in this way: mpi4py does not wait for a GPU, and would take an
    OpenCL buffer's handle for an address. The device memory of CUDA and SYCL needs a GPU-aware MPI
    library, and is untested with one. Host and shared memory need no such call.

    Parameters
    ----------
    x : array or memory
        Anything that `usmem.asarray` can view with no copy.

    Returns
    -------
    x
        The same object.

    Raises
    ------
    BufferError
        If it is device memory with no address that MPI can use, as on OpenCL. Use `send` for that.

    Examples
    --------
    >>> from mpi4py import MPI
    >>> x, total = usmem.full(3, 2.0, "float64"), np.empty(3)
    >>> MPI.COMM_SELF.Allreduce(usmem.mpi.ready(x), total)
    >>> total.tolist()
    [2.0, 2.0, 2.0]
    """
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
    """Sends one array while it receives another, so that neighbours can swap without deadlock.

    Parameters
    ----------
    comm : mpi4py.MPI.Comm
        The communicator.
    x : array
        What to send: anything that `usmem.asarray` takes.
    dest : int
        The rank to send to.
    out : array
        Where to receive, with the shape and element type that were sent. It may be `x` itself, but
        may not share elements with `x` in any other way.
    source : int, optional
        The rank to receive from. By default, any.
    sendtag : int, default 0
        The tag to send with.
    recvtag : int, optional
        The tag to receive. By default, any.

    Returns
    -------
    out
        The same object.

    Raises
    ------
    ValueError, TypeError, RuntimeError
        As `send` and `recv` do.

    Examples
    --------
    >>> from mpi4py import MPI
    >>> grid = usmem.asarray([[1, 2, 0], [3, 4, 0]])
    >>> usmem.mpi.sendrecv(MPI.COMM_SELF, grid[:, 0], 0, grid[:, 2]).tolist()
    [1, 3]
    """
    sender = _Sender(always_staged=True)
    sending = start(sender.steps(comm, x, dest, sendtag), None)
    _receive(comm, out, source, recvtag, sender, [sending])
    return out


def send(comm: Any, x: object, dest: int, tag: int = 0) -> None:
    """Sends an array, and returns once it may be written again.

    The other rank must receive it with this module. If that rank refuses the message, it raises,
    and this one returns as usual.

    Parameters
    ----------
    comm : mpi4py.MPI.Comm
        The communicator.
    x : array
        Anything that `usmem.asarray` takes, with any strides, on any device.
    dest : int
        The rank to send to.
    tag : int, default 0
        The message's tag.

    Raises
    ------
    TypeError, ValueError
        If `usmem.asarray` refuses `x`. The receiver then gets a RuntimeError with the same message,
        as it does if the device of `x` fails.

    Examples
    --------
    >>> from mpi4py import MPI
    >>> request = usmem.mpi.irecv(MPI.COMM_SELF, usmem.empty(2, "int64"))
    >>> usmem.mpi.send(MPI.COMM_SELF, np.arange(4)[::2], dest=0)
    >>> request.wait().tolist()
    [0, 2]
    """
    start(_Sender().steps(comm, x, dest, tag), None).wait()


def recv(comm: Any, out: T, source: int | None = None, tag: int | None = None) -> T:
    """Receives an array that another rank sends with this module.

    Parameters
    ----------
    comm : mpi4py.MPI.Comm
        The communicator.
    out : array
        A writable array of any library, strides and device, with the shape and element type that
        were sent.
    source : int, optional
        The rank to receive from. By default, any.
    tag : int, optional
        The tag to receive. By default, any.

    Returns
    -------
    out
        The same object.

    Raises
    ------
    ValueError
        If `out` is read-only or has another shape or element type, or the message is from mpi4py's
        own calls. `out` is unchanged, and the message is dropped.
    RuntimeError
        If the sender failed. `out` then has the pieces that were sent until then.

    Notes
    -----
    If `out` is refused and no `source` is named, this looks for a message to drop for one second
    before it raises, since there may be no sender.

    Examples
    --------
    >>> from mpi4py import MPI
    >>> request = usmem.mpi.isend(MPI.COMM_SELF, np.arange(3), dest=0, tag=7)
    >>> usmem.mpi.recv(MPI.COMM_SELF, usmem.empty(3, "int64"), source=0, tag=7).tolist()
    [0, 1, 2]
    >>> request.wait()
    """
    _receive(comm, out, source, tag)
    return out


def isend(comm: Any, x: object, dest: int, tag: int = 0) -> Request[None]:
    """Starts to send an array, and returns without waiting for the receiver.

    If MPI cannot address the array, the whole of it is copied to the host before this returns.

    Parameters
    ----------
    comm : mpi4py.MPI.Comm
        The communicator.
    x : array
        Anything that `usmem.asarray` takes. Do not write to it until the request is done.
    dest : int
        The rank to send to.
    tag : int, default 0
        The message's tag.

    Returns
    -------
    Request

    Raises
    ------
    TypeError, ValueError
        As `send` does, but from the request's `wait` or `test`.

    Examples
    --------
    >>> from mpi4py import MPI
    >>> block = usmem.asarray([[1, 2], [3, 4]])
    >>> request = usmem.mpi.isend(MPI.COMM_SELF, block[:, -1], dest=0)
    >>> usmem.mpi.recv(MPI.COMM_SELF, np.empty(2, "int64")).tolist()
    [2, 4]
    >>> request.wait()
    """
    steps = _Sender(at_once=True).steps(comm, x, dest, tag)
    return start_in_background(_mpi(), steps, None, lambda: True)


def irecv(comm: Any, out: T, source: int | None = None, tag: int | None = None) -> Request[T]:
    """Starts to receive an array, and returns without waiting for the sender.

    Receives that could take the same message take it in the order in which they were started.

    Parameters
    ----------
    comm : mpi4py.MPI.Comm
        The communicator.
    out : array
        As for `recv`. Do not use it until the request is done.
    source : int, optional
        The rank to receive from. By default, any.
    tag : int, optional
        The tag to receive. By default, any.

    Returns
    -------
    Request
        Its `wait()` returns `out`.

    Raises
    ------
    ValueError, RuntimeError
        As `recv` does, but from the request's `wait` or `test`.

    Examples
    --------
    >>> from mpi4py import MPI
    >>> block = usmem.zeros((2, 2), "int64")
    >>> request = usmem.mpi.irecv(MPI.COMM_SELF, block[:, 0], source=0)
    >>> usmem.mpi.send(MPI.COMM_SELF, [5, 6], dest=0)
    >>> request.wait().tolist(), block.tolist()
    ([5, 6], [[5, 0], [6, 0]])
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
    """Gives an array, on every rank, the values that it has on one of them.

    Every rank must call this function. Matching it with another collective can hang.

    Parameters
    ----------
    comm : mpi4py.MPI.Comm
        The communicator.
    x : array
        What to send on the root, and where to receive on the others. It has the same shape and
        element type on all, with any strides, on any device.
    root : int, default 0
        The rank that sends. On an intercommunicator, that rank passes `MPI.ROOT`. The others of its
        group pass `MPI.PROC_NULL`, and their `x` is not used.

    Returns
    -------
    x
        The same object.

    Raises
    ------
    ValueError, TypeError, RuntimeError
        As `send` does on the root, and as `recv` does on the others.

    Examples
    --------
    >>> from mpi4py import MPI
    >>> weights = usmem.full(2, 0.5 if MPI.COMM_WORLD.rank == 0 else 0.0)
    >>> usmem.mpi.bcast(MPI.COMM_WORLD, weights, root=0).tolist()
    [0.5, 0.5]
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


def __dir__() -> list[str]:
    return __all__
