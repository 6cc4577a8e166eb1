"""Smooths a periodic 3-D grid that is split among MPI ranks, and checks it against one process.

    mpirun -n 2 python examples/halo_exchange.py [DEVICE]

The grid is split along its last axis, so each face is strided. It lives in device memory, and the
MPI library need not know of GPUs. The planes that need no halo are computed while the faces travel.
"""

import sys

import numpy as np
from mpi4py import MPI

import usmem

SHAPE = (48, 40, 36)
STEPS = 5
RIGHTWARDS, LEFTWARDS = 1, 2  # tags


def smoothed(grid):
    """One step of a seven-point stencil."""
    return (grid + sum(np.roll(grid, by, axis) for axis in range(3) for by in (-1, 1))) / 7


def start_exchange(comm, block):
    left, right = (comm.rank - 1) % comm.size, (comm.rank + 1) % comm.size
    return [
        usmem.mpi.irecv(comm, block[:, :, 0], left, RIGHTWARDS),
        usmem.mpi.irecv(comm, block[:, :, -1], right, LEFTWARDS),
        usmem.mpi.isend(comm, block[:, :, -2], right, RIGHTWARDS),
        usmem.mpi.isend(comm, block[:, :, 1], left, LEFTWARDS),
    ]


def smooth_planes(new, old, first, end):
    # usmem does no arithmetic. On a GPU, CuPy or PyTorch would view the blocks instead.
    around = usmem.asnumpy(old[:, :, first - 1 : end + 1])
    usmem.copy(new[:, :, first:end], smoothed(around)[:, :, 1:-1])


def step(comm, new, old):
    last = old.shape[2] - 2
    requests = start_exchange(comm, old)
    smooth_planes(new, old, 2, last)
    usmem.mpi.waitall(requests)
    smooth_planes(new, old, 1, 2)
    smooth_planes(new, old, last, last + 1)


def main():
    comm = MPI.COMM_WORLD
    queue = usmem.Queue(*sys.argv[1:2])
    whole = np.random.default_rng(0).random(SHAPE)
    parts = [
        slice(SHAPE[2] * r // comm.size, SHAPE[2] * (r + 1) // comm.size) for r in range(comm.size)
    ]

    mine = whole[:, :, parts[comm.rank]]
    block = usmem.zeros((*SHAPE[:2], mine.shape[2] + 2), "float64", queue=queue)
    spare = usmem.zeros(block.shape, "float64", queue=queue)
    usmem.copy(block[:, :, 1:-1], mine)
    for _ in range(STEPS):
        step(comm, spare, block)
        block, spare = spare, block
    interior = block[:, :, 1:-1]

    if comm.rank != 0:
        usmem.mpi.send(comm, interior, 0)
        return
    result = np.empty(SHAPE)
    usmem.copy(result[:, :, parts[0]], interior)
    for rank in range(1, comm.size):
        usmem.mpi.recv(comm, result[:, :, parts[rank]], rank)
    for _ in range(STEPS):
        whole = smoothed(whole)
    if not np.array_equal(result, whole):
        sys.exit("The result differs from that of one process.")
    print(f"{comm.size} ranks on {queue.device.filter_string} match one process.")


if __name__ == "__main__":
    main()
