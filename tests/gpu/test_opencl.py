"""NVIDIA's OpenCL, in a process of its own, since it may not be registered."""

import ctypes
import os
import subprocess
import sys

import pytest
from opencl_support import TESTS

LIBRARY = "libnvidia-opencl.so.1"


@pytest.fixture
def run_on_nvidia(tmp_path):
    """With the default memory. Run this file with USMEM_OPENCL_MEMORY=svm to try the other."""
    try:
        ctypes.CDLL(LIBRARY)
    except OSError:
        pytest.skip("NVIDIA's OpenCL driver is not installed")
    variables = {
        "OCL_ICD_FILENAMES": LIBRARY,
        "OCL_ICD_VENDORS": str(tmp_path),
        "USMEM_TEST_RUNTIME": "nvidia",
    }

    def run(backends, *command, **more):
        environment = {**os.environ, **variables, "USMEM_BACKENDS": backends, **more}
        done = subprocess.run(
            command, env=environment, capture_output=True, text=True, timeout=300, check=False
        )
        assert done.returncode == 0, done.stdout[-6000:] + done.stderr[-3000:]
        return done.stdout

    return run


ACROSS = """
import numpy as np, usmem

cuda, opencl = usmem.Queue("cuda:gpu"), usmem.Queue("opencl:gpu")
assert opencl.device._query("wants_staging") and not opencl.device.has_aspect_usm_shared_allocations
host = np.random.default_rng(1).integers(0, 2**32, (4099, 5003), dtype="u4")
on_cuda = usmem.asarray(host, queue=cuda)
on_opencl = usmem.empty(host.shape, "u4", queue=opencl)
back = usmem.empty(host.shape[::-1], "u4", queue=cuda)
there = usmem.copy_async(on_opencl, on_cuda)
usmem.copy_async(back, on_opencl.T, depends=[there])
assert np.array_equal(usmem.asnumpy(on_opencl), host)
assert np.array_equal(usmem.asnumpy(back), host.T)
assert np.array_equal(usmem.asnumpy(on_opencl.T.copy("C")), host.T)

huge = usmem.memory.MemoryUSMDevice(2**32 + 1024, queue=opencl)
huge.memset(1)
huge[3 : 2**32 + 510].memset(0xA7)
assert huge[:5].tobytes() == b"\\1\\1\\1\\xa7\\xa7"
assert huge[2**32 + 508 : 2**32 + 512].tobytes() == b"\\xa7\\xa7\\1\\1"
assert huge[2**31 - 2 : 2**31 + 6].tobytes() == b"\\xa7" * 8
"""

DROPPED_CONTEXTS = """
import os, time, usmem

def thread_count():
    return len(os.listdir("/proc/self/task"))

def fill_in_new_context():
    queue = usmem.Queue(usmem.Context([device]), device)
    usmem.memory.MemoryUSMDevice(1 << 20, queue=queue).memset(1)
    usmem.pool(queue).trim()  # here, since freeing SVM beside another thread is unsafe

device = usmem.Device("opencl:gpu")
fill_in_new_context()
before = thread_count()
for _ in range(4):
    fill_in_new_context()
deadline = time.monotonic() + 30
while thread_count() > before + 1 and time.monotonic() < deadline:
    time.sleep(0.05)
assert thread_count() <= before + 1, (before, thread_count())
"""

FREES_BESIDE_MAPPINGS = """
import collections, concurrent.futures, mmap, usmem

def allocate_and_free():
    queue = usmem.Queue("opencl:gpu")
    for _ in range(30):
        usmem.memory.MemoryUSMDevice(64 << 20, queue=queue).memset(1)
        assert usmem.pool(queue).trim() > 0

with concurrent.futures.ThreadPoolExecutor(1) as threads:
    frees, recent = threads.submit(allocate_and_free), collections.deque(maxlen=64)
    while not frees.done():
        recent.append(mmap.mmap(-1, 48 << 20, flags=mmap.MAP_PRIVATE))
        recent[-1][0] = 7
        assert recent[0][0] == 7
    frees.result()
"""

MODEL_AND_NOTES = """
import usmem.cli
print(usmem.Device("opencl:gpu")._query("memory_model"))
usmem.cli.main(["doctor", "--json"])
"""


@pytest.mark.parametrize(("setting", "model"), [("", "buffer"), ("svm", "coarse-grain svm")])
def test_svm_is_used_only_if_forced_and_then_with_a_warning(run_on_nvidia, setting, model):
    output = run_on_nvidia(
        "builtin,opencl", sys.executable, "-c", MODEL_AND_NOTES, USMEM_OPENCL_MEMORY=setting
    )
    assert output.splitlines()[0] == model
    assert ("can destroy" in output) == (setting == "svm")


def test_freeing_leaves_the_host_memory_of_other_threads_alone(run_on_nvidia):
    run_on_nvidia("builtin,opencl", sys.executable, "-c", FREES_BESIDE_MAPPINGS)


@pytest.mark.parametrize("memory", ["svm", "buffer"])
def test_a_dropped_context_leaves_no_threads(run_on_nvidia, memory):
    run_on_nvidia(
        "builtin,opencl", sys.executable, "-c", DROPPED_CONTEXTS, USMEM_OPENCL_MEMORY=memory
    )


def test_copies_between_cuda_and_opencl(run_on_nvidia):
    run_on_nvidia("builtin,cuda,opencl", sys.executable, "-c", ACROSS)


def test_kernels_and_exchange(run_on_nvidia):
    files = [TESTS / "python" / name for name in ("test_kernels.py", "test_opencl.py")]
    files.append(TESTS / "interop" / "test_pyopencl.py")
    output = run_on_nvidia("builtin,opencl", sys.executable, "-m", "pytest", "-v", *files)
    assert "[opencl:gpu:0] PASSED" in output


def test_hard_cases(run_on_nvidia):
    file = TESTS / "python" / "test_hard_cases.py"
    arguments = ("-m", "pytest", "-v", "-k", "opencl", file)
    output = run_on_nvidia("builtin,opencl", sys.executable, *arguments)
    assert "opencl:gpu:0] PASSED" in output


def test_conformance(run_on_nvidia):
    program = os.path.join(os.environ.get("USMEM_BUILD_DIR", ""), "tests", "test_conformance")
    if not os.path.isfile(program):
        pytest.skip("USMEM_BUILD_DIR does not name a build with the C++ tests")
    output = run_on_nvidia("builtin,cuda,opencl", program, "--gtest_filter=*opencl*")
    assert "opencl_gpu_0" in output
