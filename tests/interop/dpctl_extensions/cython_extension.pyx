# An extension in Cython that knows only dpctl's interface.
# cython: language_level=3

cimport dpctl
cimport dpctl as c_dpctl
cimport dpctl.memory as dpm
cimport dpctl.program as dpp
cimport dpctl.sycl
from dpctl._backend cimport (
    DPCTLContext_Copy,
    DPCTLDevice_Copy,
    DPCTLEvent_Copy,
    DPCTLKernel_Copy,
    DPCTLKernelBundle_Copy,
    DPCTLmalloc_shared,
    DPCTLQueue_Copy,
    DPCTLQueue_Memset,
    DPCTLSyclUSMRef,
    _queue_property_type,
)
from libcpp.string cimport string

import dpctl

cdef extern from "sycl/sycl.hpp":
    """
    std::string name_of(const sycl::device& d) { return d.get_info<sycl::info::device::name>(); }
    sycl::queue* queue_like(const sycl::queue& q) {
      return new sycl::queue(q.get_context(), q.get_device());
    }
    """
    string name_of(const dpctl.sycl.device&)
    dpctl.sycl.queue* queue_like(const dpctl.sycl.queue&)


def copies(dpctl.SyclQueue queue, dpctl.SyclEvent event):
    cdef dpctl.SyclQueue same = dpctl.SyclQueue._create(DPCTLQueue_Copy(queue.get_queue_ref()))
    assert same.equals(queue)
    return (
        same,
        dpctl.SyclContext._create(DPCTLContext_Copy(queue.get_sycl_context().get_context_ref())),
        dpctl.SyclDevice._create(DPCTLDevice_Copy(queue.get_sycl_device().get_device_ref())),
        dpctl.SyclEvent._create(DPCTLEvent_Copy(event.get_event_ref())),
    )


def kernel_copies(dpp.SyclProgram program, dpp.SyclKernel kernel):
    return (
        dpp.SyclProgram._create(DPCTLKernelBundle_Copy(program.get_program_ref())),
        dpp.SyclKernel._create(DPCTLKernel_Copy(kernel.get_kernel_ref()), "renamed"),
    )


def default_queues():
    cdef dpctl.SyclDevice device = dpctl.select_default_device()
    cdef dpctl.SyclContext context = dpctl.SyclContext(device)
    return (
        dpctl.SyclQueue._create_from_context_and_device(context, device),
        dpctl.SyclQueue._create_from_context_and_device(
            context, device, _queue_property_type._IN_ORDER
        ),
    )


def listings():
    return (
        c_dpctl.get_devices(),
        c_dpctl.get_devices(backend="all", device_type="gpu"),
        c_dpctl.get_num_devices(),
        c_dpctl.get_composite_devices(),
        c_dpctl.get_platforms(),
    )


cdef class DerivedMemory(dpm._Memory):
    pass


def ramp(dpctl.SyclQueue queue, size_t size):
    cdef unsigned char* values = <unsigned char*>DPCTLmalloc_shared(size, queue.get_queue_ref())
    for i in range(size):
        values[i] = i
    return dpm._Memory.create_from_usm_pointer_size_qref(
        <DPCTLSyclUSMRef>values, size, queue.get_queue_ref()
    )


def tail(dpm._Memory memory, Py_ssize_t start):
    return dpm._Memory.create_from_usm_pointer_size_qref(
        <DPCTLSyclUSMRef>(<char*>memory.get_data_ptr() + start),
        memory.nbytes - start,
        memory.queue.get_queue_ref(),
        memory_owner=memory,
    )


def total(dpm.MemoryUSMShared memory):
    cdef unsigned char* values = <unsigned char*>memory._memory_ptr
    cdef Py_ssize_t i, size = memory.nbytes
    cdef long result = 0
    assert memory.get_data_ptr() == memory._memory_ptr and memory.queue.get_queue_ref() != NULL
    with nogil:
        for i in range(size):
            result += values[i]
    return result


def describe(dpm._Memory memory):
    cdef dpctl.SyclContext context = memory.queue.get_sycl_context()
    return (
        dpm._Memory.get_pointer_type(memory.get_data_ptr(), context),
        <int>dpm._Memory.get_pointer_type_enum(memory.get_data_ptr(), context),
        dpm._Memory.get_pointer_device(memory.get_data_ptr(), context),
        memory.refobj,
        memory.get_opaque_ptr() != NULL,
    )


def start_fill(dpm._Memory memory, unsigned char value):
    return dpctl.SyclEvent._create(
        DPCTLQueue_Memset(memory.queue.get_queue_ref(), memory.get_data_ptr(), value, memory.nbytes)
    )


def sycl_name(dpctl.SyclDevice device):
    return name_of(dpctl.sycl.unwrap_device(device.get_device_ref())[0]).decode()


def sycl_queue_like(dpctl.SyclQueue queue):
    cdef dpctl.sycl.queue* made = queue_like(dpctl.sycl.unwrap_queue(queue.get_queue_ref())[0])
    return dpctl.SyclQueue._create(dpctl.sycl.wrap_queue(made))
