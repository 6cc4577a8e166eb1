"""Inputs that break other libraries, on a real card. These need no other library."""

import ctypes
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from cuda_tools import (
    GIB,
    LEGACY_STREAM,
    MIB,
    PER_THREAD_STREAM,
    Interface,
    Stream,
    call,
    delay,
    handle_of,
    is_busy,
    need_free,
    needs_cuda,
    run_script,
    write_late,
)

import usmem
from usmem.memory import MemoryUSMDevice, MemoryUSMShared

pytestmark = needs_cuda

COUNT = 1 << 16


def full(value, queue="cuda", count=COUNT):
    return usmem.full(count, value, "int32", queue=queue)


def test_slow_work_sees_its_own_data_after_its_memory_is_dropped():
    first, second = usmem.Queue("cuda"), usmem.Queue("cuda")
    for value in (1, 2):
        source, result = full(value, first), full(0, first)
        delay(handle_of(first), 0.3)
        usmem.copy_async(result, source, queue=first)
        del source
        assert is_busy(handle_of(first))
        others = [full(9, second) for _ in range(4)]
        assert (usmem.asnumpy(result) == value).all()
        del others


def test_what_fits_with_one_queue_fits_with_two():
    context = usmem.Context([usmem.Device("cuda")])
    queues = [usmem.Queue(context, usmem.Device("cuda")) for _ in range(2)]
    usmem.pool(queues[0]).limit = 80 * MIB
    results = [full(0, queues[turn % 2], 1024) for turn in range(4)]
    for turn, result in enumerate(results):
        big = full(turn, result.queue, 16 * MIB)
        delay(handle_of(result.queue), 0.03)
        usmem.copy_async(result, big[-1024:], queue=result.queue)
        del big
    assert [set(usmem.asnumpy(result)) for result in results] == [{0}, {1}, {2}, {3}]


def test_each_thread_has_its_own_per_thread_queue():
    both = threading.Barrier(2)

    def write_on_own_stream(value):
        x = full(0)
        queue = usmem.Queue(Stream(PER_THREAD_STREAM))
        assert queue == usmem.Queue(Stream(PER_THREAD_STREAM))
        both.wait(10)
        write_late(PER_THREAD_STREAM, x._pointer, COUNT, value)
        keys = {"shape": (COUNT,), "data": (x._pointer, False), "stream": PER_THREAD_STREAM}
        return queue, usmem.asarray(Interface(x, **keys))

    with ThreadPoolExecutor(2) as threads:
        (first, a), (second, b) = threads.map(write_on_own_stream, (1, 2))
        assert first != second
        assert (set(usmem.asnumpy(a)), set(usmem.asnumpy(b))) == ({1}, {2})


def test_the_per_thread_stream_waits_for_our_export():
    queue = usmem.Queue("cuda")
    x, source = full(0, queue), full(5, queue)
    delay(handle_of(queue))
    usmem.copy_async(x, source, queue=queue)
    x.__dlpack__(stream=PER_THREAD_STREAM)
    seen = np.zeros(COUNT, np.int32)
    call("cuMemcpyDtoHAsync_v2", seen.ctypes.data, x._pointer, seen.nbytes, PER_THREAD_STREAM)
    call("cuStreamSynchronize", PER_THREAD_STREAM)
    assert (seen == 5).all()


def test_an_import_on_the_default_stream_passes_one():
    x, streams = full(3), []

    class Producer:
        def __dlpack_device__(self):
            return x.__dlpack_device__()

        def __dlpack__(self, **keywords):
            streams.append(keywords["stream"])
            return x.__dlpack__(**keywords)

    assert usmem.from_dlpack(Producer())._pointer == x._pointer
    assert streams == [1]


@pytest.mark.parametrize("handle", [None, LEGACY_STREAM, PER_THREAD_STREAM])
def test_we_read_after_the_stream_of_an_interface(handle):
    stream, x = Stream(handle), full(0)
    for value in (1, 2):
        write_late(stream.handle, x._pointer, COUNT, value)
        keys = {"shape": (COUNT,), "data": (x._pointer, False), "stream": stream.handle}
        result = full(0, usmem.Queue("cuda"))
        usmem.copy(result, Interface(x, **keys), queue=result.queue)
        assert (usmem.asnumpy(result) == value).all()


def test_an_interface_may_be_empty_and_lack_strides():
    assert usmem.asarray(Interface(shape=(0, 3), data=(0, False))).shape == (0, 3)
    x = usmem.asarray(np.arange(6, dtype=np.int32), queue="cuda")
    view = usmem.asarray(Interface(x, shape=(2, 3), data=(x._pointer, False)))
    assert usmem.asnumpy(view).tolist() == [[0, 1, 2], [3, 4, 5]]


def test_bad_interfaces_and_streams_are_refused():
    x, host = full(0), np.zeros(4, np.int32)
    with pytest.raises(ValueError, match="'shape'"):
        usmem.asarray(Interface(shape=(COUNT + 1,), data=(x._pointer, False)))
    with pytest.raises(ValueError, match="'data'"):
        usmem.asarray(Interface(shape=(4,), data=(host.ctypes.data, False)))
    with pytest.raises(ValueError, match="not the handle of a CUDA stream"):
        x.__dlpack__(stream=12345)


def test_an_arrow_export_points_to_its_event():
    queue = usmem.Queue("cuda")
    x, source = full(0, queue), full(6, queue)
    delay(handle_of(queue), 0.3)
    usmem.copy_async(x, source, queue=queue)
    _, capsule = x.__arrow_c_device_array__()
    get_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
        ("PyCapsule_GetPointer", ctypes.pythonapi)
    )
    words = (ctypes.c_uint64 * 13).from_address(get_pointer(capsule, b"arrow_device_array"))
    assert (words[10], words[11] & 0xFFFFFFFF) == (0, 2)
    assert is_busy(handle_of(queue))
    call("cuEventSynchronize", ctypes.c_uint64.from_address(words[12]).value)
    seen = np.zeros(COUNT, np.int32)
    call("cuMemcpyDtoH_v2", seen.ctypes.data, x._pointer, seen.nbytes)
    assert (seen == 6).all()


def test_offsets_fills_and_copies_past_2_and_4_gib_are_exact():
    size = 4 * GIB + 4099
    need_free(device_bytes=10 * GIB, host_bytes=6 * GIB)
    x = usmem.empty(size, "uint8", queue="cuda")
    x.fill(1)
    x[1:-1].fill(7)
    mark = np.random.default_rng(3).integers(8, 256, 4001, np.uint8)
    places = [2 * GIB - 2000, 4 * GIB - 2000]
    for place in places:
        x[place : place + mark.size] = mark
    backwards = x[::-1].copy(order="C")
    x.fill(0)
    usmem.copy(x, backwards[::-1])
    assert usmem.asnumpy(x[:: 2 * GIB]).tolist() == [1, mark[2000], mark[2000]]
    host = usmem.asnumpy(x)
    usmem.copy(backwards, host)
    for place in places:
        np.testing.assert_array_equal(usmem.asnumpy(backwards[place : place + mark.size]), mark)
        host[place : place + mark.size] = 7
    assert (host[0], host[-1], host[1:-1].min(), host[1:-1].max()) == (1, 1, 7, 7)
    rows = usmem.Array((2, 64), "uint8", strides=(2 * GIB, 1), buffer=x, offset=places[0])
    np.testing.assert_array_equal(usmem.asnumpy(rows), [mark[:64]] * 2)
    del x, backwards, rows
    usmem.pool("cuda").trim()


def test_a_request_above_the_largest_allocation_gives_the_limit():
    largest = usmem.Device("cuda").max_mem_alloc_size
    with pytest.raises(usmem.USMAllocationError, match=str(largest)):
        MemoryUSMDevice(largest + 1, queue="cuda")
    with pytest.raises(usmem.USMAllocationError, match="OUT_OF_MEMORY"):
        MemoryUSMDevice(largest - MIB, queue="cuda")
    assert set(usmem.asnumpy(full(2))) == {2}


def test_managed_memory_takes_prefetches_and_advice():
    queue = usmem.Queue("cuda")
    memory = MemoryUSMShared(MIB, queue=queue)
    memory.memset(5)
    queue.prefetch(memory)
    for advice in range(7):
        queue.mem_advise(memory, 0, advice)
    with pytest.raises(ValueError, match="advice 7"):
        queue.mem_advise(memory, 0, 7)
    assert bytes(memoryview(memory)) == b"\5" * MIB


def test_pinning_takes_about_what_was_asked():
    need_free(host_bytes=16 * GIB)
    run_script("""
        import usmem
        from cuda_tools import GIB
        from usmem.bench.data import resident_bytes
        usmem.zeros(1, usm_type="host", queue="cuda")
        size, before = int(8.1 * GIB), resident_bytes()
        memory = usmem.memory.MemoryUSMHost(size, queue="cuda")
        assert size <= usmem.pool("cuda", "host").stats().reserved < 1.01 * size
        assert 0.9 < (resident_bytes() - before) / size < 1.5  # a power of two would be 1.98
        memory[size - 3 :].memset(9)
        assert memoryview(memory)[-1] == 9
    """)


def test_a_forked_child_is_told_to_spawn_and_exit_is_quiet():
    run_script("""
        import os, usmem
        from cuda_tools import delay, handle_of
        queue = usmem.Queue("cuda")
        kept = [usmem.zeros(9, usm_type=kind, queue=queue) for kind in ("device", "shared", "host")]
        if os.fork() == 0:
            for use in (lambda: usmem.asnumpy(kept[0]), lambda: usmem.empty(1, queue=queue)):
                try:
                    use()
                    os._exit(2)
                except Exception as error:
                    assert "spawn" in str(error), error
            del kept
            raise SystemExit(0)
        assert os.wait()[1] == 0
        delay(handle_of(queue))
        usmem.copy_async(kept[0], kept[2], queue=queue)
    """)


def test_listing_makes_no_context_and_calls_leave_none_current():
    run_script("""
        import ctypes, usmem
        from cuda_tools import call, result_of
        assert usmem.Device("cuda").global_mem_size > 0
        flags, active = ctypes.c_uint(), ctypes.c_int()
        call("cuDevicePrimaryCtxGetState", 0, ctypes.byref(flags), ctypes.byref(active))
        assert not active.value
        assert not usmem.asnumpy(usmem.zeros(9, queue="cuda")).any()
        assert result_of("cuCtxGetCurrent") == 0
    """)


def test_a_faulting_kernel_is_reported_as_a_lost_device():
    run_script("""
        import ctypes, pytest, usmem
        queue = usmem.Queue("cuda")
        source = 'extern "C" __global__ void poke(int* at) { *at = 1; }'
        kernel = usmem.program.create_program_from_source(queue, source).get_sycl_kernel("poke")
        with pytest.raises(usmem.DeviceLostError, match="ILLEGAL_ADDRESS"):
            queue.submit(kernel, [ctypes.c_uint64(64)], [1])
    """)


def test_layouts_change_without_nvrtc():
    run_script(
        """
        import numpy as np, usmem
        assert not usmem.Device("cuda").has_aspect_online_compiler
        values = np.random.default_rng(4).random((37, 50, 3))
        x = usmem.asarray(values, queue="cuda")
        for pick in (lambda a: a.T, lambda a: a[::2, 1:], lambda a: a[::-1, ::3]):
            assert (usmem.asnumpy(pick(x).copy(order="C")) == pick(values)).all()
        """,
        USMEM_NVRTC="libnvrtc-absent.so",
    )
