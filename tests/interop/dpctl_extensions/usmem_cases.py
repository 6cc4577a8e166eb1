"""What the extensions do only on usmem: dpctl would crash, or has no such device or pool."""

import dpctl
import dpctl.memory as dpm
import pytest
from cases import c, cython, pybind11, queue, soon  # noqa: F401

# ruff: noqa: F811


def test_c_raises_for_an_object_of_another_type(c, queue):
    assert c.unchecked_queue(queue) == queue
    for wrong in (None, queue.sycl_context, dpctl.SyclQueue.__new__(dpctl.SyclQueue)):
        with pytest.raises(TypeError, match="Queue"):
            c.unchecked_queue(wrong)


def test_c_returns_memory_to_the_pool(c):
    device = dpctl.SyclDevice()
    own = dpctl.SyclQueue(dpctl.SyclContext([device]), device)
    memory = c.allocate(own, 1, 0, bytes(4096))
    assert c.read_through_scratch(memory) == bytes(4096)
    assert dpctl.pool(own, "device").stats().in_use >= 4096
    del memory
    own.wait()
    assert soon(lambda: dpctl.pool(own, "device").stats().in_use == 0)


def test_c_cannot_give_away_what_python_owns_or_view_beyond_it(c, queue):
    memory = dpm.MemoryUSMHost(8, queue=queue)
    with pytest.raises(ValueError, match="cannot take"):
        c.view(memory, 0, 8, None)
    with pytest.raises(ValueError, match="cannot view"):
        c.view(memory, 0, 1 << 20, memory)


def test_cython_raises_for_none(cython):
    for call in (cython.total, cython.sycl_name, lambda none: cython.ramp(none, 1)):
        with pytest.raises(TypeError, match="NoneType"):
            call(None)


def test_cython_cannot_make_memory_of_a_cdef_class(cython):
    with pytest.raises(TypeError, match="cannot create .*DerivedMemory.* Python subclass"):
        cython.DerivedMemory(8)


def test_cython_raises_for_a_device_that_is_not_sycls(cython):
    with pytest.raises(TypeError, match="SYCL plug-in"):
        cython.sycl_name(dpctl.SyclDevice("builtin"))


def test_pybind11_raises_for_a_device_that_is_not_sycls(pybind11):
    builtin = dpctl.SyclQueue("builtin")
    with pytest.raises(TypeError, match="SYCL plug-in"):
        pybind11.same_queue(builtin)
    with pytest.raises(TypeError, match="SYCL plug-in"):
        pybind11.fill_behind_gate(dpm.MemoryUSMHost(1, queue=builtin), 0, None)


def test_pybind11_converts_an_array_to_memory(pybind11, queue):
    assert pybind11.as_memory(dpctl.full(4, 7, "u1", queue=queue)).tobytes() == b"\7" * 4
    with pytest.raises(ValueError, match="__sycl_usm_array_interface__"):
        pybind11.as_memory("text")


def test_pybind11_gets_a_pointer_while_its_earlier_work_waits(pybind11, queue):
    source = "kernel void add(global uchar* x) { x[get_global_id(0)] += 1; }"
    kernel = dpctl.program.create_program_from_source(queue, source).get_sycl_kernel("add")
    memory = dpm.MemoryUSMDevice(8, queue=queue)
    pybind11.fill_behind_gate(memory, 3, None)
    pybind11.launch(kernel, memory)
    pybind11.open_gate()
    # usmem's own copies wait for what the extension submitted.
    assert memory.tobytes() == b"\4" * 8
