# `cimport dpctl`, for usmem's classes.
#
# They are not Cython's, so their C methods are inline functions, and a cdef class cannot derive
# from them. Their other methods and properties are reached through Python. A method whose name
# begins with _create takes its reference over, and one that begins with get_ lends it.

from dpctl._backend cimport *
from dpctl._sycl_context cimport *
from dpctl._sycl_device cimport *
from dpctl._sycl_device_factory cimport *
from dpctl._sycl_event cimport *
from dpctl._sycl_platform cimport *
from dpctl._sycl_queue cimport *
from dpctl._sycl_queue_manager cimport *
