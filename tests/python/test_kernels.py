"""Programs and kernels, on every device that has a compiler."""

import ctypes
import functools
import gc
import struct
import weakref

import numpy as np
import pytest
from opencl_support import devices_with_kernels, pocl_version, queue_fixture

import usmem
from usmem import program
from usmem.memory import MemoryUSMDevice

queue = queue_fixture(devices_with_kernels())

OPENCL = """
#define KERNEL kernel
#define GLOBAL global
#define ID(axis) get_global_id(axis)
#define SIZE(axis) get_global_size(axis)

kernel void reverse_groups(global int* x, local int* scratch) {
  scratch[get_local_id(0)] = x[ID(0)];
  barrier(CLK_LOCAL_MEM_FENCE);
  x[ID(0)] = scratch[get_local_size(0) - 1 - get_local_id(0)];
}

__attribute__((reqd_work_group_size(4, 1, 1)))
kernel void group_size(global int* x) { x[ID(0)] = get_local_size(0); }
"""
CUDA = """
#define KERNEL extern "C" __global__
#define GLOBAL
#define PICK(v, axis) (size_t)(axis == 0 ? v.x : axis == 1 ? v.y : v.z)
#define ID(axis) (PICK(blockIdx, axis) * PICK(blockDim, axis) + PICK(threadIdx, axis))
#define SIZE(axis) (PICK(gridDim, axis) * PICK(blockDim, axis))
"""
COMMON = """
typedef struct { int scale; short shift; } Line;
typedef float Real;

KERNEL void axpy(GLOBAL float* y, GLOBAL const float* x, Real a) { y[ID(0)] += a * x[ID(0)]; }

KERNEL void place(GLOBAL int* x) {
  x[(ID(2) * SIZE(1) + ID(1)) * SIZE(0) + ID(0)] = ID(2) * 10000 + ID(1) * 100 + ID(0);
}

KERNEL void widths(GLOBAL long* out, signed char a, unsigned short b, int c, long d) {
  out[0] = a; out[1] = b; out[2] = c; out[3] = d;
}

KERNEL void line(GLOBAL int* x, Line l) { x[ID(0)] = x[ID(0)] * l.scale + l.shift; }

KERNEL void slow_copy(GLOBAL int* dst, GLOBAL const int* src, int rounds) {
  volatile int spent = 0;
  while (spent < rounds) spent = spent + 1;
  dst[ID(0)] = src[ID(0)];
}
"""


class Line(ctypes.Structure):
    _fields_ = [("scale", ctypes.c_int32), ("shift", ctypes.c_int16)]


def is_cuda(queue):
    return queue.device._query("kernel_dialect") == "cuda"


def only_opencl(queue):
    if is_cuda(queue):
        pytest.skip("this is OpenCL C; tests/gpu has CUDA's counterpart")


@functools.cache
def _built(device):
    queue = usmem.get_device_cached_queue(device)
    return program.create_program_from_source(queue, (CUDA if is_cuda(queue) else OPENCL) + COMMON)


def kernel(queue, name):
    return _built(queue.device).get_sycl_kernel(name)


def start_slow_copy(queue, dst, src, **keywords):
    rounds = np.int32(10 if queue.device.has_aspect_emulated else 1_000_000)
    return queue.submit_async(
        kernel(queue, "slow_copy"), [dst, src, rounds], [dst.size], **keywords
    )


def counting(queue, count, dtype="i4", **keywords):
    return usmem.asarray(np.arange(count, dtype=dtype), queue=queue, **keywords)


@pytest.mark.parametrize("kind", ["device", "shared", "host"])
@pytest.mark.parametrize("start", [0, 1, 128])
def test_a_kernel_reads_and_writes_exactly_its_views(queue, kind, start):
    if not getattr(queue.device, f"has_aspect_usm_{kind}_allocations"):
        with pytest.raises(usmem.USMAllocationError, match="device"):
            usmem.empty(1, queue=queue, usm_type=kind)
        return
    x, y = (counting(queue, 300, "f4", usm_type=kind) for _ in range(2))
    queue.submit(kernel(queue, "axpy"), [y[start : start + 50], x[3:53], np.float32(2)], [50])
    expected = np.arange(300, dtype="f4")
    expected[start : start + 50] += 2 * np.arange(3, 53)
    np.testing.assert_array_equal(usmem.asnumpy(y), expected)
    np.testing.assert_array_equal(usmem.asnumpy(x), np.arange(300))


def test_one_view_may_be_passed_twice(queue):
    x = counting(queue, 9, "f4")
    queue.submit(kernel(queue, "axpy"), [x[1:], x[1:], ctypes.c_float(1)], [8])
    np.testing.assert_array_equal(usmem.asnumpy(x), 2 * np.arange(9))


@pytest.mark.parametrize("local", [None, [1, 3, 2]])
def test_the_last_axis_is_the_fastest(queue, local):
    x = usmem.zeros((2, 3, 4), "i4", queue=queue)
    queue.submit(kernel(queue, "place"), [x], [2, 3, 4], local)
    i, j, k = np.indices((2, 3, 4))
    np.testing.assert_array_equal(usmem.asnumpy(x), i * 10000 + j * 100 + k)


@pytest.mark.parametrize(
    "types",
    [
        (np.int8, np.uint16, np.int32, np.int64),
        (ctypes.c_int8, ctypes.c_uint16, ctypes.c_int32, ctypes.c_int64),
    ],
)
def test_scalars_keep_their_width(queue, types):
    values = (-5, 65535, -(2**31), 2**62 + 1)
    out = MemoryUSMDevice(32, queue=queue)
    scalars = [make(value) for make, value in zip(types, values, strict=True)]
    queue.submit(kernel(queue, "widths"), [out, *scalars], [1])
    assert struct.unpack("4q", out.tobytes()) == values


def test_structs_are_passed_by_value(queue):
    line = Line(3, -2)
    record = np.array((3, -2), np.dtype([("a", "i4"), ("b", "i2")], align=True))[()]
    by_address = usmem.RawKernelArg(ctypes.sizeof(line), ctypes.addressof(line))
    arguments = [Line(3, -2), record, usmem.RawKernelArg(line), by_address]
    line.scale = 99
    for argument in arguments:
        x = counting(queue, 8)
        queue.submit(kernel(queue, "line"), [x, argument], [8])
        np.testing.assert_array_equal(usmem.asnumpy(x), np.arange(8) * 3 - 2)


def test_local_memory(queue):
    only_opencl(queue)
    reverse = kernel(queue, "reverse_groups")
    for scratch in (
        usmem.LocalAccessor("i4", (2, 4)),
        usmem.WorkGroupMemory(32),
        usmem.WorkGroupMemory("i4", 8),
    ):
        x = counting(queue, 32)
        queue.submit(reverse, [x, scratch], [32], [8])
        assert usmem.asnumpy(x).tolist() == np.arange(32).reshape(4, 8)[:, ::-1].ravel().tolist()
    too_much = usmem.WorkGroupMemory(queue.device.local_mem_size + 1)
    with pytest.raises(usmem.KernelSubmitError, match="local memory"):
        queue.submit(reverse, [x, too_much], [32], [8])


def test_a_kernels_own_local_memory_counts(queue):
    only_opencl(queue)
    if pocl_version(queue.device) in (5, 6):
        pytest.skip("PoCL 5 and 6 report that no kernel has local memory")
    source = """kernel void both(global char* x, local char* given) {
      volatile local char own[BYTES];
      own[x[0]] = given[x[0]] = 7;
      x[1] = own[0] + given[0];
    }"""
    room, x = queue.device.local_mem_size, usmem.zeros(2, "i1", queue=queue)
    built = program.create_program_from_source(queue, source, f"-DBYTES={room // 2}")
    with pytest.raises(usmem.KernelSubmitError, match="local memory"):
        queue.submit(built.get_kernel("both"), [x, usmem.WorkGroupMemory(room * 3 // 4)], [1])
    queue.submit(built.get_kernel("both"), [x, usmem.WorkGroupMemory(room // 4)], [1])
    assert usmem.asnumpy(x)[1] == 14


def test_a_required_group_size_is_the_default(queue):
    only_opencl(queue)
    x = usmem.zeros(8, "i4", queue=queue)
    queue.submit(kernel(queue, "group_size"), [x], [8])
    assert usmem.asnumpy(x).tolist() == [4] * 8


def test_a_group_may_be_as_large_as_the_device_allows(queue):
    size = min(queue.device.max_work_group_size, queue.device.max_work_item_sizes1d[0])
    x = counting(queue, size)
    queue.submit(kernel(queue, "line"), [x, Line(2, 1)], [size], [size])
    np.testing.assert_array_equal(usmem.asnumpy(x), 2 * np.arange(size) + 1)


def test_images_and_samplers_are_refused(queue):
    only_opencl(queue)
    if not queue.device.has_aspect_image:
        pytest.skip("the device has no images")
    source = "kernel void image(read_only image2d_t i) {} kernel void sampler(sampler_t s) {}"
    built = program.create_program_from_source(queue, source)
    for name, argument in (("image", counting(queue, 8)), ("sampler", np.int64(5))):
        with pytest.raises(usmem.KernelSubmitError, match="an image, a sampler or a pipe"):
            queue.submit(built.get_kernel(name), [argument], [1])


def test_dropped_arguments_are_not_reused_under_the_kernel(queue):
    other = usmem.Queue(queue.device)
    dst = usmem.zeros(8, "i4", queue=queue)
    start_slow_copy(queue, dst, counting(queue, 8))
    overwriting = [usmem.full(8, -1, "i4", queue=other) for _ in range(4)]
    assert usmem.asnumpy(dst).tolist() == list(range(8))
    assert all(usmem.asnumpy(x).tolist() == [-1] * 8 for x in overwriting)


def test_a_kernel_outlives_its_program_and_arguments(queue):
    only_opencl(queue)
    source = "kernel void put(global int* x) { x[0] = 7; }"
    put = program.create_program_from_source(queue, source).get_sycl_kernel("put")
    x = usmem.zeros(1, "i4", queue=queue)
    view = x[:]
    event, gone = queue.submit_async(put, [view], [1]), weakref.ref(view)
    del put, view
    gc.collect()
    event.wait()
    assert gone() is None and usmem.asnumpy(x)[0] == 7


def test_work_on_other_queues_waits_for_a_kernel(queue):
    first, second, third = counting(queue, 8), *(usmem.zeros(8, "i4", queue=queue) for _ in "12")
    start_slow_copy(queue, second, first)
    usmem.copy(third, second, queue=usmem.Queue(queue.device))
    assert usmem.asnumpy(third).tolist() == list(range(8))


def test_events_order_work_on_any_other_device(queue, device):
    src, dst = counting(queue, 8), usmem.zeros(8, "i4", queue=queue)
    other = usmem.Queue(usmem.Context([device]), device)
    slow = start_slow_copy(queue, dst, src)
    other.submit_barrier([slow]).wait()
    assert slow.is_complete

    large = usmem.empty(1 << (12 if device.has_aspect_emulated else 24), "u1", queue=other)
    filled = other.memset_async(large.usm_data, 1)
    start_slow_copy(queue, dst, src, dEvents=[filled]).wait()
    assert filled.is_complete


def test_a_copy_to_any_other_context_follows_a_kernel(queue, device):
    other = usmem.Queue(usmem.Context([device]), device)
    here, there = usmem.zeros(8, "i4", queue=queue), usmem.zeros(4, "i4", queue=other)
    start_slow_copy(queue, here, counting(queue, 8))
    usmem.copy_async(there, here[::-2])
    here.fill(0)
    assert usmem.asnumpy(there).tolist() == [7, 5, 3, 1]


def test_profiling_and_the_timer_see_a_kernel(queue):
    profiled = usmem.Queue(queue.device, property="enable_profiling")
    src, dst = counting(profiled, 8), usmem.zeros(8, "i4", queue=profiled)
    timer = usmem.SyclTimer(time_scale=1e9)
    spent = 0
    for _ in range(2):
        with timer(profiled):
            event = start_slow_copy(profiled, dst, src)
        assert event.profiling_info_submit <= event.profiling_info_start < event.profiling_info_end
        spent += event.profiling_info_end - event.profiling_info_start
    host, device = timer.dt
    # CUDA's clock is good to about a microsecond.
    assert host > 0 and device >= spent - 4000
    with pytest.raises(ValueError, match="enable_profiling"):
        timer(queue)


def test_a_program_describes_its_kernels(queue):
    built = _built(queue.device)
    assert built.has_sycl_kernel("axpy") and not built.has_sycl_kernel("absent")
    with pytest.raises(ValueError, match="absent"):
        built.get_sycl_kernel("absent")
    axpy = built.get_sycl_kernel("axpy")
    assert (axpy.get_function_name(), axpy.get_num_args(), axpy.num_args) == ("axpy", 3, 3)
    assert 1 <= axpy.preferred_work_group_size_multiple <= axpy.work_group_size
    assert axpy.work_group_size <= queue.device.max_work_group_size
    assert axpy.max_sub_group_size <= axpy.work_group_size
    assert axpy.compile_num_sub_groups == 0 <= axpy.private_mem_size
    assert axpy.max_num_sub_groups <= axpy.work_group_size


def test_a_kernel_gives_its_compiled_sub_group_size(queue):
    if pocl_version(queue.device) >= 5:
        pytest.skip("PoCL lists the extension from version 5, and refuses its query")
    axpy = _built(queue.device).get_sycl_kernel("axpy")
    assert 0 <= axpy.compile_sub_group_size <= axpy.work_group_size


def test_a_build_error_carries_the_log(queue):
    with pytest.raises(program.SyclProgramCompilationError, match="undeclared_thing"):
        program.create_program_from_source(queue, "void f() { int x = undeclared_thing; }")
    with pytest.raises(program.SyclProgramCompilationError):
        program.create_program_from_spirv(queue, b"not a module")


def test_options_reach_the_compiler(queue):
    source = (CUDA if is_cuda(queue) else OPENCL) + "KERNEL void put(GLOBAL int* x) { *x = VALUE; }"
    put = program.create_program_from_source(queue, source, "-DVALUE=41").get_sycl_kernel("put")
    x = usmem.zeros(1, "i4", queue=queue)
    queue.submit(put, [x], [1])
    assert usmem.asnumpy(x)[0] == 41
    with pytest.raises(ValueError, match="null character"):
        program.create_program_from_source(queue, source, "-DVALUE=41\0 -DLOST")


def spirv_that_stores_its_argument():
    """`kernel void put(global uint* p, uint v) { *p = v; }`, assembled by hand."""
    void, uint, pointer, signature, put, p, v, label = range(1, 9)
    instructions = [
        (17, 4),  # OpCapability Addresses
        (17, 6),  # OpCapability Kernel
        (14, 2, 2),  # OpMemoryModel Physical64 OpenCL
        (15, 6, put, int.from_bytes(b"put\0", "little")),  # OpEntryPoint Kernel
        (19, void),
        (21, uint, 32, 0),
        (32, pointer, 5, uint),  # OpTypePointer CrossWorkgroup
        (33, signature, void, pointer, uint),
        (54, void, put, 0, signature),  # OpFunction
        (55, pointer, p),
        (55, uint, v),
        (248, label),
        (62, p, v),  # OpStore
        (253,),  # OpReturn
        (56,),  # OpFunctionEnd
    ]
    words = [0x07230203, 0x10000, 0, label + 1, 0]
    for opcode, *operands in instructions:
        words += [(len(operands) + 1) << 16 | opcode, *operands]
    return struct.pack(f"<{len(words)}I", *words)


def test_spirv_runs_or_is_refused_with_advice(queue):
    only_opencl(queue)
    try:
        built = program.create_program_from_spirv(queue, spirv_that_stores_its_argument())
    except program.ProgramCompilationError as error:
        assert "Intel" not in queue.device.platform.name
        assert "does not load SPIR-V" in str(error)
        return
    x = usmem.zeros(1, "u4", queue=queue)
    queue.submit(built.get_sycl_kernel("put"), [x, np.uint32(123)], [1])
    assert usmem.asnumpy(x)[0] == 123


def test_a_bad_launch_changes_nothing(queue):
    x = counting(queue, 8)
    line, shape = kernel(queue, "line"), Line(0, 0)
    elsewhere = usmem.Queue(usmem.Context([queue.device]), queue.device)
    huge = 2 * queue.device.max_work_group_size
    for error, words, arguments, ranges in [
        (usmem.KernelSubmitError, "takes 2 arguments, and was given 1", [x], [[8]]),
        (usmem.KernelSubmitError, "argument 1", [x, np.int8(1)], [[8]]),
        (usmem.KernelSubmitError, "argument 1", [x, np.complex128(1)], [[8]]),
        (TypeError, "numpy.int32", [x, 1], [[8]]),
        (TypeError, "asarray", [np.zeros(8, "i4"), shape], [[8]]),
        (ValueError, "strides", [x[::2], shape], [[4]]),
        (ValueError, "strides", [x[::-1], shape], [[8]]),
        (ValueError, "another context", [counting(elsewhere, 8), shape], [[8]]),
        (usmem.KernelInvalidRangeError, "1, 2 or 3", [x, shape], [[]]),
        (usmem.KernelInvalidRangeError, "1, 2 or 3", [x, shape], [[1, 1, 1, 8]]),
        (usmem.KernelInvalidRangeError, "negative", [x, shape], [[-8]]),
        (usmem.KernelInvalidRangeError, "overflows", [x, shape], [[2**40, 2**40]]),
        (usmem.KernelInvalidRangeError, "3 does not divide 8", [x, shape], [[8], [3]]),
        (usmem.KernelInvalidRangeError, "at least 1", [x, shape], [[8], [0]]),
        (usmem.KernelInvalidRangeError, "at most", [x, shape], [[huge], [huge]]),
        (ValueError, "dimensions", [x, shape], [[8], [1, 8]]),
    ]:
        with pytest.raises(error, match=words):
            queue.submit(line, arguments, *ranges)
    with pytest.raises(usmem.KernelSubmitError, match="build its program on this queue"):
        elsewhere.submit(line, [x, shape], [8])
    with pytest.raises(usmem.KernelSubmitError, match="argument 2"):
        queue.submit(kernel(queue, "axpy"), [x, x, np.float64(1)], [8])
    queue.submit(line, [x, shape], [0])
    assert usmem.asnumpy(x).tolist() == list(range(8))


def test_arguments_must_suit_their_parameters(queue):
    only_opencl(queue)
    x, axpy = counting(queue, 8, "f4"), kernel(queue, "axpy")
    with pytest.raises(usmem.KernelSubmitError, match=r"argument 1 \(float\* x\).* takes memory"):
        queue.submit(axpy, [x, np.int64(1), np.float32(1)], [8])
    with pytest.raises(usmem.KernelSubmitError, match="argument 2.* takes a scalar"):
        queue.submit(axpy, [x, x, x], [8])
    frozen = counting(queue, 8, "f4")
    frozen.flags.writable = False
    with pytest.raises(ValueError, match="read-only"):
        queue.submit(axpy, [frozen, x, np.float32(1)], [8])
    queue.submit(axpy, [x, frozen, np.float32(1)], [8])
    assert usmem.asnumpy(x).tolist() == list(range(0, 16, 2))


def test_the_built_in_cpu_says_what_to_install():
    with pytest.raises(program.ProgramCompilationError, match="runs no kernels.*intel-opencl-rt"):
        program.create_program_from_source(usmem.Queue("builtin"), "kernel void f() {}")


@pytest.mark.parametrize(
    ("error", "make", "arguments"),
    [
        (ValueError, usmem.LocalAccessor, ("i8", (1, 2, 3, 4))),
        (ValueError, usmem.LocalAccessor, ("c8", (1,))),
        (ValueError, usmem.LocalAccessor, ("i8", (-1,))),
        (ValueError, usmem.LocalAccessor, ("i8", (2**40, 2**40))),
        (TypeError, usmem.LocalAccessor, ("i8", 3)),
        (TypeError, usmem.LocalAccessor, ("i8", (1.5,))),
        (TypeError, usmem.WorkGroupMemory, ()),
        (TypeError, usmem.WorkGroupMemory, ("c8", 2)),
        (TypeError, usmem.RawKernelArg, (1,)),
        (ValueError, usmem.RawKernelArg, (8, 0)),
        (ValueError, usmem.RawKernelArg, (b"",)),
    ],
)
def test_bad_argument_objects(error, make, arguments):
    with pytest.raises(error):
        make(*arguments)
