"""The names of dpctl's development branch."""

import ctypes

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from spirv_samples import module_with_constants

import usmem
from usmem import memory, program
from usmem.program import SpecializationConstant
from usmem.program.utils import SpecializationConstantInfo, parse_spirv_specializations

MODULE = module_with_constants()
ATOMICS = {
    f"atomic_{what}_{which}_capabilities": getattr(usmem, f"memory_{which}")
    for what in ("memory", "fence")
    for which in ("order", "scope")
}
LISTS = {
    **ATOMICS,
    **dict.fromkeys(["half_fp_config", "single_fp_config", "double_fp_config"], usmem.fp_config),
    "partition_properties": usmem.partition_property,
    "partition_affinity_domains": str,
}
NUMBERS = "vendor_id address_bits image_max_buffer_size max_samplers max_parameter_size"
VALUES = {
    **dict.fromkeys([*NUMBERS.split(), "mem_base_addr_align"], int),
    **dict.fromkeys(["error_correction_support", "is_available"], bool),
    **dict.fromkeys(["version", "backend_version"], str),
    "local_mem_type": usmem.local_mem_type,
}


def runs_kernels(device):
    return hasattr(device, "max_work_group_size")


def test_each_property_has_its_type_or_says_why_not(device):
    for name, kind in {**VALUES, **LISTS}.items():
        if not hasattr(device, name):
            assert not runs_kernels(device), name
            with pytest.raises(usmem.UnavailablePropertyError, match=name):
                getattr(device, name)
        elif name in LISTS:
            values = getattr(device, name)
            assert type(values) is tuple and all(type(value) is kind for value in values), name
        else:
            assert type(getattr(device, name)) is kind, name
    assert device.partition_type_property is usmem.partition_property.no_partition
    assert device.partition_type_affinity_domain == "not_applicable"


def test_capabilities_agree_with_the_aspects_and_the_context(device):
    if not runs_kernels(device):
        pytest.skip("this device runs no kernels")
    assert usmem.fp_config.inf_nan in device.single_fp_config
    assert bool(device.double_fp_config) == device.has_aspect_fp64
    assert bool(device.half_fp_config) == device.has_aspect_fp16
    assert usmem.memory_order.relaxed in device.atomic_memory_order_capabilities
    assert usmem.memory_scope.work_group in device.atomic_fence_scope_capabilities
    context = usmem.Context([device])
    assert [getattr(context, name) for name in ATOMICS] == [
        getattr(device, name) for name in ATOMICS
    ]


@pytest.mark.parametrize(("partition", "name"), [(1, "equally"), ([1], "by_counts")])
def test_a_sub_device_tells_how_it_was_made(device, partition, name):
    wanted = usmem.partition_property[f"partition_{name}"]
    if wanted not in getattr(device, "partition_properties", ()):
        pytest.skip("this device cannot be split that way")
    part = device.create_sub_devices(partition=partition)[0]
    assert part.partition_type_property is wanted
    assert part.partition_type_affinity_domain == "not_applicable"


def test_can_compile_says_what_builds(queue):
    for names, build in {
        ("opencl", "ocl"): lambda: program.create_kernel_bundle_from_source(
            queue, "kernel void put(global int* x) { *x = get_global_id(0); }"
        ),
        ("spirv", "spv"): lambda: program.create_kernel_bundle_from_spirv(queue, MODULE),
    }.items():
        can = queue.device.can_compile(names[0])
        assert queue.device.can_compile(names[1]) is can
        if can:
            assert isinstance(build(), program.SyclKernelBundle)
        elif queue.backend is not usmem.backend_type.test:
            with pytest.raises(program.SyclKernelBundleCompilationError):
                build()
    with pytest.raises(ValueError, match="'cobol'; use one of opencl"):
        queue.device.can_compile("cobol")


def test_a_modules_constants_are_listed():
    assert parse_spirv_specializations(memoryview(MODULE)) == (
        SpecializationConstantInfo(1, "u2", "narrow", 2, 9),
        SpecializationConstantInfo(2, "?", "flag", 1, True),
        SpecializationConstantInfo(3, "f4", "unnamed_spec_const_3", 4, 1.5),
        SpecializationConstantInfo(7, "u8", "wide", 8, 2**32 + 5),
    )


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.integers(0, len(MODULE) - 1), st.integers(0, 255), st.integers(0, len(MODULE)))
def test_a_damaged_module_is_read_or_refused(position, byte, length):
    damaged = bytearray(MODULE)
    damaged[position] = byte
    for module in (damaged, MODULE[:length]):
        try:
            assert len(parse_spirv_specializations(module)) <= 4
        except ValueError as error:
            assert "SPIR-V" in str(error)


def test_the_forms_of_a_constant():
    held = ctypes.c_uint16(258)
    forms = [(b"\2\1",), (np.uint16(258),), ("u2", 258), (">u2", 258), (2, ctypes.addressof(held))]
    constants = [SpecializationConstant(1, *form) for form in [*forms, (held,)]]
    assert all(constant == constants[0] for constant in constants)
    assert (constants[0].id, constants[0].size) == (1, 2)
    assert constants[0] != SpecializationConstant(2, b"\2\1")
    for arguments in [(1,), (1, "text"), (1, None), (1.5, b"a"), (1, 2, 3, 4)]:
        with pytest.raises(TypeError):
            SpecializationConstant(*arguments)
    for arguments in [(-1, b"a"), (1, 4, 0)]:
        with pytest.raises(ValueError):
            SpecializationConstant(*arguments)


@pytest.mark.parametrize(
    ("values", "expected"),
    [({}, 2**32 + 5), ({7: np.uint64(2**63 + 1)}, 2**63 + 1), ({1: np.int16(-2), 2: False}, 65534)],
)
def test_constants_reach_the_kernel(queue, values, expected):
    if not queue.device.can_compile("spirv"):
        pytest.skip("this device loads no SPIR-V")
    constants = [SpecializationConstant(*item) for item in values.items()]
    bundle = program.create_kernel_bundle_from_spirv(queue, MODULE, specializations=constants)
    result = usmem.zeros(1, "u8", queue=queue)
    queue.submit(bundle.get_sycl_kernel("put"), [result], [1])
    assert usmem.asnumpy(result)[0] == expected


@pytest.mark.parametrize(
    ("constant", "message"),
    [((4, 1), r"no .* 4; it has \[1, 2, 3, 7\]"), ((1, 1), "'u2' of 2 bytes")],
)
def test_a_constant_that_does_not_fit_is_refused(constant, message):
    with pytest.raises(ValueError, match=message):
        program.create_kernel_bundle_from_spirv(
            usmem.Queue(), MODULE, specializations=[SpecializationConstant(*constant)]
        )


def test_sycl_source(queue):
    source = """
        #include <sycl/ext/oneapi/free_function_queries.hpp>
        #include <sycl/ext/oneapi/kernel_properties/properties.hpp>
        #include "step.hpp"
        namespace oneapi = sycl::ext::oneapi;
        template <class T>
        SYCL_EXT_ONEAPI_FUNCTION_PROPERTY((oneapi::experimental::nd_range_kernel<1>))
        void ramp(T* x, int unused, T start) {
          const auto i = oneapi::this_work_item::get_nd_item<1>().get_global_linear_id();
          x[i] = start + i * step * FACTOR;
        }
    """
    arguments = ([("step.hpp", "constexpr int step = 2;")], ["ramp<int>"], ["-DFACTOR=5"])
    if not queue.device.can_compile("sycl"):
        with pytest.raises(program.SyclKernelBundleCompilationError, match="cannot build SYCL"):
            program.create_kernel_bundle_from_sycl_source(queue, source, *arguments)
        return
    assert program.is_sycl_source_compilation_available()
    bundle = program.create_kernel_bundle_from_sycl_source(queue, source, *arguments)
    result = usmem.zeros(4, "i4", queue=queue)
    queue.submit(bundle.get_sycl_kernel("ramp<int>"), [result, np.int32(0), np.int32(1)], [4], [2])
    assert usmem.asnumpy(result).tolist() == [1, 11, 21, 31]
    assert not bundle.has_sycl_kernel("ramp<float>")
    with pytest.raises(program.SyclKernelBundleCompilationError, match="no_such_type"):
        program.create_kernel_bundle_from_sycl_source(queue, "no_such_type x;")
    with pytest.raises(TypeError, match="copts must be a list"):
        program.create_kernel_bundle_from_sycl_source(queue, source, copts="-O2")


@pytest.fixture
def shareable(queue):
    if not queue.device.has_aspect_ext_oneapi_ipc_memory:
        with pytest.raises(usmem.UnsupportedError):
            usmem.share(memory.MemoryUSMDevice(8, queue=queue))
        pytest.skip("this device cannot share memory")
    assert memory.IPCMemoryHandle.is_available()
    made = memory.MemoryUSMDevice(64, queue=queue, shareable=True)
    made.copy_from_host(bytes(range(64)))
    return made


def test_another_process_opens_a_handle(shareable, run_python):
    handle = memory.IPCMemoryHandle(shareable)
    done = run_python(
        f"""
        import usmem
        device = usmem.Device({shareable.device.filter_string!r})
        mapped = usmem.memory.IPCMemoryHandle.open({handle.to_bytes()!r}, device, 3)
        print(type(mapped).__name__, list(mapped.tobytes()))
        mapped.memset(9)
        usmem.memory.IPCMemoryHandle.close_mapping(mapped)
        """
    )
    assert (done.stdout, done.stderr) == ("MemoryIPCDevice [0, 1, 2]\n", "")
    assert shareable.tobytes()[:4] == bytes([9, 9, 9, 3])
    handle.close()
    with pytest.raises(RuntimeError, match="closed"):
        handle.to_bytes()


def test_closing_empties_one_mapping_and_spares_its_views(shareable):
    mapped = memory.SyclIPCOpenMemHandle(
        memory.SyclIPCGetMemHandle(shareable), shareable.device, 64
    )
    view = mapped[60:]
    assert isinstance(mapped, memory.MemoryUSMDevice) and mapped._pointer and not mapped.is_closed
    for _ in range(2):
        memory.SyclIPCCloseMemHandle(mapped)
        assert (mapped.is_closed, mapped._pointer, mapped.nbytes) == (True, 0, 0)
    assert view.tobytes() == bytes(range(60, 64))


def test_what_ipc_refuses(shareable, queue):
    handle = memory.SyclIPCGetMemHandle(shareable)
    with pytest.raises(TypeError, match="MemoryUSMDevice"):
        memory.SyclIPCGetMemHandle(memory.MemoryUSMHost(8, queue=queue))
    with pytest.raises(ValueError, match="shareable=True"):
        memory.SyclIPCGetMemHandle(memory.MemoryUSMDevice(8, queue=queue))
    with pytest.raises(RuntimeError, match="non-IPC"):
        memory.SyclIPCCloseMemHandle(shareable)
    for arguments in [
        (handle, queue.device, 65),
        (handle, queue.device, 0),
        (b"x", queue.device, 1),
    ]:
        with pytest.raises(ValueError):
            memory.SyclIPCOpenMemHandle(*arguments)
    for other in set(usmem.get_devices()) - {queue.device}:
        with pytest.raises(ValueError, match="not on"):
            memory.SyclIPCOpenMemHandle(handle, other, 1)
