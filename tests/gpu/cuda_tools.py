"""The CUDA driver through ctypes: work that usmem knows nothing of, and a slow kernel."""

import ctypes
import functools
import importlib.util
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import usmem

MIB = 1 << 20
GIB = 1 << 30
LEGACY_STREAM = 1
PER_THREAD_STREAM = 2
NOT_READY = 600

SPIN_PTX = b"""
.version 6.0
.target sm_50
.address_size 64
.visible .entry spin(.param .u64 duration) {
  .reg .u64 wanted, began, passed;
  .reg .pred more;
  ld.param.u64 wanted, [duration];
  mov.u64 began, %globaltimer;
again:
  mov.u64 passed, %globaltimer;
  sub.u64 passed, passed, began;
  setp.lt.u64 more, passed, wanted;
  @more bra again;
  ret;
}
"""

needs_cuda = pytest.mark.skipif(
    not usmem.get_devices(backend="cuda"), reason="there is no CUDA device; see `usmem doctor`"
)


def need(*modules):
    """Skips unless the modules are installed, without importing them."""
    for name in modules:
        if importlib.util.find_spec(name) is None:
            pytest.skip(f"{name} is not installed")


def need_free(device_bytes=0, host_bytes=0):
    if free_device_bytes() < device_bytes:
        pytest.skip(f"the card has less than {device_bytes / GIB:.1f} GiB free")
    if meminfo("MemAvailable") < host_bytes:
        pytest.skip(f"the host has less than {host_bytes / GIB:.1f} GiB free")


def meminfo(key):
    lines = Path("/proc/meminfo").read_text().splitlines()
    return next(int(line.split()[1]) * 1024 for line in lines if line.startswith(key + ":"))


def run_script(script, **variables):
    """Runs a script in a new interpreter, in which it must pass and print nothing to stderr."""
    paths = [str(Path(__file__).parent), *filter(None, [os.environ.get("PYTHONPATH")])]
    done = subprocess.run(
        [sys.executable, "-W", "ignore", "-c", textwrap.dedent(script)],
        env={**os.environ, "PYTHONPATH": os.pathsep.join(paths), **variables},
        capture_output=True,
        text=True,
        timeout=90,
        check=False,
    )
    assert (done.returncode, done.stderr) == (0, ""), done.stdout + done.stderr
    return done.stdout


@functools.cache
def driver():
    return ctypes.CDLL("libcuda.so.1")


def call(name, *arguments):
    """Integers are passed as 64 bits, which suits every parameter that is used here."""
    wide = [ctypes.c_uint64(a) if isinstance(a, int) else a for a in arguments]
    result = getattr(driver(), name)(*wide)
    assert result == 0, f"{name} gave CUDA error {result}"


def result_of(name, *arguments):
    """The handle or number that the call writes to its first parameter."""
    value = ctypes.c_uint64()
    call(name, ctypes.byref(value), *arguments)
    return value.value


def enter_primary_context():
    call("cuInit", 0)
    call("cuCtxSetCurrent", result_of("cuDevicePrimaryCtxRetain", 0))


def free_device_bytes():
    enter_primary_context()
    return result_of("cuMemGetInfo_v2", ctypes.byref(ctypes.c_size_t()))


@functools.cache
def spin_kernel():
    return result_of("cuModuleGetFunction", result_of("cuModuleLoadData", SPIN_PTX), b"spin")


def delay(stream, seconds=0.08):
    """Keeps the stream busy."""
    enter_primary_context()
    duration = ctypes.c_uint64(int(seconds * 1e9))
    parameters = (ctypes.c_void_p * 1)(ctypes.addressof(duration))
    call("cuLaunchKernel", spin_kernel(), 1, 1, 1, 1, 1, 1, 0, stream, parameters, None)


def write_late(stream, address, count, value):
    """Sets `count` 32-bit elements, behind a slow kernel."""
    delay(stream)
    call("cuMemsetD32Async", address, value, count, stream)


def is_busy(stream):
    return driver().cuStreamQuery(ctypes.c_uint64(stream)) == NOT_READY


def handle_of(queue):
    return queue.__cuda_stream__()[1]


class Stream:
    """A stream of another library. Without a handle, a new non-blocking one."""

    def __init__(self, handle=None):
        enter_primary_context()
        self.handle = result_of("cuStreamCreate", 1) if handle is None else handle

    def __cuda_stream__(self):
        return (0, self.handle)


class Interface:
    """An object that speaks only the CUDA array interface."""

    def __init__(self, owner=None, **keys):
        self.owner = owner
        self.__cuda_array_interface__ = {"version": 3, "typestr": "<i4", **keys}
