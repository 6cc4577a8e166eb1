cimport cython

from dpctl._backend cimport DPCTLSyclDeviceRef
from dpctl._table cimport USMEM_DPCTL_DEVICE, usmem_dpctl_reference, usmem_dpctl_take


@cython.final
cdef extern class usmem.SyclDevice [object usmem_cython_SyclDevice, check_size ignore]:
    @staticmethod
    cdef inline SyclDevice _create(DPCTLSyclDeviceRef reference):
        return usmem_dpctl_take(USMEM_DPCTL_DEVICE, reference, NULL)

    cdef inline DPCTLSyclDeviceRef get_device_ref(self) except NULL:
        return <DPCTLSyclDeviceRef>usmem_dpctl_reference(USMEM_DPCTL_DEVICE, self)

    cdef inline bint equals(self, SyclDevice other) except -1:
        return self == other
