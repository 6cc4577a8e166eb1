"""Makes NumPy, CuPy, PyTorch and Numba allocate from usmem's pools.

What one library frees, another can then use, and one limit covers them all.
"""

from __future__ import annotations

import ctypes
import functools
import importlib
from collections.abc import Callable
from typing import Any

from usmem import _usmem

__all__ = ["Installed", "use_for_cupy", "use_for_numba", "use_for_numpy", "use_for_torch"]

_PER_THREAD_STREAM = 2
_MOST_CACHED_STREAMS = 64


class Installed:
    """An allocator that is in use until `restore()`, or the end of a `with` block."""

    def __init__(self, undo: Callable[[], object]) -> None:
        self._undo: Callable[[], object] | None = undo

    def restore(self) -> None:
        """Puts the previous allocator back. Arrays that exist stay valid."""
        undo, self._undo = self._undo, None
        if undo is not None:
            undo()

    def __enter__(self) -> Installed:
        return self

    def __exit__(self, *exception: object) -> None:
        self.restore()


def use_for_numpy(queue: Any = None, usm_type: str = "host") -> Installed:
    """New NumPy arrays of this thread or task come from `usmem.pool(queue, usm_type)`."""
    numpy = importlib.import_module("numpy")
    core = "core" if numpy.__version__.startswith("1.") else "_core"
    api = importlib.import_module(f"numpy.{core}._multiarray_umath")._ARRAY_API
    previous = _usmem._swap_numpy_handler(api, _usmem._make_numpy_handler(queue, usm_type))
    return Installed(lambda: _usmem._swap_numpy_handler(api, previous))


def use_for_cupy() -> Installed:
    """New CuPy arrays come from the device pool of CuPy's current device."""
    cupy = importlib.import_module("cupy")
    _default_queue(0)
    cuda = cupy.cuda
    queues: dict[tuple[int, int], _usmem.Queue] = {}

    def allocate(size: int) -> Any:
        ordinal = cuda.runtime.getDevice()
        if size == 0:
            return cuda.MemoryPointer(cuda.UnownedMemory(0, 0, None, ordinal), 0)
        stream = cuda.get_current_stream()
        if stream.ptr <= _PER_THREAD_STREAM:
            queue = _default_queue(ordinal)
        elif (known := queues.get((ordinal, stream.ptr))) is not None:
            queue = known
        else:
            # A queue keeps its stream alive, so only the recent ones are kept.
            if len(queues) >= _MOST_CACHED_STREAMS:
                queues.clear()
            queue = queues[ordinal, stream.ptr] = _usmem.Queue(stream)
        loan = _usmem._Loan(queue, size, stream.ptr == _PER_THREAD_STREAM)
        return cuda.MemoryPointer(cuda.UnownedMemory(loan.pointer, size, loan, ordinal), 0)

    previous = cuda.get_allocator()
    cuda.set_allocator(allocate)
    return Installed(lambda: cuda.set_allocator(previous))


@functools.cache
def use_for_torch() -> None:
    """PyTorch's CUDA tensors come from the device pools, for the rest of the process.

    Call it before PyTorch first uses CUDA.
    """
    torch = importlib.import_module("torch")
    if torch.version.cuda is None:
        raise _usmem.UnsupportedError(
            f"PyTorch {torch.__version__} was built without CUDA, and only its CUDA allocator "
            "can be replaced; install a CUDA build"
        )
    _default_queue(0)
    if torch.cuda.is_initialized():
        raise RuntimeError(
            "PyTorch has already started its CUDA allocator, which cannot then be replaced; "
            "call use_for_torch() before its first use of CUDA"
        )
    allocator = torch.cuda.memory.CUDAPluggableAllocator(
        _usmem.__file__, "usmem_torch_allocate", "usmem_torch_free"
    )
    library = ctypes.CDLL(_usmem.__file__)
    hooks = allocator.allocator()
    hooks.set_record_stream_fn(_address_of(library.usmem_torch_record_stream))
    hooks.set_reset_fn(_address_of(library.usmem_torch_empty_cache))
    torch.cuda.memory.change_current_allocator(allocator)


@functools.cache
def use_for_numba() -> None:
    """Numba's device arrays come from the device pools, for the rest of the process.

    Call it before Numba first uses CUDA.
    """
    cuda = importlib.import_module("numba.cuda")
    _default_queue(0)
    if any(device.primary_context is not None for device in cuda.gpus):
        raise RuntimeError(
            "Numba already has a CUDA context, whose memory manager cannot be replaced; "
            "call use_for_numba() before its first use of CUDA"
        )
    cuda.set_memory_manager(_numba_manager(cuda))


def _numba_manager(cuda: Any) -> type:
    # Numba's own manager supplies pinned and managed memory, IPC handles and the memory figures.
    base = importlib.import_module("numba.cuda.cudadrv.driver").NumbaCUDAMemoryManager

    def memalloc(manager: Any, size: int) -> Any:
        # Numba names no stream, and expects what cuMemAlloc gives: memory for any of them.
        held = [_usmem._Loan(_default_queue(int(manager.context.device.id)), size, True)]
        address = ctypes.c_void_p(held[0].pointer)
        return cuda.MemoryPointer(manager.context, address, size, finalizer=held.clear)

    return type("UsmemMemoryManager", (base,), {"memalloc": memalloc})


def _address_of(function: Any) -> int | None:
    return ctypes.cast(function, ctypes.c_void_p).value


@functools.cache
def _default_queue(ordinal: int) -> _usmem.Queue:
    """Raises, with the reason, if the CUDA back end is off."""
    return _usmem._cuda_default_queue(ordinal)
