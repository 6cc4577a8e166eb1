"""Other libraries' copies in their best form: into an array that exists, and waited for."""

from collections.abc import Callable
from typing import Any

import numpy as np

import usmem
from usmem.bench.data import optional_module

Call = Callable[[], object]


class Peer:
    name: str

    def view(self, array: usmem.Array) -> Any:
        raise NotImplementedError

    def copier(self, dst: Any, src: Any) -> Call:
        """Between two of its views."""
        raise NotImplementedError

    def equal(self, a: Any, b: Any) -> bool:
        raise NotImplementedError


class NumPy(Peer):
    name = "NumPy"

    def view(self, array: usmem.Array) -> Any:
        return np.from_dlpack(array)

    def copier(self, dst: Any, src: Any) -> Call:
        return lambda: np.copyto(dst, src)

    def equal(self, a: Any, b: Any) -> bool:
        return bool(np.array_equal(a, b))


class PyTorch(Peer):
    name = "PyTorch"

    def __init__(self, torch: Any) -> None:
        self.torch = torch

    def view(self, array: usmem.Array) -> Any:
        return self.torch.from_dlpack(array)

    def copier(self, dst: Any, src: Any) -> Call:
        # A copy to or from the host waits by itself.
        if not (dst.is_cuda and src.is_cuda):
            return lambda: dst.copy_(src)
        wait = self.torch.cuda.current_stream(dst.device).synchronize
        return lambda: (dst.copy_(src), wait())

    def equal(self, a: Any, b: Any) -> bool:
        return bool(self.torch.equal(a, b))


class CuPy(Peer):
    name = "CuPy"

    def __init__(self, cupy: Any) -> None:
        self.cupy = cupy

    def view(self, array: usmem.Array) -> Any:
        return self.cupy.from_dlpack(array)

    def copier(self, dst: Any, src: Any) -> Call:
        copy, wait = self.cupy.copyto, self.cupy.cuda.get_current_stream().synchronize
        return lambda: (copy(dst, src), wait())

    def equal(self, a: Any, b: Any) -> bool:
        return bool(self.cupy.array_equal(a, b))


def is_builtin(queue: usmem.Queue) -> bool:
    return queue.device.filter_string.startswith("builtin:")


def cuda_modules(queue: usmem.Queue) -> tuple[Any, Any]:
    """PyTorch and CuPy, set to the queue's card. Each is None unless it can run there."""
    backend, _, number = queue.device.filter_string.split(":")
    if backend != "cuda":
        return None, None
    torch, cupy = optional_module("torch"), optional_module("cupy")
    torch = torch if torch and torch.cuda.is_available() else None
    cupy = cupy if cupy and cupy.cuda.is_available() else None
    if torch:
        torch.cuda.set_device(int(number))
    if cupy:
        cupy.cuda.Device(int(number)).use()
    return torch, cupy


def peers_on(queue: usmem.Queue) -> list[Peer]:
    peers: list[Peer] = []
    if is_builtin(queue):
        peers.append(NumPy())
        torch, cupy = optional_module("torch"), None
    else:
        torch, cupy = cuda_modules(queue)
    if cupy:
        peers.append(CuPy(cupy))
    if torch:
        peers.append(PyTorch(torch))
    return peers
