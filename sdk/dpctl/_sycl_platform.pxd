from dpctl._table cimport usmem_dpctl_module


cdef inline list get_platforms():
    return usmem_dpctl_module("usmem").get_platforms()
