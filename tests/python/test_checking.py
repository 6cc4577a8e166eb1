"""USMEM_CHECK as a Python program meets it. tests/unit/checking covers every kind of memory."""

import re
import signal

import pytest

FAULTY = """
import ctypes, usmem
def new(size):
    return usmem.empty(size, "uint8", usm_type="host")
x = new(100)
address = x._pointer
"""


def test_each_fault_names_its_origin_and_the_program_goes_on(run_python, device):
    script = """
ctypes.memset(address + 100, 0, 4)
ctypes.memset(address - 1, 0, 1)
del x
assert usmem.check_memory() == 2
ctypes.memset(address + 8, 0, 1)
print(usmem.check_memory(), usmem.check_memory())
"""
    done = run_python(FAULTY + script, USMEM_CHECK="1", USMEM_DEVICE=device.filter_string)
    assert (done.returncode, done.stdout) == (0, "3 3\n"), done.stderr
    rest = (
        f" of a 100-byte host allocation on {device.filter_string} changed\n"
        "  allocated at <string>:4 in new\n  freed at <string>:10 in <module>\n"
    )
    faults = ("underrun: byte -1", "overrun: bytes 100 to 103", "write after free: byte 8")
    assert re.sub(" at 0x[0-9a-f]+", "", done.stderr) == "".join(
        f"usmem: {fault}{rest}" for fault in faults
    )


def test_a_kernel_that_runs_one_item_too_many(run_python, device):
    if device.filter_string.split(":")[0] not in ("cuda", "opencl"):
        pytest.skip(f"{device.filter_string} runs no kernels from source")
    source = "kernel void ones(global int* x) { x[get_global_id(0)] = 1; }"
    if device.filter_string.startswith("cuda"):
        source = (
            'extern "C" __global__ void ones(int* x)'
            " { x[blockIdx.x * blockDim.x + threadIdx.x] = 1; }"
        )
    script = f"""
        import usmem
        queue = usmem.Queue()
        program = usmem.program.create_program_from_source(queue, {source!r})
        x = usmem.empty(1000, "int32", queue=queue)
        queue.submit(program.get_sycl_kernel("ones"), [x.usm_data], [1001])
    """
    done = run_python(script, USMEM_CHECK="1", USMEM_DEVICE=device.filter_string)
    if "NVRTC" in done.stderr:
        pytest.skip("NVRTC is not installed")
    assert done.returncode == 0, done.stderr
    assert "overrun: bytes 4000 to 4003 of a 4000-byte device allocation" in done.stderr
    assert "allocated at <string>:5" in done.stderr


def test_only_what_outlives_the_interpreter_is_a_leak(run_python, device):
    script = """
        import ctypes, usmem
        kept = usmem.zeros(64, "uint8")
        usmem.copy_async(usmem.empty(64, "uint8"), kept)
        for _ in range(3):
            ctypes.pythonapi.Py_IncRef(ctypes.py_object(usmem.empty(500, "uint8")))
    """
    done = run_python(script, USMEM_CHECK="1", USMEM_DEVICE=device.filter_string)
    assert done.returncode == 0, done.stderr
    assert done.stderr.splitlines() == [
        "usmem: leak: 1500 bytes in 3 allocations not freed at exit",
        f"  1500 bytes of device memory on {device.filter_string} in 3 allocations"
        " from <string>:6 in <module>",
    ]


def test_abort_stops_at_the_first_fault(run_python):
    script = "ctypes.memset(address + 100, 0, 1); del x; print('went on')"
    no_core = "import resource; resource.setrlimit(resource.RLIMIT_CORE, (0, 0))"
    done = run_python(no_core + FAULTY + script, USMEM_CHECK="abort", USMEM_BACKENDS="builtin")
    assert (done.returncode, done.stdout) == (-signal.SIGABRT, "")
    assert "overrun: byte 100" in done.stderr


def test_a_forked_child_checks_and_lists_only_its_own(run_python):
    script = """
import os, sys
ctypes.pythonapi.Py_IncRef(ctypes.py_object(x))
if os.fork() == 0:
    y = new(10)
    ctypes.memset(y._pointer + 10, 0, 1)
    sys.exit(usmem.check_memory())
print(os.waitstatus_to_exitcode(os.wait()[1]), usmem.check_memory())
"""
    done = run_python(FAULTY + script, USMEM_CHECK="1", USMEM_BACKENDS="builtin")
    assert done.stdout == "1 0\n", done.stderr
    assert done.stderr.count("usmem: leak: 100 bytes") == 1


@pytest.mark.parametrize(
    ("setting", "statement", "error"),
    [
        ("yes", "usmem.empty(1)", "ValueError: USMEM_CHECK is 'yes'; it must be '0', '1' or"),
        ("0", "usmem.check_memory()", "start with USMEM_CHECK=1"),
    ],
)
def test_a_check_that_cannot_run_says_so(run_python, setting, statement, error):
    done = run_python(f"import usmem; {statement}", USMEM_CHECK=setting, USMEM_BACKENDS="builtin")
    assert error in done.stderr
