"""The DPCTL functions and __pyx_capi__, through ctypes, on every device."""

import ctypes
import re
import weakref
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import usmem
from usmem import _paths

SDK = Path(_paths.DPCTL_SDK)
HEADER = re.sub(r"/\*.*?\*/", "", (SDK / "include/dpctl_sycl_interface.h").read_text(), flags=re.S)
FUNCTIONS = {
    name: (result, [p.strip().rpartition(" ")[0] for p in parameters.split(",") if p != "void"])
    for result, name, parameters in re.findall(r"^(\S.*) (DPCTL\w+)\(([^)]*)\);", HEADER, re.M)
}
KIND_NUMBERS = {"device": 1, "shared": 2, "host": 3}


def ctype(name):
    if "PyObject" in name or "Object *" in name:
        return ctypes.py_object
    if "*" in name or name.endswith("Ref"):
        return ctypes.c_void_p
    known = {"void": None, "bool": ctypes.c_bool, "uint8_t": ctypes.c_uint8}
    return known.get(name, ctypes.c_size_t if name in ("size_t", "uint64_t") else ctypes.c_int)


@pytest.fixture(scope="module")
def lib():
    """Each function, without its DPCTL."""
    library = ctypes.CDLL(str(SDK / "libDPCTLSyclInterface.so"))
    return SimpleNamespace(
        **{
            name.removeprefix("DPCTL"): ctypes.CFUNCTYPE(ctype(result), *map(ctype, parameters))(
                (name, library)
            )
            for name, (result, parameters) in FUNCTIONS.items()
        }
    )


@pytest.fixture(scope="module")
def capi():
    name_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)
    pointer_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    functions = {}
    for name, capsule in usmem.__pyx_capi__.items():
        signature = name_of(("PyCapsule_GetName", ctypes.pythonapi))(capsule)
        result, parameters = signature.decode().rstrip(")").split("(")
        types = [ctype(part.strip()) for part in [result, *parameters.split(",")]]
        pointer = pointer_of(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, signature)
        functions[name] = ctypes.PYFUNCTYPE(*types)(pointer)
    return SimpleNamespace(**functions)


@pytest.fixture
def allocate(lib, queue, kind):
    pointers = []

    def allocate(size):
        pointers.append(getattr(lib, f"malloc_{kind}")(size, queue.addressof_ref()))
        return pointers[-1]

    if not hasattr(usmem.empty(1, "u1", queue=queue, usm_type=kind).usm_data, "_pointer"):
        assert allocate(1) is None
        pytest.skip("this memory is an OpenCL buffer, which has no address")
    yield allocate
    for pointer in pointers:
        lib.free_with_queue(pointer, queue.addressof_ref())


def test_cython_is_told_of_every_function():
    declared = re.findall(r" (DPCTL\w+)\(", (SDK / "_backend.pxd").read_text())
    assert declared == list(FUNCTIONS) and len(declared) > 70


def test_null_arguments_give_null_results_quietly(lib, capfd):
    for name, (_, parameters) in FUNCTIONS.items():
        if parameters:
            # Sizes of 0 would succeed or fail for their own reason.
            nulls = [None if ctype(p) is ctypes.c_void_p else 1 for p in parameters]
            assert not getattr(lib, name.removeprefix("DPCTL"))(*nulls), name
    assert capfd.readouterr().err == ""


def test_a_reference_of_another_type_gives_a_null_result(lib, queue, capfd, monkeypatch):
    context = queue.context.addressof_ref()
    assert lib.Queue_Copy(context) is lib.malloc_host(8, context) is None
    assert lib.Event_Copy(queue.device.addressof_ref()) is None
    assert capfd.readouterr().err == ""
    monkeypatch.setenv("DPCTL_VERBOSITY", "warning")
    assert not lib.Queue_IsInOrder(context)
    assert re.search("DPCTLQueue_IsInOrder.* is that of a context", capfd.readouterr().err)


def test_deleting_a_borrowed_reference_is_reported_and_harmless(lib, queue, capfd):
    event = queue.submit_barrier()
    lib.Queue_Delete(queue.addressof_ref())
    lib.Event_Delete(event.addressof_ref())
    assert capfd.readouterr().err.count("is borrowed") == 2
    lib.Event_Wait(event.addressof_ref())
    assert event.is_complete


def test_a_copy_keeps_its_queue(lib, capi, device):
    queue = usmem.Queue(usmem.Context([device]), device, property="in_order")
    copy = lib.Queue_Copy(queue.addressof_ref())
    del queue
    assert lib.Queue_IsInOrder(copy) and not lib.Queue_HasEnableProfiling(copy)
    assert capi.SyclQueue_Make(copy).device == device
    lib.Queue_Delete(copy)


def test_selectors_and_properties(lib, device):
    selector = lib.FilterSelector_Create(device.filter_string.encode())
    chosen = lib.Device_CreateFromSelector(selector)
    assert lib.Device_AreEq(chosen, device.addressof_ref())
    platform = lib.Device_GetPlatform(chosen)
    texts = [lib.Device_GetName(chosen), lib.Platform_GetVersion(platform)]
    assert [ctypes.string_at(text).decode() for text in texts] == [
        device.name,
        device.platform.version,
    ]
    assert lib.Device_GetGlobalMemSize(chosen) == device.global_mem_size
    assert (lib.Device_IsCPU(chosen), lib.Device_IsGPU(chosen)) == (device.is_cpu, device.is_gpu)
    cached, new = lib.DeviceMgr_GetCachedContext(chosen), lib.Context_Create(chosen, None, 0)
    assert lib.Context_AreEq(cached, usmem.Context(device).addressof_ref())
    assert not lib.Context_AreEq(cached, new) and lib.Context_DeviceCount(new) == 1
    assert lib.Queue_CreateForDevice(chosen, None, 64) is None
    nothing = lib.FilterSelector_Create(b"no:such:device")
    assert lib.Device_CreateFromSelector(nothing) is None
    for delete, references in [
        (lib.CString_Delete, texts),
        (lib.Context_Delete, [cached, new]),
        (lib.DeviceSelector_Delete, [selector, nothing]),
    ]:
        list(map(delete, references))


def test_copies_follow_their_events(lib, queue, kind, allocate):
    first, second = (
        queue.addressof_ref(),
        lib.Queue_Create(queue.context.addressof_ref(), queue.device.addressof_ref(), None, 0),
    )
    pointer, source = allocate(1000), np.arange(1000).astype("u1")
    result = np.zeros_like(source)
    assert lib.USM_GetPointerType(pointer, queue.context.addressof_ref()) == KIND_NUMBERS[kind]
    events = (ctypes.c_void_p * 3)(
        lib.Queue_Memcpy(first, pointer, source.ctypes.data, 1000),
        lib.Queue_Memset(first, pointer + 10, 255, 5),
    )
    events[2] = lib.Queue_MemcpyWithEvents(second, result.ctypes.data, pointer, 1000, events, 3)
    lib.Event_Wait(events[2])
    assert lib.Event_GetCommandExecutionStatus(events[2]) == 3
    source[10:15] = 255
    assert np.array_equal(result, source)
    list(map(lib.Event_Delete, events))
    lib.Queue_Delete(second)


def test_bad_ranges_and_sizes_give_null(lib, queue, kind, allocate):
    reference, pointer, host = queue.addressof_ref(), allocate(64), np.zeros(1 << 20, "u1")
    assert lib.Queue_Memcpy(reference, pointer, host.ctypes.data, host.size) is None
    assert lib.Queue_Memset(reference, pointer, 0, host.size) is None
    assert lib.Queue_Memcpy(reference, None, host.ctypes.data, 1) is None
    assert allocate(0) is allocate(1 << 60) is None
    assert getattr(lib, f"aligned_alloc_{kind}")(3, 8, reference) is None
    assert lib.USM_GetPointerDevice(8, queue.context.addressof_ref()) is None


def test_a_second_free_is_reported(lib, queue, capfd):
    pointer = lib.malloc_host(8, queue.addressof_ref())
    lib.free_with_queue(pointer, queue.addressof_ref())
    assert capfd.readouterr().err == ""
    lib.free_with_context(pointer, queue.context.addressof_ref())
    assert "freed already" in capfd.readouterr().err


def test_the_pointer_comes_after_pending_work(capi, queue):
    memory = usmem.memory.MemoryUSMHost(1 << 16, queue=queue)
    queue.memset_async(memory, 6)
    assert ctypes.string_at(capi.Memory_GetUsmPointer(memory), 1 << 16) == b"\6" * (1 << 16)


def test_a_view_keeps_its_owner_under_queued_work(capi, queue, allocate):
    owner, pointer = np.zeros(1), allocate(64)
    watch = weakref.ref(owner)
    view = capi.Memory_Make(pointer, 64, queue.addressof_ref(), owner)
    del owner
    assert view.reference_obj is watch() is not None
    queue.memset_async(view, 1)
    del view
    queue.wait()
    assert watch() is None


def test_wrong_objects_and_null_references_raise(capi):
    for name, function in vars(capi).items():
        if "_Get" in name:
            arguments = ["text"]
        else:
            arguments = [1 if kind is ctypes.c_size_t else None for kind in function.argtypes]
        with pytest.raises(TypeError, match="not (str|null)"):
            function(*arguments)


def test_an_unknown_address_raises_without_sycl(run_python):
    script = """
        import ctypes, usmem
        get = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        make = get(("PyCapsule_GetPointer", ctypes.pythonapi))(
            usmem.__pyx_capi__["SyclQueue_Make"], b"struct PySyclQueueObject *(DPCTLSyclQueueRef)")
        ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p)(make)(4096)
    """
    done = run_python(script, USMEM_BACKENDS="builtin")
    assert "ValueError: 0x1000 is not a live reference to a queue" in done.stderr
