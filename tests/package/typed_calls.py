"""Calls for mypy to check; nothing runs them. It must refuse exactly the lines marked as wrong."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import usmem
from usmem.typing import QueueLike, UsmType


class Stream:
    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, 1


def kinds_of_memory(x: usmem.Array, kind: UsmType, text: str) -> None:
    usmem.empty(3, usm_type="shared")
    usmem.empty(3, usm_type=kind)
    usmem.zeros(3, usm_type=x.usm_type)
    usmem.allocators.use_for_numpy(usm_type="shared")
    usmem.empty(3, usm_type="pinned")  # wrong
    usmem.empty(3, usm_type=text)  # wrong
    usmem.asarray(x, usm_type="Device")  # wrong
    usmem.stack([x], usm_type="gpu")  # wrong
    usmem.pool(usm_type="managed")  # wrong
    usmem.load("a.npy", usm_type="gpu")  # wrong
    usmem.allocators.use_for_numpy(usm_type="device")  # wrong


def orders(x: usmem.Array) -> None:
    usmem.asarray(x, order="K")
    usmem.full((2, 3), 1.0, order="F")
    x.copy(order="F")
    usmem.asarray(x, order="Z")  # wrong
    usmem.zeros(3, order="row")  # wrong
    x.astype("float16", order="fortran")  # wrong
    usmem.load("a.npy", order="row")  # wrong


def casts(x: usmem.Array, host: NDArray[Any]) -> None:
    usmem.copy(x, host, casting="same_kind", scale=1 / 255)
    usmem.copy_many([x], [host], casting="unsafe")
    usmem.copy(x, host, casting="same-kind")  # wrong
    usmem.copy_async(x, host, casting=True)  # wrong
    usmem.copy_many([x], [host], casting="equiv")  # wrong


def libraries(x: usmem.Array) -> None:
    usmem.to_device({"x": x}, "cuda", library="torch")
    usmem.load(Path("a.npy"), library=None)
    usmem.to_host(x, library="pytorch")  # wrong
    usmem.take(x, [0], library="tensorflow")  # wrong
    usmem.load("a.npy", library="np")  # wrong
    usmem.prefetch_to_device([x], "cuda", library="pytorch")  # wrong


def queues(x: usmem.Array, anywhere: QueueLike) -> None:
    usmem.empty(3, queue=None)
    usmem.empty(3, queue=x.queue)
    usmem.empty(3, queue=x.device)
    usmem.empty(3, queue=Stream())
    usmem.load("a.npy", queue=anywhere)
    usmem.allocators.use_for_numpy("cuda")
    usmem.empty(3, queue=0)  # wrong
    usmem.empty(3, queue=x.context)  # wrong
    usmem.asarray(x, queue=x)  # wrong
    usmem.load("a.npy", queue=usmem.Queue)  # wrong
    usmem.prefetch_to_device([x], 2)  # wrong
    usmem.allocators.use_for_numpy(0)  # wrong


def element_types(x: usmem.Array) -> None:
    usmem.empty(3, "bfloat16")
    usmem.empty(3, np.float16)
    usmem.empty(3, float)
    usmem.save("a.npy", x, dtype=x.dtype)
    usmem.LocalAccessor("f4", (16,))
    usmem.empty(3, 4)  # wrong
    x.astype(1.0)  # wrong
    usmem.load("a.npy", dtype=16)  # wrong
    usmem.save("a.npy", x, dtype=16)  # wrong
    usmem.LocalAccessor("float32", (16,))  # wrong


def results_and_names(x: usmem.Array, comm: Any) -> None:
    len(usmem.prefetch_to_device([x], "cuda"))
    usmem.mpi.irecv(comm, x).wait().astype("float16")
    usmem.SyclTimer(device_timer="order_manager")
    usmem.dropin.install()
    usmem.mpi.irecv(comm, x).wait().cuda()  # wrong
    usmem.SyclTimer(device_timer="barrier")  # wrong
    usmem.save(x, "a.npy")  # wrong
    usmem.sys.exit()  # wrong
    usmem.mpi.np.ones(1)  # wrong
