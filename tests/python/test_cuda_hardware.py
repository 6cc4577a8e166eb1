"""Cards, drivers and installations that we have only as models on the fake CUDA driver."""

import textwrap

import pytest
from fake_cuda_support import built, fake_driver

PRELUDE = """
import ctypes as c, os, numpy as np, pytest, usmem
from usmem import program
from usmem.memory import MemoryUSMDevice
cuda = c.CDLL(os.environ["USMEM_CUDA_DRIVER"])
hold = cuda._ZN9fake_cuda4holdEPN3usm4cuda12OpaqueStreamE
release_holds = cuda._ZN9fake_cuda13release_holdsEv
set_capturing = cuda._ZN9fake_cuda13set_capturingEPN3usm4cuda12OpaqueStreamEb
counts = cuda._ZN9fake_cuda6countsEv
names = "contexts streams events modules broken_captures context_waits".split()
counts.restype = type("Counts", (c.Structure,), {"_fields_": [(n, c.c_int) for n in names]})
MIB = 1 << 20

def enter(device=0):
    context = c.c_void_p()
    assert cuda.cuDevicePrimaryCtxRetain(c.byref(context), device) == 0
    assert cuda.cuCtxPushCurrent_v2(context) == 0

def result_of(name, *arguments):
    out = c.c_void_p()
    assert getattr(cuda, name)(c.byref(out), *arguments) == 0
    return out

def kernel_on(queue):
    ptx = b".version 6.0 .entry put(.param .u64 a) {}"
    return program.create_program_from_spirv(queue, ptx).get_sycl_kernel("put")

class Interface:
    def __init__(self, pointer):
        keys = {"version": 3, "shape": (4,), "typestr": "<i4", "data": (pointer, False)}
        self.__cuda_array_interface__ = keys
"""


@pytest.fixture
def passes(run_python):
    def run(script, driver="fake_cuda", **variables):
        environment = {**fake_driver(driver), "USMEM_DEVICE": "cuda", **variables}
        done = run_python(PRELUDE + textwrap.dedent(script), **environment)
        assert (done.returncode, done.stderr) == (0, "")

    return run


BUSY_CARD = """
other = usmem.Queue("cuda")
hold(c.c_void_p(other.__cuda_stream__()[1]))
running = other.submit_async(kernel_on(other), [MemoryUSMDevice(4, queue=other)], [1])
"""


def test_without_concurrent_access_shared_memory_is_usable_beside_a_kernel(passes):
    before = "x = usmem.asarray([1, 2, 3, 4], queue='cuda', usm_type='shared')"
    after = """
        np.asarray(x)[0] = 7
        x.queue.prefetch(x.usm_data, 8)
        assert (x.usm_type, x.tolist()) == ("shared", [7, 2, 3, 4])
        release_holds()
        running.wait()
        del x
        pool = usmem.pool("cuda", "shared")
        assert pool.trim() > 0
    """
    passes(before + BUSY_CARD + textwrap.dedent(after), FAKE_CUDA_NO_CONCURRENCY="1")


def test_without_concurrent_access_the_host_keeps_off_a_strangers_managed_memory(passes):
    before = """
        enter()
        x = usmem.asarray(Interface(result_of("cuMemAllocManaged", c.c_size_t(16), 1).value))
    """
    after = """
        with pytest.raises(BufferError):
            memoryview(x)[0]
        x[:] = np.arange(4, dtype="i4")
        assert (x.tolist(), x.usm_type) == ([0, 1, 2, 3], "device")
        release_holds()
    """
    script = textwrap.dedent(before) + BUSY_CARD + textwrap.dedent(after)
    passes(script, FAKE_CUDA_NO_CONCURRENCY="1")


def test_an_integrated_card_counts_the_page_cache_as_free(passes):
    script = """
        assert usmem.zeros(16 * MIB, "u1", usm_type="shared")[-1].item() == 0
        with pytest.raises(MemoryError, match="more shared memory than that"):
            kept = [usmem.empty(5 << 30, "u1", usm_type="shared") for _ in range(2)]
    """
    passes(script, FAKE_CUDA_INTEGRATED="1")


def test_virtual_memory_is_copied_between_cards_that_are_no_peers(passes):
    script = """
        values = np.arange(64, dtype="u1")
        near, far = (MemoryUSMDevice(64, queue=usmem.Queue(f"cuda:{n}"), shareable=True)
                     for n in range(2))
        assert not near.sycl_device.can_access_peer(far.sycl_device)
        for source, target in ((near, far), (far, near)):
            for queue in (source.sycl_queue, target.sycl_queue):
                values += 1
                source.copy_from_host(values)
                queue.memcpy(target, source, 64)
                assert target.tobytes() == values.tobytes()
    """
    passes(script, FAKE_CUDA_NO_PEERS="1")


def test_a_kernel_is_refused_virtual_memory_of_a_peer(passes):
    passes("""
        queue, far = usmem.Queue("cuda:0"), usmem.Queue("cuda:1")
        queue.submit(kernel_on(queue), [MemoryUSMDevice(4, queue=far)], [1])
        with pytest.raises(ValueError, match="not mapped on CUDA device 0; move it"):
            queue.submit(kernel_on(queue), [MemoryUSMDevice(4, queue=far, shareable=True)], [1])
    """)


def test_waiting_for_exported_memory_does_not_break_a_later_capture(passes):
    script = """
        import time
        enter()
        busy, captured = (result_of("cuStreamCreate", 1) for _ in range(2))
        hold(busy)
        for _ in range(4):
            usmem.empty(MIB, "u1").__dlpack__(stream=-1)
            time.sleep(0.02)
        set_capturing(captured, True)
        release_holds()
        time.sleep(0.1)
        assert counts().broken_captures == 0
    """
    passes(script)


@pytest.mark.parametrize("size", [256, 1 << 20, 100 << 20])
def test_an_old_driver_reuses_exported_memory_after_few_waits(passes, size):
    script = f"""
        for _ in range(2000):
            usmem.empty({size}, "u1").__dlpack__(stream=-1)
        pool = usmem.pool("cuda")
        assert counts().context_waits <= 2000 * max(1 / 256, {size} / pool.budget)
        assert pool.stats().reserved <= 2 * pool.budget
    """
    passes(script, FAKE_CUDA_VERSION="12040")


def test_modules_for_waiting_are_loaded_seldom(passes):
    passes("""
        usmem.empty(1, "u1")
        loads, left = 0, counts().modules
        for _ in range(200):
            usmem.empty(MIB, "u1").__dlpack__(stream=-1)
            usmem.pool("cuda").trim()
            loads += counts().modules >= left
            left = counts().modules
        assert loads == 2
    """)


@pytest.mark.parametrize("variables", [{}, {"FAKE_CUDA_QUICK_UNLOAD": "1"}])
def test_exported_memory_waits_for_a_strangers_stream_however_modules_unload(passes, variables):
    script = """
        import threading
        enter()
        busy = result_of("cuStreamCreate", 1)
        for _ in range(2):
            hold(busy)
            usmem.empty(MIB, "u1").__dlpack__(stream=-1)
            trimming = threading.Thread(target=usmem.pool("cuda").trim)
            trimming.start()
            trimming.join(0.1)
            assert trimming.is_alive() and usmem.pool("cuda").stats().reserved > 0
            release_holds()
            trimming.join()
            assert usmem.pool("cuda").stats().reserved == 0
    """
    passes(script, **variables)


@pytest.mark.parametrize("used_again", [False, True])
@pytest.mark.parametrize("usm_type", ["device", "shared", "host"])
def test_after_a_reset_nothing_is_handed_out_used_or_freed(passes, usm_type, used_again):
    passes(f"""
        queue = usmem.Queue("cuda")
        def new():
            return usmem.empty(4, "i4", queue=queue, usm_type="{usm_type}")
        x, cached = new(), new()
        del cached
        assert cuda.cuDevicePrimaryCtxReset_v2(0) == 0
        if {used_again}:
            enter()
            theirs = [result_of("cuMemAlloc_v2", c.c_size_t(size)) for size in (1, 2 * MIB)]
        for use in (new, x.tolist, x.copy, x.__dlpack__, queue.wait, lambda: x.__setitem__(0, 1)):
            with pytest.raises(usmem.DeviceLostError, match="device 0 was reset.*new process"):
                use()
        del x, queue, use
        assert usmem.asarray([1, 2], queue="builtin").tolist() == [1, 2]
        if {used_again}:
            assert [cuda.cuMemFree_v2(pointer) for pointer in theirs] == [0, 0]
    """)


def test_a_reset_of_a_card_that_was_not_in_use_does_no_harm(passes):
    passes("""
        x = usmem.asarray([1, 2], queue="cuda:0")
        assert cuda.cuDevicePrimaryCtxReset_v2(1) == 0
        assert usmem.asarray(x, queue="cuda:1").tolist() == [1, 2]
    """)


HALVES = r"""
source = "#include <cuda_fp16.h>\n#include <cuda_bf16.h>\n"
source += 'extern "C" __global__ void put(__half* at) { *at = __float2half(1); }'
def build():
    return program.create_program_from_source(usmem.Queue("cuda"), source)
"""


def test_nvrtc_from_pip_finds_the_runtimes_headers(passes, tmp_path):
    nvrtc = built("cuda-wheels/nvidia/cuda_nvrtc/lib/libnvrtc.so.12")
    link = tmp_path / nvrtc.name
    link.symlink_to(nvrtc)
    for path in (nvrtc, link):
        passes(HALVES + "assert build().has_sycl_kernel('put')", USMEM_NVRTC=str(path))


def test_a_missing_header_names_its_package(passes):
    nvrtc = built("cuda-wheels/nvidia/cuda_nvrtc/lib/libnvrtc.so.12")
    script = """
        source = "#include <cuda_absent.h>"
        with pytest.raises(program.ProgramCompilationError, match="nvidia-cuda-runtime-cu12"):
            build()
    """
    passes(HALVES + textwrap.dedent(script), USMEM_NVRTC=str(nvrtc))
