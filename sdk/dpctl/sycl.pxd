# The sycl:: objects behind references, on devices of the SYCL plug-in. This needs C++.

from dpctl._backend cimport (
    DPCTLSyclContextRef,
    DPCTLSyclDeviceRef,
    DPCTLSyclEventRef,
    DPCTLSyclQueueRef,
)
from dpctl._table cimport (
    USMEM_DPCTL_CONTEXT,
    USMEM_DPCTL_DEVICE,
    USMEM_DPCTL_EVENT,
    USMEM_DPCTL_QUEUE,
    usmem_dpctl_sycl_object,
)

cdef extern from "sycl/sycl.hpp" namespace "sycl":
    cdef cppclass device:
        pass
    cdef cppclass context:
        pass
    cdef cppclass queue:
        void wait() except + nogil
    cdef cppclass event:
        void wait() except + nogil
    cdef cppclass kernel:
        pass
    cdef cppclass executable_kernel_bundle "sycl::kernel_bundle<sycl::bundle_state::executable>":
        pass

# Neither way copies. Unwrapping raises TypeError for a device that is not SYCL's.

cdef inline DPCTLSyclQueueRef wrap_queue(const queue* native) noexcept nogil:
    return <DPCTLSyclQueueRef><void*>native

cdef inline queue* unwrap_queue(DPCTLSyclQueueRef reference) except NULL:
    return <queue*>usmem_dpctl_sycl_object(USMEM_DPCTL_QUEUE, reference)

cdef inline DPCTLSyclDeviceRef wrap_device(const device* native) noexcept nogil:
    return <DPCTLSyclDeviceRef><void*>native

cdef inline device* unwrap_device(DPCTLSyclDeviceRef reference) except NULL:
    return <device*>usmem_dpctl_sycl_object(USMEM_DPCTL_DEVICE, reference)

cdef inline DPCTLSyclContextRef wrap_context(const context* native) noexcept nogil:
    return <DPCTLSyclContextRef><void*>native

cdef inline context* unwrap_context(DPCTLSyclContextRef reference) except NULL:
    return <context*>usmem_dpctl_sycl_object(USMEM_DPCTL_CONTEXT, reference)

cdef inline DPCTLSyclEventRef wrap_event(const event* native) noexcept nogil:
    return <DPCTLSyclEventRef><void*>native

cdef inline event* unwrap_event(DPCTLSyclEventRef reference) except NULL:
    return <event*>usmem_dpctl_sycl_object(USMEM_DPCTL_EVENT, reference)
