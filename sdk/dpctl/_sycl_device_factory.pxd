from dpctl._sycl_device cimport SyclDevice
from dpctl._table cimport usmem_dpctl_module


cdef inline SyclDevice select_default_device():
    return usmem_dpctl_module("usmem").select_default_device()


cdef inline SyclDevice select_cpu_device():
    return usmem_dpctl_module("usmem").select_cpu_device()


cdef inline SyclDevice select_gpu_device():
    return usmem_dpctl_module("usmem").select_gpu_device()


cdef inline SyclDevice select_accelerator_device():
    return usmem_dpctl_module("usmem").select_accelerator_device()


cdef inline bint has_cpu_devices() except -1:
    return usmem_dpctl_module("usmem").has_cpu_devices()


cdef inline bint has_gpu_devices() except -1:
    return usmem_dpctl_module("usmem").has_gpu_devices()


cdef inline bint has_accelerator_devices() except -1:
    return usmem_dpctl_module("usmem").has_accelerator_devices()


cdef inline list get_devices(backend="all", device_type="all"):
    return usmem_dpctl_module("usmem").get_devices(backend, device_type)


cdef inline int get_num_devices(backend="all", device_type="all") except -1:
    return usmem_dpctl_module("usmem").get_num_devices(backend, device_type)


cdef inline list get_composite_devices():
    return usmem_dpctl_module("usmem").get_composite_devices()
