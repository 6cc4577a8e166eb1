"""One face for each library that shares CUDA memory. Every array is 1-D int32."""

import contextlib
import ctypes
import importlib
import os

import numpy as np
import pytest
from cuda_tools import Stream, call

import usmem


class Peer:
    can_write = True

    def view(self, x, stream=None):
        """A view of a usmem array, for use on the stream."""
        with self.on(stream):
            return self.module.from_dlpack(x)

    def give(self, array, stream=None):
        """A usmem view of an array whose pending work is on the stream."""
        with self.on(stream):
            return usmem.asarray(array)

    def on(self, stream):
        return contextlib.nullcontext() if stream is None else self.make_current(stream)

    def handle(self, stream):
        return int(stream.__cuda_stream__()[1])


class Torch(Peer):
    def __init__(self):
        self.module = pytest.importorskip("torch")
        if not self.module.cuda.is_available():
            pytest.skip("this build of PyTorch has no CUDA")
        self.new_stream = self.module.cuda.Stream
        self.make_current = self.module.cuda.stream

    def handle(self, stream):
        return stream.cuda_stream

    def make(self, values):
        return self.module.from_numpy(values).cuda()

    def address(self, array):
        return array.data_ptr()

    def read(self, array, stream=None):
        with self.on(stream):
            return array.cpu().numpy()

    def write(self, array, value):
        array.fill_(value)


class CuPy(Peer):
    def __init__(self):
        self.module = pytest.importorskip("cupy")

    def new_stream(self):
        return self.module.cuda.Stream(non_blocking=True)

    def make_current(self, stream):
        return stream

    def handle(self, stream):
        return stream.ptr

    def make(self, values):
        return self.module.asarray(values, blocking=True)

    def address(self, array):
        return array.data.ptr

    def read(self, array, stream=None):
        with self.on(stream):
            return array.get()

    def write(self, array, value):
        array.fill(value)


class CuPyByInterface(CuPy):
    def view(self, x, stream=None):
        with self.on(stream):
            return self.module.asarray(OnlyInterface(x))

    def give(self, array, stream=None):
        with self.on(stream):
            return usmem.asarray(OnlyInterface(array))


class OnlyInterface:
    def __init__(self, array):
        self.array = array
        self.__cuda_array_interface__ = array.__cuda_array_interface__


class Jax(Peer):
    """Its arrays are immutable, and it chooses its own streams, none of which is the default."""

    can_write = False

    def __init__(self):
        os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
        if pytest.importorskip("jax").default_backend() != "gpu":
            pytest.skip("JAX has no CUDA plug-in")
        self.module = importlib.import_module("jax.numpy")

    def new_stream(self):
        return None

    def make(self, values):
        return self.module.asarray(values).block_until_ready()

    def address(self, array):
        return array.unsafe_buffer_pointer()

    def read(self, array, stream=None):
        return np.asarray(array + 0)  # JAX would keep the host copy of `array` itself


class Numba(Peer):
    def __init__(self):
        self.module = pytest.importorskip("numba.cuda")
        self.new_stream = self.module.stream

    def view(self, x, stream=None):
        return self.module.as_cuda_array(x)

    def give(self, array, stream=None):
        return usmem.asarray(array if stream is None else array.bind(stream))

    def make(self, values):
        return self.module.to_device(values)

    def address(self, array):
        return array.__cuda_array_interface__["data"][0]

    def read(self, array, stream=None):
        values = array.copy_to_host(stream=stream or 0)
        (stream or array.stream or self.module.default_stream()).synchronize()
        return values

    def write(self, array, value):
        array.copy_to_device(np.full(array.shape, value, np.int32))


class CudaCore(Peer):
    """It gives buffers and takes strided views, and moves data only through the driver."""

    def __init__(self):
        self.module = pytest.importorskip("cuda.core")
        self.views = pytest.importorskip("cuda.core.utils").StridedMemoryView
        self.device = self.module.Device(0)
        self.device.set_current()
        self.new_stream = self.device.create_stream

    def view(self, x, stream=None):
        return self.views.from_dlpack(x, self.handle(stream) if stream else 1)

    def give(self, array, stream=None):
        # A buffer knows no stream, so the caller says where its work is.
        if stream is not None:
            self.device.default_stream.wait(stream)
        return usmem.from_dlpack(array).view("int32")

    def make(self, values):
        buffer = self.device.allocate(values.nbytes, stream=self.device.default_stream)
        call("cuMemcpyHtoD_v2", int(buffer.handle), values.ctypes.data, values.nbytes)
        self.device.sync()
        return buffer

    def address(self, array):
        return array.ptr if isinstance(array, self.views) else int(array.handle)

    def count(self, array):
        return array.shape[0] if isinstance(array, self.views) else array.size // 4

    def read(self, array, stream=None):
        values = np.empty(self.count(array), np.int32)
        handle = self.handle(stream or Stream(1))
        target = ctypes.c_void_p(values.ctypes.data)
        call("cuMemcpyDtoHAsync_v2", target, self.address(array), values.nbytes, handle)
        call("cuStreamSynchronize", handle)
        return values

    def write(self, array, value):
        call("cuMemsetD32Async", self.address(array), value, self.count(array), 1)


PEERS = {
    "torch": Torch,
    "cupy": CuPy,
    "cupy-interface": CuPyByInterface,
    "jax": Jax,
    "numba": Numba,
    "cuda.core": CudaCore,
}
