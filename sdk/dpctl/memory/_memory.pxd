cimport cython

from dpctl._backend cimport DPCTLSyclQueueRef, DPCTLSyclUSMRef, _usm_type
from dpctl._sycl_context cimport SyclContext
from dpctl._sycl_device cimport SyclDevice
from dpctl._sycl_queue cimport SyclQueue
from dpctl._table cimport (
    usmem_dpctl_pointer,
    usmem_dpctl_pointer_device,
    usmem_dpctl_pointer_type,
    usmem_dpctl_shared_ptr,
    usmem_dpctl_size,
)


cdef extern class usmem.memory._Memory [object usmem_cython_Memory, check_size ignore]:
    # As Memory_Make. Cython finds a static method that has a default in the class's
    # __pyx_vtable__, where usmem has put this one first.
    @staticmethod
    cdef object create_from_usm_pointer_size_qref(
        DPCTLSyclUSMRef USMRef, Py_ssize_t nbytes, DPCTLSyclQueueRef QRef, object memory_owner=*
    )

    @staticmethod
    cdef inline _usm_type get_pointer_type_enum(DPCTLSyclUSMRef p, SyclContext ctx) except *:
        return <_usm_type>usmem_dpctl_pointer_type(p, ctx.get_context_ref())

    @staticmethod
    cdef inline bytes get_pointer_type(DPCTLSyclUSMRef p, SyclContext ctx):
        kind = usmem_dpctl_pointer_type(p, ctx.get_context_ref())
        return (b"unknown", b"device", b"shared", b"host")[kind]

    @staticmethod
    cdef inline SyclDevice get_pointer_device(DPCTLSyclUSMRef p, SyclContext ctx):
        return usmem_dpctl_pointer_device(p, ctx.get_context_ref())

    # As Memory_GetUsmPointer and Memory_GetOpaquePointer.
    cdef inline DPCTLSyclUSMRef get_data_ptr(self) except NULL:
        return <DPCTLSyclUSMRef>usmem_dpctl_pointer(self)

    cdef inline void* get_opaque_ptr(self) except? NULL:
        return usmem_dpctl_shared_ptr(self)

    # dpctl's fields. They cannot be set, and need the GIL. Cython does not inherit C properties,
    # so each class below has them again.
    @property
    cdef inline DPCTLSyclUSMRef _memory_ptr(self) except NULL:
        return <DPCTLSyclUSMRef>usmem_dpctl_pointer(self)

    @property
    cdef inline Py_ssize_t nbytes(self) except -1:
        return <Py_ssize_t>usmem_dpctl_size(self)

    @property
    cdef inline SyclQueue queue(self):
        return (<object>self).queue

    @property
    cdef inline object refobj(self):
        return (<object>self).reference_obj

@cython.final
cdef extern class usmem.memory.MemoryUSMDevice(_Memory) [
    object usmem_cython_MemoryUSMDevice, check_size ignore
]:
    @property
    cdef inline DPCTLSyclUSMRef _memory_ptr(self) except NULL:
        return <DPCTLSyclUSMRef>usmem_dpctl_pointer(self)

    @property
    cdef inline Py_ssize_t nbytes(self) except -1:
        return <Py_ssize_t>usmem_dpctl_size(self)

    @property
    cdef inline SyclQueue queue(self):
        return (<object>self).queue

    @property
    cdef inline object refobj(self):
        return (<object>self).reference_obj

@cython.final
cdef extern class usmem.memory.MemoryUSMShared(_Memory) [
    object usmem_cython_MemoryUSMShared, check_size ignore
]:
    @property
    cdef inline DPCTLSyclUSMRef _memory_ptr(self) except NULL:
        return <DPCTLSyclUSMRef>usmem_dpctl_pointer(self)

    @property
    cdef inline Py_ssize_t nbytes(self) except -1:
        return <Py_ssize_t>usmem_dpctl_size(self)

    @property
    cdef inline SyclQueue queue(self):
        return (<object>self).queue

    @property
    cdef inline object refobj(self):
        return (<object>self).reference_obj

@cython.final
cdef extern class usmem.memory.MemoryUSMHost(_Memory) [
    object usmem_cython_MemoryUSMHost, check_size ignore
]:
    @property
    cdef inline DPCTLSyclUSMRef _memory_ptr(self) except NULL:
        return <DPCTLSyclUSMRef>usmem_dpctl_pointer(self)

    @property
    cdef inline Py_ssize_t nbytes(self) except -1:
        return <Py_ssize_t>usmem_dpctl_size(self)

    @property
    cdef inline SyclQueue queue(self):
        return (<object>self).queue

    @property
    cdef inline object refobj(self):
        return (<object>self).reference_obj
