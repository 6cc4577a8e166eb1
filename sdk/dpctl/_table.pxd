# What the other declarations call. Extensions have no need of it.

cdef extern from "dpctl_capi.h":
    """
    #define usmem_dpctl_reference(type, object) USMEM_DPCTL_CALL(reference, type, object)
    #define usmem_dpctl_sycl_object(type, ref) USMEM_DPCTL_CALL(sycl_object, type, ref)
    #define usmem_dpctl_take(type, ref, name) USMEM_DPCTL_CALL(take, type, ref, name)
    #define usmem_dpctl_of_memory(function, memory) USMEM_DPCTL_CALL(memory_##function, memory)
    #define usmem_dpctl_pointer(memory) usmem_dpctl_of_memory(pointer, memory)
    #define usmem_dpctl_shared_ptr(memory) usmem_dpctl_of_memory(shared_ptr, memory)
    #define usmem_dpctl_size(memory) usmem_dpctl_of_memory(size, memory)
    #define usmem_dpctl_pointer_type(pointer, ref) USMEM_DPCTL_CALL(pointer_type, pointer, ref)
    #define usmem_dpctl_pointer_device(pointer, ref) USMEM_DPCTL_CALL(pointer_device, pointer, ref)
    """
    enum:
        USMEM_DPCTL_DEVICE
        USMEM_DPCTL_CONTEXT
        USMEM_DPCTL_QUEUE
        USMEM_DPCTL_EVENT
        USMEM_DPCTL_PROGRAM
        USMEM_DPCTL_KERNEL

    void* usmem_dpctl_reference(int type, object) except NULL
    void* usmem_dpctl_sycl_object(int type, void* reference) except NULL
    object usmem_dpctl_take(int type, void* reference, const char* name)
    void* usmem_dpctl_pointer(object memory) except NULL
    void* usmem_dpctl_shared_ptr(object memory) except? NULL
    size_t usmem_dpctl_size(object memory) except? 0
    int usmem_dpctl_pointer_type(void* pointer, void* context) except -1
    object usmem_dpctl_pointer_device(void* pointer, void* context)

cdef extern from "Python.h":
    object usmem_dpctl_module "PyImport_ImportModule"(const char* name)
