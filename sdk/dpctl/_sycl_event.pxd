cimport cython

from dpctl._backend cimport DPCTLSyclEventRef
from dpctl._table cimport USMEM_DPCTL_EVENT, usmem_dpctl_reference, usmem_dpctl_take


@cython.final
cdef extern class usmem.SyclEvent [object usmem_cython_SyclEvent, check_size ignore]:
    @staticmethod
    cdef inline SyclEvent _create(DPCTLSyclEventRef reference):
        return usmem_dpctl_take(USMEM_DPCTL_EVENT, reference, NULL)

    cdef inline DPCTLSyclEventRef get_event_ref(self) except NULL:
        return <DPCTLSyclEventRef>usmem_dpctl_reference(USMEM_DPCTL_EVENT, self)
