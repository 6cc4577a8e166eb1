cimport cython

from dpctl._backend cimport DPCTLSyclQueueRef
from dpctl._sycl_context cimport SyclContext
from dpctl._sycl_device cimport SyclDevice
from dpctl._table cimport USMEM_DPCTL_QUEUE, usmem_dpctl_reference, usmem_dpctl_take


@cython.final
cdef extern class usmem.SyclQueue [object usmem_cython_SyclQueue, check_size ignore]:
    # Cython finds a static method that has a default in the class's __pyx_vtable__, where
    # usmem has put this one first.
    @staticmethod
    cdef SyclQueue _create_from_context_and_device(SyclContext ctx, SyclDevice dev, int props=*)

    @staticmethod
    cdef inline SyclQueue _create(DPCTLSyclQueueRef reference):
        return usmem_dpctl_take(USMEM_DPCTL_QUEUE, reference, NULL)

    cdef inline DPCTLSyclQueueRef get_queue_ref(self) except NULL:
        return <DPCTLSyclQueueRef>usmem_dpctl_reference(USMEM_DPCTL_QUEUE, self)

    cdef inline bint equals(self, SyclQueue other) except -1:
        return self == other

    cdef inline SyclContext get_sycl_context(self):
        return (<object>self).context

    cdef inline SyclDevice get_sycl_device(self):
        return (<object>self).device
