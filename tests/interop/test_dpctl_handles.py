"""Devices, contexts, queues and events that pass between usmem and the real dpctl."""

import gc
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from sycl_peers import KINDS, output_of, real_dpctl

import usmem
import usmem.memory

dpctl = real_dpctl()

FILTER = dpctl.SyclDevice().filter_string
HANDLES = {
    "Queue": lambda package: package.SyclQueue(FILTER),
    "Context": lambda package: package.SyclContext([package.SyclDevice(FILTER)]),
    "Event": lambda package: package.SyclQueue(FILTER).submit_barrier(),
}


@pytest.mark.parametrize("theirs", dpctl.get_devices(), ids=lambda device: device.filter_string)
def test_filter_strings_name_the_same_devices(theirs):
    ours = usmem.Device(theirs.filter_string)
    assert ours.filter_string == theirs.filter_string
    assert (ours.name, ours.platform.name) == (theirs.name, theirs.sycl_platform.name)
    twins = [d for d in usmem.get_devices() if d.platform.name == ours.platform.name]
    assert len(twins) == len(theirs.sycl_platform.get_devices())
    # Even where SYCL has no memory to give.
    assert usmem.memory.MemoryUSMDevice(8, queue=ours).nbytes == 8


def test_every_property_is_dpctls():
    theirs = dpctl.SyclDevice()
    ours = usmem.Device(theirs)
    assert ours == usmem.Device(FILTER)
    descriptor = type(dpctl.SyclDevice.name)
    names = {n for n in dir(theirs) if isinstance(getattr(type(theirs), n, None), descriptor)}
    names -= {"default_selector_score", "sycl_platform", "max_work_item_sizes"}
    assert len(names) > 60

    def read(device):
        values = {name: getattr(device, name) for name in names if name[0] != "_"}
        return {name: getattr(value, "name", value) for name, value in values.items()}

    assert read(ours) == read(theirs)
    assert usmem.utils.intel_device_info(ours) == dpctl.utils.intel_device_info(theirs)


def test_default_contexts_are_dpctls():
    assert usmem.Context(dpctl.SyclContext(FILTER)) == usmem.Context(FILTER)
    assert dpctl.SyclContext(usmem.Context(FILTER)._get_capsule()) == dpctl.SyclContext(FILTER)
    assert usmem.Queue(dpctl.SyclQueue(FILTER)).context == usmem.Queue(FILTER).context


def test_a_sycl_cpu_comes_before_the_built_in_one():
    if dpctl.has_cpu_devices():
        assert usmem.Device("cpu") == usmem.Device(dpctl.select_cpu_device())
    else:
        assert usmem.Device("cpu") == usmem.Device("builtin")


@pytest.mark.parametrize("properties", [[], ["in_order"], ["in_order", "enable_profiling"]])
def test_a_dpctl_queue_is_adopted(properties):
    theirs = dpctl.SyclQueue(FILTER, property=properties)
    ours = usmem.Queue(theirs)
    assert ours == usmem.Queue(theirs._get_capsule())
    assert ours != usmem.Queue(dpctl.SyclQueue(FILTER))
    assert ours.is_in_order == theirs.is_in_order
    assert ours.has_enable_profiling == theirs.has_enable_profiling
    assert dpctl.SyclQueue(ours._get_capsule()) == theirs


def test_dpctl_adopts_our_queue():
    ours = usmem.Queue(FILTER)
    theirs = dpctl.SyclQueue(ours._get_capsule())
    assert usmem.Queue(theirs) == ours
    memory = dpctl.memory.MemoryUSMShared(32 << 20, queue=theirs)
    source = np.full(memory.nbytes, 3, "u1")
    theirs.memcpy_async(memory, source, memory.nbytes)
    ours.wait()
    assert memoryview(memory)[-1] == 3


def test_work_on_an_out_of_order_queue_runs_in_order():
    queue = usmem.Queue(dpctl.SyclQueue(FILTER))
    assert not queue.is_in_order
    large, small = (usmem.memory.MemoryUSMDevice(n, queue=queue) for n in (16 << 20, 64))
    for value in range(1, 9):
        queue.memset_async(large, value)
        queue.memcpy_async(small, large[-64:], 64)
        assert small.tobytes() == bytes([value]) * 64


def test_an_out_of_order_queue_may_be_dropped_under_its_work():
    script = f"""
        import dpctl, usmem.memory
        a, b = (usmem.memory.MemoryUSMDevice(8 << 20, queue="{FILTER}") for _ in "ab")
        for value in range(100):
            queue = usmem.Queue(dpctl.SyclQueue("{FILTER}"))
            queue.memset_async(b, value)
            event = queue.memcpy_async(a, b, a.nbytes)
            if value % 2:
                event.wait()
            del queue, event
            assert a[-1:].tobytes() == bytes([value])
    """
    assert output_of(script) == ""


def test_a_sub_device_of_dpctls_is_adopted():
    root = dpctl.SyclDevice()
    if root.partition_max_sub_devices < 2:
        pytest.skip(f"{FILTER} cannot be split")
    part = root.create_sub_devices(partition=[1, 1])[1]
    queue = usmem.Queue(dpctl.SyclQueue(part))
    assert queue.device.parent_device == usmem.Device(FILTER)
    assert queue.device.max_compute_units == 1
    memory = usmem.memory.MemoryUSMDevice(64, queue=queue)
    memory.memset(2)
    view = dpctl.memory.as_usm_memory(memory)
    assert (view.sycl_device, view.tobytes()) == (part, b"\2" * 64)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("wait", [True, False])
def test_copies_between_sub_devices_do_not_hang(kind, wait):
    root = usmem.Device(FILTER)
    if root.partition_max_sub_devices < 2:
        pytest.skip(f"{FILTER} cannot be split")
    parts = root.create_sub_devices(partition=[1, 1])
    context = usmem.Context(parts)
    first, second = (usmem.Queue(context, part) for part in parts)
    host = np.arange(5 << 20, dtype="u4")
    source = usmem.asarray(host, queue=first, usm_type=kind, copy=True)
    target = usmem.empty(host.shape, "u4", queue=second)
    (usmem.copy if wait else usmem.copy_async)(target, source)
    del source
    # From a context, the view's queue is made on the device that owns the pointer.
    theirs = dpctl.memory.MemoryUSMDevice(8, queue=dpctl.SyclQueue(second._get_capsule()))
    offer = {**theirs.__sycl_usm_array_interface__, "syclobj": theirs.sycl_context}
    view = usmem.memory.as_usm_memory(SimpleNamespace(__sycl_usm_array_interface__=offer))
    assert view.device == parts[1]
    np.testing.assert_array_equal(usmem.asnumpy(target), host)


def test_events_order_work_both_ways():
    ours, theirs = usmem.Queue(FILTER), dpctl.SyclQueue(FILTER)
    size = 32 << 20
    memory = usmem.memory.MemoryUSMDevice(size, queue=ours)
    view = dpctl.memory.as_usm_memory(memory)
    source, result = np.full(size, 9, "u1"), np.zeros(size, "u1")

    written = theirs.memcpy_async(view, source, size)
    ours.memcpy_async(result, memory, size, [usmem.Event(written)]).wait()
    assert (result == 9).all()

    written = dpctl.SyclEvent(ours.memset_async(memory, 4)._get_capsule())
    theirs.memcpy_async(result, view, size, [written]).wait()
    assert (result == 4).all()


def test_an_event_of_work_that_the_host_did_passes_to_dpctl():
    source, target = bytes(range(8)), bytearray(8)
    event = usmem.Queue(FILTER).memcpy_async(target, source, 8)
    dpctl.SyclEvent(event._get_capsule()).wait()
    assert target == source


@pytest.mark.parametrize("name", HANDLES)
@pytest.mark.parametrize("maker", [usmem, dpctl], ids=["ours", "dpctl's"])
@pytest.mark.parametrize("taker", [usmem, dpctl], ids=["to us", "to dpctl"])
def test_a_capsule_is_used_once(name, maker, taker):
    capsule = HANDLES[name](maker)._get_capsule()
    gc.collect()
    assert f'"Sycl{name}Ref"' in repr(capsule)
    getattr(taker, f"Sycl{name}")(capsule)
    assert f'"used_Sycl{name}Ref"' in repr(capsule)
    with pytest.raises(TypeError, match="only once"):
        getattr(usmem, name)(capsule)
    with pytest.raises(TypeError):
        getattr(dpctl, f"Sycl{name}")(capsule)


@pytest.mark.parametrize("name", HANDLES)
@pytest.mark.parametrize("used", [False, True])
def test_our_capsule_is_freed_once(name, used):
    handle = HANDLES[name](usmem)
    before = sys.getrefcount(handle)
    capsule = handle._get_capsule()
    assert sys.getrefcount(handle) == before + 1
    if used:
        getattr(dpctl, f"Sycl{name}")(capsule)
    del capsule
    assert sys.getrefcount(handle) == before


def test_import_and_the_built_in_cpu_load_no_sycl():
    script = """
        import usmem.memory
        def loaded():
            return "libsycl" in open("/proc/self/maps").read()
        usmem.memory.MemoryUSMHost(8, queue="builtin")
        print(loaded(), usmem.get_devices() != [], loaded())
    """
    assert output_of(script) == "False True True"


def test_objects_may_be_alive_at_exit():
    script = f"""
        import dpctl.memory, usmem.memory
        queue = usmem.Queue(dpctl.SyclQueue("{FILTER}"))
        ours = usmem.memory.MemoryUSMDevice(32 << 20, queue=queue)
        theirs = dpctl.memory.as_usm_memory(ours)
        back = usmem.memory.as_usm_memory(dpctl.memory.MemoryUSMHost(64))
        event, capsule = queue.memset_async(ours, 1), queue._get_capsule()
    """
    assert output_of(script) == ""


@pytest.fixture(scope="module")
def other_runtime(tmp_path_factory):
    path = tmp_path_factory.mktemp("runtime") / "renamed.so"
    command = ["cc", "-shared", "-Wl,-soname,libsycl.so.7", "-xc", "/dev/null", "-o", path]
    subprocess.run(command, check=True)
    return path


@pytest.mark.parametrize("first", ["pass", "usmem.get_devices()"], ids=["before", "after"])
@pytest.mark.parametrize("use", ["usmem.Queue(theirs)", "usmem.memory.as_usm_memory(memory)"])
def test_a_runtime_of_another_soname_is_refused(other_runtime, first, use):
    script = f"""
        import ctypes, dpctl.memory, usmem.memory
        theirs, memory = dpctl.SyclQueue(), dpctl.memory.MemoryUSMHost(8)
        {first}
        ctypes.CDLL("{other_runtime}")
        try:
            {use}
        except Exception as error:
            print(error)
        usmem.memory.MemoryUSMHost(8).memset(1)
    """
    message = output_of(script)
    assert "built for libsycl.so.9" in message
    assert f"holds libsycl.so.7 ({other_runtime})" in message


def test_our_runtime_is_not_loaded_beside_another(other_runtime):
    script = f"""
        import ctypes, usmem
        ctypes.CDLL("{other_runtime}")
        print(usmem.get_devices() != [], "libsycl.so.9" in open("/proc/self/maps").read())
    """
    assert output_of(script) == "True False"
