"""isend, irecv and waitall, for test_mpi.py. It takes the device and the thread level."""

import gc
import sys
import threading

import mpi4py
import numpy as np
import pytest

import usmem
from usmem import mpi

mpi4py.rc.thread_level = sys.argv[2]
from mpi4py import MPI  # noqa: E402

comm = MPI.COMM_WORLD
other = 1 - comm.rank
queue = usmem.Queue(sys.argv[1])
# Three pieces, each too large for MPI to send before it is received.
LARGE = np.arange(5 << 20, dtype="int32")


def placed(array):
    return usmem.asarray(array, queue=queue, usm_type="device", copy=True)


def blank(size):
    return usmem.full(size, -1, "int32", queue=queue)


def same(array, expected):
    assert np.array_equal(usmem.asnumpy(array), expected)


def requests_are_waited_for_in_any_order():
    for order in ((0, 1), (1, 0)):
        out = blank(LARGE.size)
        requests = [
            mpi.irecv(comm, out[::-1], other),
            mpi.isend(comm, placed(LARGE + comm.rank), other),
        ]
        results = {index: requests[index].wait() for index in order}
        same(results[0], LARGE + other)
        same(out[::-1], LARGE + other)
        assert results[1] is None and all(request.test() for request in requests)


def they_match_the_blocking_calls():
    request = mpi.irecv(comm, blank(LARGE.size), other)
    mpi.send(comm, placed(LARGE), other)
    same(request.wait(), LARGE)
    request = mpi.isend(comm, LARGE, other)
    same(mpi.recv(comm, blank(LARGE.size)), LARGE)
    request.wait()


def messages_go_to_receives_in_order():
    sent = [LARGE, LARGE[:3] + 1, LARGE[:0], LARGE + 2, LARGE[:3] + 3]
    matches = [(None, None), (other, 4), (other, None), (None, 4)]
    receives = [
        mpi.irecv(comm, blank(x.size), *match) for x, match in zip(sent, matches, strict=False)
    ]
    sends = [mpi.isend(comm, placed(x), other, 4) for x in sent]
    same(mpi.recv(comm, blank(3), other, 4), sent[-1])
    for out, x in zip(mpi.waitall(receives[::-1]), sent[-2::-1], strict=True):
        same(out, x)
    mpi.waitall(iter(sends))


def tags_and_communicators_keep_messages_apart():
    twin = comm.Dup()
    ways = [(comm, 1), (comm, 2), (twin, 1)]
    receives = [mpi.irecv(way, blank(1), other, tag) for way, tag in ways]
    for number, (way, tag) in reversed(list(enumerate(ways))):
        mpi.send(way, placed(LARGE[number : number + 1]), other, tag)
    assert [out.item() for out in mpi.waitall(receives)] == [0, 1, 2]


def a_receive_is_compared_with_few_others():
    class Counting(MPI.Intracomm):
        comparisons = 0

        def __eq__(self, another):
            Counting.comparisons += 1
            return super().__eq__(another)

    counting, count = Counting(comm), 300
    receives = [mpi.irecv(counting, blank(1), comm.rank, at) for at in range(count)]
    sends = [mpi.isend(comm, LARGE[at : at + 1], comm.rank, at) for at in range(count)]
    assert [out.item() for out in mpi.waitall(receives)] == list(range(count))
    mpi.waitall(sends)
    assert 0 < Counting.comparisons < 30 * count


def a_test_does_not_wait():
    request = mpi.irecv(comm, blank(4), other)
    assert not request.test()
    comm.Barrier()
    mpi.isend(comm, LARGE[:4], other)  # dropped, and still sent
    while not request.test():
        pass
    same(request.wait(), LARGE[:4])


def ranks_reach_themselves_and_nobody():
    out = blank(LARGE.size)
    mpi.waitall([mpi.isend(comm, placed(LARGE), comm.rank), mpi.irecv(comm, out, comm.rank)])
    mpi.waitall([mpi.isend(comm, out, MPI.PROC_NULL), mpi.irecv(comm, out, MPI.PROC_NULL)])
    same(out, LARGE)
    assert mpi.waitall([]) == []


def a_failure_leaves_the_other_requests_whole():
    wrong, right = blank(5), blank(LARGE.size)
    requests = [mpi.irecv(comm, wrong, other), mpi.irecv(comm, right, other)]
    requests += [mpi.isend(comm, placed(LARGE), other) for _ in range(2)]
    with pytest.raises(TypeError, match="request 4 is a NoneType"):
        mpi.waitall([*requests, None])
    for finish in (lambda: mpi.waitall(requests), requests[0].wait, requests[0].test):
        with pytest.raises(ValueError, match="was sent, but"):
            finish()
    same(wrong, [-1] * 5)
    same(right, LARGE)

    with pytest.warns(RuntimeWarning, match="nobody waited for failed with TypeError"):
        mpi.isend(comm, np.array(["text"]), other)
        with pytest.raises(RuntimeError, match="sending rank failed with TypeError"):
            mpi.irecv(comm, wrong, other).wait()
        mpi.sendrecv(comm, LARGE[:5], other, wrong, other)
        gc.collect()


def a_receive_goes_on_during_mpi4pys_own_calls():
    if comm.rank == 0:
        request = mpi.irecv(comm, blank(LARGE.size), 1)
        comm.Barrier()
        same(request.wait(), LARGE)
    else:
        mpi.send(comm, placed(LARGE), 0)
        comm.Barrier()


def a_thread_that_waits_lets_another_send():
    out = blank(LARGE.size)
    receiver = threading.Thread(target=mpi.recv, args=(comm, out, other, 7))
    receiver.start()
    for _ in range(50):
        same(mpi.sendrecv(comm, LARGE[:2], other, blank(2), other, 8, 8), LARGE[:2])
    mpi.send(comm, LARGE, other, 7)
    receiver.join()
    same(out, LARGE)


cases = [
    requests_are_waited_for_in_any_order,
    they_match_the_blocking_calls,
    messages_go_to_receives_in_order,
    tags_and_communicators_keep_messages_apart,
    a_receive_is_compared_with_few_others,
    a_test_does_not_wait,
    ranks_reach_themselves_and_nobody,
    a_failure_leaves_the_other_requests_whole,
]
if sys.argv[2] == "multiple":
    cases += [a_receive_goes_on_during_mpi4pys_own_calls, a_thread_that_waits_lets_another_send]
for case in cases:
    case()
    comm.Barrier()
    assert not comm.Iprobe()
    comm.Barrier()
assert sys.argv[2] == "multiple" or threading.active_count() == 1
print("passed")
