"""The CUDA back end without a GPU: absent and broken drivers, and the fake one of the C++ tests."""

import json
import textwrap

import pytest
from fake_cuda_support import fake_driver

DOCTOR = """
    import runpy, sys
    sys.argv = ["usmem", "doctor", "--json"]
    runpy.run_module("usmem", run_name="__main__")
"""

# Stands in for PyTorch: calls the allocator's functions, and fills memory on streams of its own.
BORROWER = """
import ctypes, os, numpy as np, usmem
from ctypes import byref, c_size_t, c_void_p
cuda, hooks = ctypes.CDLL(os.environ["USMEM_CUDA_DRIVER"]), ctypes.CDLL(usmem._usmem.__file__)
hooks.usmem_torch_allocate.restype = c_void_p
SIZE, context = 1 << 20, c_void_p()
cuda.cuDevicePrimaryCtxRetain(byref(context), 0)
cuda.cuCtxPushCurrent_v2(context)
pool = usmem.pool("cuda")

def new_stream():
    stream = c_void_p()
    assert cuda.cuStreamCreate(byref(stream), 1) == 0
    return stream

def allocate(stream):
    return hooks.usmem_torch_allocate(c_size_t(SIZE), 0, stream)

def free(address):
    hooks.usmem_torch_free(c_void_p(address), c_size_t(SIZE), 0, None)

def fill(address, value, stream):
    assert cuda.cuMemsetD8Async(c_void_p(address), value, c_size_t(SIZE), stream) == 0

def read_later(address, stream):
    values = np.zeros(SIZE, np.uint8)
    target = c_void_p(values.ctypes.data)
    assert cuda.cuMemcpyAsync(target, c_void_p(address), c_size_t(SIZE), stream) == 0
    return values

def overwrite_free_blocks(stream):
    for address in [allocate(stream) for _ in range(4)]:
        fill(address, 9, stream)
    cuda.cuStreamSynchronize(stream)
"""


@pytest.fixture
def on_fake():
    return fake_driver()


@pytest.fixture
def doctor(run_python):
    def ask(**variables):
        done = run_python(DOCTOR, **{"USMEM_BACKENDS": "builtin,cuda", **variables})
        backends = {entry["name"]: entry for entry in json.loads(done.stdout)["backends"]}
        assert backends["builtin"]["state"] == "working"
        return backends["cuda"]

    return ask


@pytest.mark.parametrize(
    ("library", "reason"),
    [("libabsent.so", "cannot open shared object file"), ("libm.so.6", "has no symbol cuInit")],
)
def test_a_bad_driver_turns_only_cuda_off(doctor, library, reason):
    report = doctor(USMEM_CUDA_DRIVER=library)
    assert report["state"] == "off"
    assert reason in report["notes"]
    assert "install its driver" in report["notes"]


def test_hidden_devices_are_explained(doctor, on_fake):
    report = doctor(**on_fake, CUDA_VISIBLE_DEVICES="")
    assert report["state"] == "off"
    assert "CUDA_VISIBLE_DEVICES" in report["notes"]


def test_without_nvrtc_copies_work_and_doctor_says_what_to_install(doctor, on_fake):
    report = doctor(**on_fake)
    assert (report["state"], len(report["devices"])) == ("working", 2)
    assert "pip install 'nvidia-cuda-nvrtc==13.*'" in report["notes"]
    assert "not available from USMEM_NVRTC" in report["notes"]


SCRIPTS = {
    "its own stream reuses a block at once, and no other does": """
        first, second = new_stream(), new_stream()
        address = allocate(first)
        free(address)
        assert allocate(first) == address
        fill(address, 1, first)
        seen = read_later(address, first)
        free(address)
        overwrite_free_blocks(second)
    """,
    "record_stream holds a block for another stream": """
        first, second = new_stream(), new_stream()
        address = allocate(first)
        fill(address, 1, first)
        cuda.cuStreamSynchronize(first)
        seen = read_later(address, second)
        hooks.usmem_torch_record_stream(c_void_p(address + 5), second)
        free(address)
        overwrite_free_blocks(first)
    """,
    "a stream may be destroyed once its memory is freed": """
        first = new_stream()
        address = allocate(first)
        fill(address, 1, first)
        seen = read_later(address, first)
        free(address)
        cuda.cuStreamDestroy_v2(first)
        hooks.usmem_torch_empty_cache()
        assert pool.stats().reserved == 0
    """,
    "a loan for any stream is held for all of them": """
        loan, first = usmem._usmem._Loan("cuda", SIZE, True), new_stream()
        fill(loan.pointer, 1, first)
        seen = read_later(loan.pointer, first)
        del loan
        overwrite_free_blocks(None)
    """,
}


@pytest.mark.parametrize("name", SCRIPTS)
def test_lent_memory_keeps_its_data_for_queued_work(run_python, name):
    check = "cuda.cuCtxSynchronize()\nassert set(seen) == {1}, set(seen)"
    done = run_python(BORROWER + textwrap.dedent(SCRIPTS[name]) + check, **fake_driver())
    assert (done.returncode, done.stderr) == (0, "")


def test_a_card_that_nvrtc_13_dropped_is_offered_nvrtc_12(on_fake, run_python):
    done = run_python(DOCTOR, **on_fake, FAKE_CUDA_CAPABILITY="7")
    assert "nvidia-cuda-nvrtc-cu12" in done.stdout, done.stdout + done.stderr
