cimport cython

from dpctl._backend cimport DPCTLSyclKernelBundleRef, DPCTLSyclKernelRef
from dpctl._table cimport (
    USMEM_DPCTL_KERNEL,
    USMEM_DPCTL_PROGRAM,
    usmem_dpctl_reference,
    usmem_dpctl_take,
)


@cython.final
cdef extern class usmem.program.SyclKernel [object usmem_cython_SyclKernel, check_size ignore]:
    @staticmethod
    cdef inline SyclKernel _create(DPCTLSyclKernelRef reference, str name):
        encoded = name.encode()
        return usmem_dpctl_take(USMEM_DPCTL_KERNEL, reference, encoded)

    cdef inline DPCTLSyclKernelRef get_kernel_ref(self) except NULL:
        return <DPCTLSyclKernelRef>usmem_dpctl_reference(USMEM_DPCTL_KERNEL, self)

@cython.final
cdef extern class usmem.program.SyclProgram [object usmem_cython_SyclProgram, check_size ignore]:
    @staticmethod
    cdef inline SyclProgram _create(DPCTLSyclKernelBundleRef reference):
        return usmem_dpctl_take(USMEM_DPCTL_PROGRAM, reference, NULL)

    cdef inline DPCTLSyclKernelBundleRef get_program_ref(self) except NULL:
        return <DPCTLSyclKernelBundleRef>usmem_dpctl_reference(USMEM_DPCTL_PROGRAM, self)
