from dpctl._table cimport usmem_dpctl_module


cdef inline object get_device_cached_queue(object key):
    return usmem_dpctl_module("usmem").get_device_cached_queue(key)
