cimport cython

from dpctl._backend cimport DPCTLSyclContextRef
from dpctl._table cimport USMEM_DPCTL_CONTEXT, usmem_dpctl_reference, usmem_dpctl_take


@cython.final
cdef extern class usmem.SyclContext [object usmem_cython_SyclContext, check_size ignore]:
    @staticmethod
    cdef inline SyclContext _create(DPCTLSyclContextRef reference):
        return usmem_dpctl_take(USMEM_DPCTL_CONTEXT, reference, NULL)

    cdef inline DPCTLSyclContextRef get_context_ref(self) except NULL:
        return <DPCTLSyclContextRef>usmem_dpctl_reference(USMEM_DPCTL_CONTEXT, self)

    cdef inline bint equals(self, SyclContext other) except -1:
        return self == other
