"""Makes NumPy, CuPy, PyTorch and Numba allocate from usmem's pools, or usmem from PyTorch's.

What one library frees, another can then use, and one limit covers them all. docs/allocators.md says
which way round to choose with PyTorch, and when freed memory is used again.
"""

from __future__ import annotations

import ctypes
import functools
import importlib
import os
import re
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal

import usmem
from usmem import _usmem

if TYPE_CHECKING:
    from usmem.typing import QueueLike

__all__ = [
    "Installed",
    "borrow_from_torch",
    "use_for_cupy",
    "use_for_numba",
    "use_for_numpy",
    "use_for_torch",
]

_PER_THREAD_STREAM = 2
_MOST_CACHED_STREAMS = 64


class Installed:
    """An allocator that is in use until `restore()`, or until the end of a `with` block.

    `use_for_numpy` and `use_for_cupy` return one. Dropping it leaves the allocator in use.

    Examples
    --------
    >>> installed = usmem.allocators.use_for_numpy()
    >>> ours = np.ones(1000)
    >>> installed.restore()
    >>> float(ours.sum())
    1000.0
    """

    def __init__(self, undo: Callable[[], object]) -> None:
        self._undo: Callable[[], object] | None = undo

    def restore(self) -> None:
        """Puts the previous allocator back. Arrays stay valid, and a second call does nothing."""
        undo, self._undo = self._undo, None
        if undo is not None:
            undo()

    def __enter__(self) -> Installed:
        return self

    def __exit__(self, *exception: object) -> None:
        self.restore()


def use_for_numpy(
    queue: QueueLike | None = None, usm_type: Literal["host", "shared"] = "host"
) -> Installed:
    """Makes NumPy allocate the new arrays of this thread or task from one of usmem's pools.

    With a CUDA queue, "host" arrays are pinned, so they go to the GPU with no extra copy. Call it
    at any time: arrays that exist stay valid. When the pool is full, NumPy raises MemoryError.

    Parameters
    ----------
    queue : QueueLike, optional
        The pool's queue, device or filter string. By default, the default device.
    usm_type : {"host", "shared"}, default "host"
        The pool's kind of memory.

    Returns
    -------
    Installed
        Its `restore()`, or the end of a `with` block, puts the previous allocator back.

    Raises
    ------
    ValueError
        If `usm_type` is "device", which NumPy cannot reach, or is unknown.
    USMAllocationError
        If the device lacks that kind of memory.
    DeviceCreationError
        If no device matches `queue`.

    Notes
    -----
    Pinned arrays need some care:

    - Another library's asynchronous copy, such as `.cuda(non_blocking=True)`, really is
      asynchronous. Keep the array until it ends. usmem's own copies do that for you.
    - `numpy.zeros` writes its zeros at once.
    - In a forked child, new arrays come from `malloc`. Do not use the parent's pinned arrays there.

    Examples
    --------
    >>> with usmem.allocators.use_for_numpy("builtin"):
    ...     a = np.ones(1 << 20)
    >>> usmem.pool("builtin", "host").stats().in_use >= a.nbytes
    True
    """
    numpy = importlib.import_module("numpy")
    core = "core" if numpy.__version__.startswith("1.") else "_core"
    api = importlib.import_module(f"numpy.{core}._multiarray_umath")._ARRAY_API
    previous = _usmem._swap_numpy_handler(api, _usmem._make_numpy_handler(queue, usm_type))
    return Installed(lambda: _usmem._swap_numpy_handler(api, previous))


def use_for_cupy() -> Installed:
    """Makes CuPy allocate its new arrays from usmem's device pool on CuPy's current GPU.

    Call it at any time: arrays that exist stay valid. When the pool is full, CuPy's calls raise
    USMAllocationError. CuPy's pinned and managed memory still comes from its own allocators.

    Returns
    -------
    Installed
        Its `restore()`, or the end of a `with` block, puts the previous allocator back.

    Raises
    ------
    ImportError
        If CuPy is not installed.
    DeviceCreationError
        If there is no CUDA device.

    Examples
    --------
    >>> import cupy  # needs: cuda
    >>> with usmem.allocators.use_for_cupy():
    ...     x = cupy.ones(1 << 20, "uint8")
    >>> usmem.pool("cuda").stats().in_use >= x.nbytes
    True
    """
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
def borrow_from_torch() -> None:
    """Makes usmem take its CUDA device memory from PyTorch's allocator, for the whole process.

    Choose this to train or serve a model. PyTorch itself is unchanged, and its statistics, memory
    fraction and graphs cover usmem's blocks too. After `use_for_cupy()` and `use_for_numba()`, they
    cover CuPy's and Numba's as well.

    Call it at any time: arrays that exist stay valid. It cannot be undone. Running out of memory
    then raises an error that is both a `usmem.USMAllocationError` and a `torch.OutOfMemoryError`.

    Raises
    ------
    ImportError
        If PyTorch is not installed.
    UnsupportedError
        If PyTorch was built without CUDA.
    DeviceCreationError
        If there is no CUDA device.
    RuntimeError
        If `use_for_torch()` has been called.

    Examples
    --------
    >>> import torch  # needs: cuda
    >>> usmem.allocators.borrow_from_torch()
    >>> x = usmem.empty(1 << 20, "uint8", queue="cuda")
    >>> torch.cuda.memory_allocated() >= x.nbytes
    True
    """
    torch = _torch_with_cuda()
    if use_for_torch.cache_info().currsize:
        raise RuntimeError(
            "PyTorch allocates from usmem since use_for_torch(), so usmem cannot allocate from "
            "PyTorch; call only one of the two"
        )
    torch.cuda.init()
    # These are what caching_allocator_alloc and _delete call, after microseconds of checks.
    current_device = torch._C._cuda_getDevice
    allocate_here = torch._C._cuda_cudaCachingAllocator_raw_alloc
    free = torch._C._cuda_cudaCachingAllocator_raw_delete

    def allocate(size: int, ordinal: int, stream: int) -> Any:
        if ordinal == current_device():
            return allocate_here(size, stream)
        return torch.cuda.caching_allocator_alloc(size, ordinal, stream)

    _usmem._borrow_device_memory(allocate, free, torch.cuda.OutOfMemoryError)


@functools.cache
def use_for_torch() -> None:
    """Makes PyTorch allocate its CUDA tensors from usmem's device pools, for the whole process.

    Choose this where PyTorch is one library among several, and `usmem.profile` should see its
    tensors. Call it before PyTorch first uses CUDA. It cannot be undone.
    `torch.cuda.set_per_process_memory_fraction` then sets the pool's limit, and
    `torch.cuda.empty_cache` trims the pool.

    PyTorch loses its memory statistics, `cudnn.benchmark`, graphs that allocate, and the sharing of
    CUDA tensors between processes. Running out of memory raises a plain RuntimeError, so cuDNN
    cannot fall back to a smaller workspace. To keep all these, call `borrow_from_torch()` instead.

    Raises
    ------
    ImportError
        If PyTorch is not installed.
    UnsupportedError
        If PyTorch was built without CUDA.
    DeviceCreationError
        If there is no CUDA device.
    RuntimeError
        If PyTorch has used CUDA already, or `borrow_from_torch()` has been called.

    Warns
    -----
    RuntimeWarning
        If this version of PyTorch cannot pass its memory fraction on to usmem.

    Examples
    --------
    >>> import torch  # needs: cuda
    >>> usmem.allocators.use_for_torch()
    >>> x = torch.ones(1 << 20, dtype=torch.uint8, device="cuda")
    >>> usmem.pool("cuda").stats().in_use >= x.nbytes
    True
    """
    torch = _torch_with_cuda()
    if borrow_from_torch.cache_info().currsize:
        raise RuntimeError(
            "usmem allocates from PyTorch since borrow_from_torch(), so PyTorch cannot allocate "
            "from usmem; call only one of the two"
        )
    if torch.cuda.is_initialized():
        raise RuntimeError(
            "PyTorch has already started its CUDA allocator, which cannot then be replaced; "
            "call use_for_torch() before its first use of CUDA, or call borrow_from_torch()"
        )
    allocator = torch.cuda.memory.CUDAPluggableAllocator(
        _usmem.__file__, "usmem_torch_allocate", "usmem_torch_free"
    )
    library = ctypes.CDLL(_usmem.__file__)
    hooks = allocator.allocator()
    hooks.set_record_stream_fn(_address_of(library.usmem_torch_record_stream))
    hooks.set_reset_fn(_address_of(library.usmem_torch_empty_cache))
    _honour_memory_fraction(hooks, library.usmem_torch_set_memory_fraction)
    torch.cuda.memory.change_current_allocator(allocator)


def _torch_with_cuda() -> Any:
    torch = importlib.import_module("torch")
    if torch.version.cuda is None:
        raise _usmem.UnsupportedError(
            f"PyTorch {torch.__version__} was built without CUDA, and usmem shares only CUDA "
            "memory with its allocator; install a CUDA build"
        )
    _default_queue(0)
    return torch


def _honour_memory_fraction(hooks: Any, set_fraction: Any) -> None:
    set_fraction.argtypes, set_fraction.restype = (ctypes.c_double, ctypes.c_int), None
    # Only PyTorch's own allocator reads the fraction in these variables.
    settings = os.environ.get("PYTORCH_CUDA_ALLOC_CONF") or os.environ.get("PYTORCH_ALLOC_CONF", "")
    if found := re.search(r"per_process_memory_fraction\s*:\s*([^,\s]+)", settings):
        for ordinal in range(len(usmem.get_devices(backend="cuda"))):
            set_fraction(float(found[1]), ordinal)
    if hasattr(hooks, "set_memory_fraction_fn"):
        hooks.set_memory_fraction_fn(_address_of(set_fraction))
    else:
        warnings.warn(
            "this PyTorch does not pass set_per_process_memory_fraction() on to usmem, so it has "
            "no effect; set usmem.pool('cuda').limit, or call borrow_from_torch() in place of "
            "use_for_torch()",
            RuntimeWarning,
            stacklevel=3,
        )


@functools.cache
def use_for_numba() -> None:
    """Makes Numba allocate its device arrays from usmem's device pools, for the whole process.

    Call it before Numba first uses CUDA. It cannot be undone. When the pool is full, Numba's calls
    raise USMAllocationError. Numba's pinned and managed memory still comes from its own allocator.

    Raises
    ------
    ImportError
        If Numba is not installed.
    DeviceCreationError
        If there is no CUDA device.
    RuntimeError
        If Numba has used CUDA already.

    Examples
    --------
    >>> from numba import cuda  # needs: cuda
    >>> usmem.allocators.use_for_numba()
    >>> x = cuda.device_array(1 << 20, np.uint8)
    >>> usmem.pool("cuda").stats().in_use >= x.nbytes
    True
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


def __dir__() -> list[str]:
    return __all__
