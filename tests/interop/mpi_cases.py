"""What test_mpi.py runs on two ranks. Its argument is the device."""

import sys

import numpy as np
import pytest
from mpi4py import MPI

import usmem
from usmem import mpi
from usmem.bench import extra_memory

comm = MPI.COMM_WORLD
other = 1 - comm.rank
queue = usmem.Queue(sys.argv[1])
KINDS = ("device", "shared", "host")


def values(shape, rank, dtype="int32"):
    return (np.arange(np.prod(shape, dtype=int)) * 2 + rank).astype(dtype).reshape(shape)


def placed(array, kind="device"):
    return usmem.asarray(array, queue=queue, usm_type=kind, copy=True)


def same(array, expected):
    np.testing.assert_array_equal(usmem.asnumpy(array), expected)


def our_objects_are_buffers_with_their_work_complete():
    on_host = queue.device == usmem.Device("builtin")
    for kind in KINDS if on_host else KINDS[1:]:
        for as_buffer in (lambda x: x, lambda x: x.usm_data, mpi.ready):
            sent, received = (placed(np.zeros(1 << 18, "int32"), kind) for _ in range(2))
            for target in (sent, received):
                usmem.copy_async(target, placed(values(1 << 18, comm.rank)), queue=queue)
            comm.Sendrecv(as_buffer(sent), other, recvbuf=as_buffer(received), source=other)
            same(received, values(1 << 18, other))
    total = placed(np.full(4, 1.5), "host")
    comm.Allreduce(MPI.IN_PLACE, total)
    same(total, np.full(4, 3.0))


def any_view_arrives_in_any_view():
    views = (lambda x: x, lambda x: x[::-1, ::-1, ::-1], lambda x: x.T.copy(order="C").T)
    for kind, view in zip(KINDS, views, strict=True):
        for shape in ((3, 4, 5), (2, 0, 3)):
            grid = placed(np.zeros((*shape[:2], 2 * shape[2]), "int32"), kind)
            sent = view(placed(values(shape, comm.rank)))
            mpi.sendrecv(comm, sent, other, grid[:, :, ::2], other)
            same(grid[:, :, ::2], usmem.asnumpy(view(placed(values(shape, other)))))
            assert not usmem.asnumpy(grid[:, :, 1::2]).any()
    same(mpi.sendrecv(comm, np.float32(comm.rank), other, placed(np.float32(9))), other)


def byte_orders_and_other_libraries_arrays_mix():
    if comm.rank == 0:
        mpi.send(comm, values(9, 0, ">i4"), 1, tag=7)
        mpi.send(comm, usmem.full(3, 1.5, "bfloat16", queue=queue), 1)
    else:
        same(mpi.recv(comm, np.zeros(9, "<i4")), values(9, 0))
        same(mpi.recv(comm, usmem.zeros(3, "bfloat16", queue=queue), 0).view("u2"), 0x3FC0)


def large_arrays_go_in_pieces_and_may_be_replaced():
    for shape, kind in (((2, 2_200_000), "device"), ((700, 3100), "host")):
        array = placed(values(shape, comm.rank), kind)
        same(mpi.sendrecv(comm, array, other, array, other), values(shape, other))
        same(mpi.bcast(comm, array.T, root=1).T, values(shape, 0))


def memory_stays_bounded():
    source = np.broadcast_to(np.arange(1 << 10, dtype="int32"), (1 << 15, 1 << 10))
    if comm.rank == 0:
        assert extra_memory(lambda: mpi.send(comm, source, 1)) < source.nbytes / 4
    else:
        assert np.array_equal(mpi.recv(comm, np.empty(source.shape, "int32")), source)


def a_mismatch_changes_nothing_and_strands_nobody():
    out = placed(values(6, 0))
    for sent in (np.zeros(3_000_000, "int32"), np.zeros(6, "float32")):
        if comm.rank == 0:
            mpi.send(comm, sent, 1)
            mpi.bcast(comm, sent)
            continue
        for receive in (mpi.recv, mpi.bcast):
            with pytest.raises(ValueError, match=r"was sent, but .* shape \(6,\) and type int32"):
                receive(comm, out)
    with pytest.raises(ValueError, match="read-only"):
        mpi.recv(comm, b"abcd")
    same(mpi.sendrecv(comm, out, MPI.PROC_NULL, out, MPI.PROC_NULL), values(6, 0))
    comm.Barrier()
    assert not comm.Iprobe()
    comm.Barrier()


for case in (
    our_objects_are_buffers_with_their_work_complete,
    any_view_arrives_in_any_view,
    byte_orders_and_other_libraries_arrays_mix,
    large_arrays_go_in_pieces_and_may_be_replaced,
    memory_stays_bounded,
    a_mismatch_changes_nothing_and_strands_nobody,
):
    case()
print("passed")
