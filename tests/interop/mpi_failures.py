"""What goes wrong between ranks, for test_mpi.py. Its arguments are a case and the device."""

import contextlib
import itertools
import pickle
import sys
from unittest import mock

import numpy as np
import pytest
from mpi4py import MPI

import usmem
from usmem import mpi

comm = MPI.COMM_WORLD
other = 1 - comm.rank
queue = usmem.Queue(sys.argv[2])
# Three pieces, each too large for MPI to send before it is received.
LARGE = np.arange(5 << 20, dtype="int32")
BOTH = "both ranks must use usmem.mpi"


def placed(array, kind="device"):
    return usmem.asarray(array, queue=queue, usm_type=kind, copy=True)


def same(array, expected):
    assert np.array_equal(usmem.asnumpy(array), expected)


def raises_if(condition, error, words):
    return pytest.raises(error, match=words) if condition else contextlib.nullcontext()


def all_is_in_step():
    """No rank is stuck, no message is left over, and the next calls work."""
    comm.Barrier()
    assert not comm.Iprobe()
    comm.Barrier()
    same(mpi.bcast(comm, placed([comm.rank + 5])), [5])
    same(mpi.sendrecv(comm, [comm.rank], other, placed([9]), other), [other])


# Each way for rank 0 to give `x` to rank 1, which takes it in `out`.
def by_send(x, out):
    return mpi.send(comm, x, 1) if comm.rank == 0 else mpi.recv(comm, out, 0)


def by_sendrecv(x, out):
    back = np.zeros_like(LARGE)
    try:
        mpi.sendrecv(comm, *((x, 1, back) if comm.rank == 0 else (LARGE, 0, out)), other)
    finally:
        if comm.rank == 0:
            same(back, LARGE)


def by_bcast(x, out):
    mpi.bcast(comm, x if comm.rank == 0 else out)


WAYS = (by_send, by_sendrecv, by_bcast)


class Tripwire:
    def __reduce__(self):
        return sys.exit, ("a message was unpickled",)


def other_messages_are_refused_and_taken():
    out = placed(LARGE[:3])
    sends = [(comm.Send, data) for data in (LARGE[:3], LARGE, b"", b"abc", pickle.dumps(7)[:-1])]
    sends += [(comm.send, value) for value in (None, LARGE, ((3,), "int32"), Tripwire())]
    for (plain_send, data), receive in itertools.product(
        sends, (lambda: mpi.recv(comm, out), lambda: mpi.sendrecv(comm, out, MPI.PROC_NULL, out))
    ):
        with raises_if(comm.rank == 1, ValueError, BOTH):
            plain_send(data, 1) if comm.rank == 0 else receive()
    broadcasts = [(comm.bcast, value) for value in (None, LARGE, b"abc", ((3,), "int32"))]
    for plain_bcast, data in [*broadcasts, (comm.Bcast, LARGE[:3]), (comm.Bcast, LARGE[:1000])]:
        with raises_if(comm.rank == 1, ValueError, BOTH):
            plain_bcast(data) if comm.rank == 0 else mpi.bcast(comm, out)
    same(out, LARGE[:3])
    all_is_in_step()


def mpi4pys_own_recv_is_told_what_it_got():
    with raises_if(comm.rank == 1, ValueError, BOTH):
        mpi.send(comm, LARGE[:0], 1) if comm.rank == 0 else comm.recv()
    all_is_in_step()


def a_refused_argument_strands_nobody():
    frozen = np.zeros_like(LARGE)
    frozen.flags.writeable = False
    for way in WAYS:
        out = placed([1, 2])
        error, words = (TypeError, None) if comm.rank == 0 else (RuntimeError, "rank.*TypeError")
        with pytest.raises(error, match=words):
            way(np.array(["text"]), out)
        same(out, [1, 2])
        for out, error, words in ((frozen, ValueError, "read-only"), ([0], ValueError, "copy")):
            with raises_if(comm.rank == 1, error, words):
                way(LARGE, out)
        all_is_in_step()
    with raises_if(comm.rank == 1, ValueError, "read-only"):
        mpi.send(comm, LARGE, 1) if comm.rank == 0 else (comm.Probe(), mpi.recv(comm, frozen))
    all_is_in_step()


@contextlib.contextmanager
def failing(name, rank, call_number):
    """That call of a function which usmem.mpi uses raises on that rank, as a lost device would."""
    real, calls = getattr(mpi, name), itertools.count()

    def stand_in(*arguments, **keywords):
        is_ours = name == "empty" or any(x.device == queue.device for x in arguments)
        if comm.rank == rank and is_ours and next(calls) == call_number:
            raise usmem.DeviceLostError("unplugged")
        return real(*arguments, **keywords)

    with mock.patch.object(mpi, name, stand_in):
        yield


def a_failure_midway_strands_nobody():
    x = placed(LARGE)
    for way, rank, (name, call_number) in itertools.product(
        WAYS, (0, 1), (("empty", 0), ("copy", 0), ("copy", 1), ("copy", 2))
    ):
        if (way, rank, name) == (by_sendrecv, 1, "empty"):
            continue  # the first stage there is that of the other direction
        out = usmem.full(LARGE.shape, -1, "int32", queue=queue)
        error = usmem.DeviceLostError if comm.rank == rank else RuntimeError
        with failing(name, rank, call_number), raises_if(comm.rank >= rank, error, "unplugged"):
            way(x, out)
        if comm.rank == 1:
            arrived = min(call_number << 21, LARGE.size)
            same(out[:arrived], LARGE[:arrived])
            assert (usmem.asnumpy(out[arrived:]) == -1).all()
        all_is_in_step()


def memory_without_an_address_is_refused():
    x = placed(LARGE[:64])
    for view in (x, x[8:], x.usm_data, x.usm_data[4:], x.view("u1")):
        with pytest.raises(BufferError, match="no address.*usmem.mpi.send"):
            mpi.ready(view)
    same(mpi.sendrecv(comm, x, other, placed(np.zeros(64, "int32")), other), LARGE[:64])
    for kind in ("shared", "host"):
        if getattr(queue.device, f"has_aspect_usm_{kind}_allocations"):
            sent, out = placed(LARGE[:64] + comm.rank, kind), placed(np.zeros(64, "int32"), kind)
            comm.Sendrecv(mpi.ready(sent), other, recvbuf=mpi.ready(out), source=other)
            same(out, LARGE[:64] + other)


def intercommunicators_work():
    group = comm.rank % 2
    inter = comm.Split(group).Create_intercomm(0, comm, 1 - group)
    for sending_group, root_rank, values in ((0, 0, LARGE[:5]), (1, 1, LARGE), (0, 1, LARGE[:0])):
        if group != sending_group:
            same(mpi.bcast(inter, placed(np.zeros_like(values)), root_rank), values)
        elif inter.rank == root_rank:
            mpi.bcast(inter, placed(values), MPI.ROOT)
        else:
            assert mpi.bcast(inter, None, MPI.PROC_NULL) is None

    root = 0 if group == 1 else MPI.ROOT if inter.rank == 0 else MPI.PROC_NULL
    with pytest.raises(TypeError if root == MPI.ROOT else RuntimeError):
        mpi.bcast(inter, np.array(["text"]) if group == 0 else placed([1]), root)
    with raises_if(comm.rank == 1, ValueError, "was sent"):
        out = mpi.bcast(inter, placed(LARGE[: 1 if comm.rank == 1 else None] * (1 - group)), root)
        same(out, LARGE)

    facing = comm.rank ^ 1
    same(mpi.sendrecv(inter, placed([comm.rank]), inter.rank, placed([9]), inter.rank), [facing])
    if group == 0:
        mpi.send(inter, placed([comm.rank]), inter.rank)
    else:
        same(mpi.recv(inter, placed([9])), [facing])


globals()[sys.argv[1]]()
print("passed")
