"""Stands in for PyTorch's CUDA runtime on the fake driver: streams, graphs and its allocator.

Importing it puts a module named `torch` in place, so it is for a process of its own.
"""

import collections
import contextlib
import ctypes as c
import os
import sys
import threading
import time
import types

import usmem

driver = c.CDLL(os.environ["USMEM_CUDA_DRIVER"])
driver.fake_end_capture.restype = c.c_void_p
hold = driver._ZN9fake_cuda4holdEPN3usm4cuda12OpaqueStreamE
release_holds = driver._ZN9fake_cuda13release_holdsEv
_begin_capture = driver._ZN9fake_cuda13begin_captureEPN3usm4cuda12OpaqueStreamE


def _result_of(name, *arguments):
    out = c.c_void_p()
    assert getattr(driver, name)(c.byref(out), *arguments) == 0, name
    return out


_context = _result_of("cuDevicePrimaryCtxRetain", 0)
driver.cuCtxPushCurrent_v2(_context)


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


class Stream:
    def __init__(self):
        self.handle = _result_of("cuStreamCreate", 1)

    def __cuda_stream__(self):
        return (0, self.handle.value)


class Graph:
    """Memory that is allocated on its stream during the capture is of a pool of its own."""

    current = None

    def __init__(self):
        self.stream, self.native = Stream(), None

    @contextlib.contextmanager
    def capture(self):
        _begin_capture(self.stream.handle)
        Graph.current = self
        try:
            yield
        finally:
            Graph.current = None
            self.native = c.c_void_p(driver.fake_end_capture(self.stream.handle))

    def replay(self):
        driver.fake_replay(self.native, self.stream.handle)
        assert driver.cuStreamSynchronize(self.stream.handle) == 0

    def destroy(self):
        driver.fake_destroy(self.native)


def _current_stream(ordinal=0):
    return Graph.current.stream.handle.value if Graph.current else 0


@contextlib.contextmanager
def _relaxed():
    """As PyTorch calls the driver during a capture of its own, and at no other time."""
    mode = c.c_int(2)
    driver.cuThreadExchangeStreamCaptureMode(c.byref(mode))
    yield
    driver.cuThreadExchangeStreamCaptureMode(c.byref(mode))


class OutOfMemoryError(RuntimeError):
    pass


class Allocator:
    """A freed block is reused at once, on the stream that it was allocated for."""

    def __init__(self):
        self.live, self.free_blocks, self.segments = {}, collections.defaultdict(list), []
        self.limit, self.threads = 1 << 30, set()

    def allocated(self):
        return sum(size for size, _ in self.live.values())

    def allocate(self, size, stream):
        self.threads.add(threading.get_native_id())
        if self.allocated() + size > self.limit:
            raise OutOfMemoryError("CUDA out of memory")
        if not self.free_blocks[size, stream]:
            driver.cuCtxPushCurrent_v2(_context)
            with _relaxed() if stream and stream == _current_stream() else contextlib.nullcontext():
                address = _result_of("cuMemAlloc_v2", c.c_size_t(size)).value
            driver.cuCtxPopCurrent_v2(c.byref(c.c_void_p()))
            pool = (0, stream if stream == _current_stream() else 0)
            self.segments.append({"address": address, "total_size": size, "segment_pool_id": pool})
            self.free_blocks[size, stream].append(address)
        address = self.free_blocks[size, stream].pop()
        self.live[address] = (size, stream)
        return address

    def free(self, address):
        self.threads.add(threading.get_native_id())
        self.free_blocks[self.live.pop(address)].append(address)


def _empty(size, device):
    address = allocator.allocate(size, _current_stream())
    allocator.free(address)
    return types.SimpleNamespace(data_ptr=lambda: address)


def _replacement_allocator(library, allocate, free):
    return types.SimpleNamespace(allocator=lambda: hooks)


def _module(name, **members):
    sys.modules[name] = types.ModuleType(name)
    vars(sys.modules[name]).update(members)
    return sys.modules[name]


allocator = Allocator()
given_hooks = {}
hooks = types.SimpleNamespace(
    **{
        f"set_{name}_fn": lambda address, name=name: given_hooks.update({name: address})
        for name in ("record_stream", "reset", "memory_fraction")
    }
)
torch = _module(
    "torch",
    version=types.SimpleNamespace(cuda="13.0"),
    device=type("device", (), {"__init__": lambda self, kind, ordinal: None}),
    empty=_empty,
    cuda=_module(
        "torch.cuda",
        _initialized=True,
        is_initialized=lambda: False,
        init=lambda: None,
        OutOfMemoryError=OutOfMemoryError,
        get_allocator_backend=lambda: "native",
        memory_reserved=lambda ordinal: len(allocator.segments),
        memory_snapshot=lambda: allocator.segments,
        memory=types.SimpleNamespace(
            CUDAPluggableAllocator=_replacement_allocator,
            change_current_allocator=lambda replacement: None,
        ),
    ),
    _C=types.SimpleNamespace(
        _cuda_getDevice=lambda: 0,
        _cuda_getCurrentRawStream=_current_stream,
        _cuda_cudaCachingAllocator_raw_alloc=allocator.allocate,
        _cuda_cudaCachingAllocator_raw_delete=allocator.free,
    ),
)
pool = usmem.pool("cuda")
