"""The OpenCL back end: memory models, discovery, and the kernel tests on each runtime."""

import os
import sys
from pathlib import Path

import numpy as np
import pytest
from opencl_support import TESTS, missing, opencl_devices, queue_fixture, run_on

import usmem

queue = queue_fixture(opencl_devices())

outermost = pytest.mark.skipif(
    "USMEM_TEST_RUNTIME" in os.environ, reason="this test starts its own runtimes"
)
NOTES = """
import usmem.cli
print([device.platform.name for device in usmem.get_devices("opencl")])
usmem.cli.main(["doctor", "--json"])
"""


@pytest.mark.parametrize("size", [1, 2, 3, 5, 4097, 70001])
def test_any_byte_over_any_length(queue, size):
    memory = usmem.memory.MemoryUSMDevice(size + 6, queue=queue)
    memory.memset(1)
    memory[3 : 3 + size].memset(0xA7)
    assert memory.tobytes() == b"\1" * 3 + b"\xa7" * size + b"\1" * 3


@pytest.mark.parametrize("copy", [usmem.copy, usmem.copy_async], ids=["waited", "queued"])
def test_layouts_change_on_the_device(queue, copy):
    host = np.arange(6 * 35, dtype="i2").reshape(6, 35)
    x = usmem.asarray(host, queue=queue)
    fortran = x[1:, 2:].copy("F")
    assert fortran.flags.f_contiguous
    np.testing.assert_array_equal(usmem.asnumpy(fortran), host[1:, 2:])
    fortran.fill(0)
    copy(fortran, x[1:, 2:])
    np.testing.assert_array_equal(usmem.asnumpy(fortran), host[1:, 2:])
    copy(x[1:], x[0, ::-1])
    np.testing.assert_array_equal(usmem.asnumpy(x)[1:], np.tile(host[0, ::-1], (5, 1)))


def test_a_processor_with_pointers_needs_no_kernel_for_a_waited_copy(queue, tmp_path, monkeypatch):
    device = queue.device
    if not (device.is_cpu and device.has_aspect_usm_shared_allocations):
        pytest.skip("the host cannot address this device's memory")
    monkeypatch.setenv("USMEM_CACHE_DIR", str(tmp_path))
    fresh = usmem.Queue(usmem.Context([device]), device)
    host = np.arange(30 * 70, dtype="i4").reshape(30, 70)
    x = usmem.asarray(host, queue=fresh)
    for copy, builds in ((usmem.copy, False), (usmem.copy_async, True)):
        y = usmem.zeros((70, 30), "i4", queue=fresh)
        copy(y, x.T)
        np.testing.assert_array_equal(usmem.asnumpy(y), host.T)
        assert any(tmp_path.iterdir()) == builds


def test_one_copy_kernel_runs_at_several_sizes_at_once(queue, run_python):
    if queue.device.has_aspect_emulated:
        pytest.skip("Oclgrind runs one kernel at a time")
    script = f"""
        import numpy as np, usmem
        host = np.arange(20000 * 101, dtype="i4").reshape(20000, 101)
        queues = [usmem.Queue("{queue.device.filter_string}") for _ in range(4)]
        source = usmem.asarray(host, queue=queues[0])
        results = [usmem.zeros((20000, 51), "i4", queue=queue) for queue in queues]
        for turn, rows in enumerate([*range(40, 20000, 40), 20000]):
            result = results[turn % 4]
            usmem.copy_async(result[:rows], source[:rows, ::2], queue=result.queue)
        print((usmem.asnumpy(result) == host[:, ::2]).all())
    """
    done = run_python(script, POCL_MAX_PTHREAD_COUNT="8")
    assert (done.returncode, done.stdout) == (0, "True\n"), done.stderr


class Capsuled:
    """Hides our class, so that the array really goes through DLPack."""

    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


def test_dlpack_carries_a_cl_mem(queue):
    x = usmem.asarray(np.arange(100, dtype="i4"), queue=queue)
    assert x.__dlpack_device__()[0] == 4
    view = usmem.from_dlpack(Capsuled(x[10:20]))
    assert view.context == x.context
    view[::2] = -1
    assert usmem.asnumpy(x)[9:14].tolist() == [9, -1, 11, -1, 13]
    usmem.copy(x[11:21], view)
    assert usmem.asnumpy(x)[10:16].tolist() == [-1, -1, 11, -1, 13, -1]


def test_protocols_that_need_a_pointer(queue):
    x = usmem.zeros(4, "i4", queue=queue)
    assert not hasattr(x, "__cuda_array_interface__")
    if queue.device._query("memory_model") != "buffer":
        assert x.__sycl_usm_array_interface__["data"][0] == x.usm_data._pointer != 0
        return
    for exporter in (x, x.usm_data):
        with pytest.raises((AttributeError, BufferError), match="buffer"):
            exporter.__sycl_usm_array_interface__  # noqa: B018


def test_raw_handles_give_the_same_objects(queue):
    assert usmem.Queue(queue.int_ptr) == queue
    assert usmem.Context(queue.context.int_ptr) == queue.context
    assert not hasattr(usmem.Queue("builtin"), "int_ptr")


def test_a_number_that_is_no_handle_is_refused():
    readable = np.zeros(4, "u8")
    for number in (0, 1, -1, 2**70, id(int), id(readable), readable.ctypes.data):
        for make in (usmem.Queue, usmem.Context):
            with pytest.raises(TypeError):
                make(number)


@outermost
def test_exit_under_a_running_kernel(queue, run_python):
    # New source each time, so that the runtime may still be compiling it at exit.
    done = run_python(f"""
        import numpy as np, usmem
        q = usmem.Queue({queue.device.filter_string!r})
        x = usmem.zeros(64, "i4", queue=q)
        source = '''kernel void spin(global volatile int* x) {{
          for (int i = 0; i < {os.getpid()} % 1000 + 1000000; ++i) x[get_global_id(0)] += i; }}'''
        spin = usmem.program.create_program_from_source(q, source).get_sycl_kernel("spin")
        q.submit_async(spin, [x], [64])
    """)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.fixture
def vendors(tmp_path, monkeypatch):
    """A folder that registers PoCL."""
    system = Path("/etc/OpenCL/vendors/pocl.icd")
    if not system.exists():
        missing("PoCL is not installed")
    monkeypatch.delenv("OCL_ICD_FILENAMES", raising=False)
    (tmp_path / "pocl.icd").write_text(system.read_text())
    return tmp_path


@outermost
def test_broken_runtimes_hide_no_other(vendors, run_python):
    (vendors / "a_absent.icd").write_text("/nowhere/libgone.so\n")
    (vendors / "b_empty.icd").write_text("")
    (vendors / "c_not_opencl.icd").write_text("libm.so.6\n")
    (vendors / "d_not_a_library.icd").write_text(f"{vendors}/pocl.icd\n")
    done = run_python(NOTES, OCL_ICD_VENDORS=f"{vendors}/", USMEM_BACKENDS="opencl")
    assert "['Portable Computing Language']" in done.stdout, done.stderr
    for words in ("libgone.so", "b_empty.icd", "c_not_opencl.icd", "d_not_a_library.icd"):
        assert words in done.stdout


@outermost
@pytest.mark.parametrize(
    ("setting", "words"), [("usm", "lacks"), ("fastest", "usm, svm, coarse or buffer")]
)
def test_memory_that_cannot_be_forced_is_explained(vendors, run_python, setting, words):
    done = run_python(
        NOTES, OCL_ICD_VENDORS=f"{vendors}/", USMEM_OPENCL_MEMORY=setting, USMEM_BACKENDS="opencl"
    )
    if setting == "usm" and "[]" not in done.stdout.splitlines()[0]:
        pytest.skip("this PoCL has USM")
    assert done.stdout.startswith("[]") and words in done.stdout


@outermost
def test_a_runtime_from_pip_needs_no_variables(run_python, monkeypatch):
    if not Path(sys.prefix, "lib", "libintelocl.so").exists():
        pytest.skip("intel-opencl-rt is not installed")
    for name in ("OCL_ICD_VENDORS", "OCL_ICD_FILENAMES", "LD_LIBRARY_PATH"):
        monkeypatch.delenv(name, raising=False)
    script = """
        import numpy as np, usmem
        (device,) = [d for d in usmem.get_devices("opencl", "cpu") if "Intel" in d.platform.name]
        x = usmem.asarray(np.arange(6).reshape(2, 3), queue=device)
        print(device._query("memory_model"), usmem.asnumpy(x.T.copy("C")).tolist())
    """
    done = run_python(script, USMEM_BACKENDS="opencl")
    assert done.stdout == "usm [[0, 3], [1, 4], [2, 5]]\n", done.stderr


@outermost
@pytest.mark.parametrize("setup", ["intel-usm", "pocl-coarse", "pocl-buffer", "oclgrind-buffer"])
def test_on_each_runtime(setup):
    files = ["python/test_kernels.py", "python/test_opencl.py", "interop/test_pyopencl.py"]
    options = ["-q", "-x", "-p", "no:cacheprovider", "-p", "no:hypothesispytest"]
    run_on(*setup.split("-"), "-m", "pytest", *options, *(TESTS / file for file in files))
