"""Ranks that end with transfers under way, for test_mpi.py. It takes the thread level."""

import sys
import time

import mpi4py
import numpy as np

from usmem import mpi

mpi4py.rc.thread_level = sys.argv[1]
from mpi4py import MPI  # noqa: E402

comm = MPI.COMM_WORLD
COUNT = 5 << 20  # so that the memory goes back to the system when it is freed
sys.stderr = sys.stdout

if comm.rank == 0:
    mpi.isend(comm, np.arange(COUNT), 1)
    mpi.irecv(comm, np.zeros(1), 1)  # which nobody sends
else:
    time.sleep(1)
    assert np.array_equal(mpi.recv(comm, np.zeros(COUNT, int), 0), np.arange(COUNT))
    print("passed")
