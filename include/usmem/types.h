/* Status codes and enumerations shared by the C interface and the back-end table. */
#ifndef USMEM_TYPES_H
#define USMEM_TYPES_H

#include <stddef.h>
#include <stdint.h>

/* Enumerations travel as int32_t, so that a bad value is an error and not undefined behaviour. */
typedef int32_t usmem_status;
enum {
  USMEM_OK = 0,
  USMEM_ERROR_INVALID_VALUE = 1,
  USMEM_ERROR_INVALID_TYPE = 2,
  USMEM_ERROR_OUT_OF_BOUNDS = 3,
  USMEM_ERROR_OUT_OF_MEMORY = 4,
  USMEM_ERROR_UNSUPPORTED = 5,
  USMEM_ERROR_NO_DEVICE = 6,
  USMEM_ERROR_DRIVER = 7,
  USMEM_ERROR_DEVICE_LOST = 8,
  USMEM_ERROR_BUILD = 9,
  USMEM_ERROR_KERNEL_RANGE = 10,
  USMEM_ERROR_KERNEL_LAUNCH = 11,
  USMEM_ERROR_EXCHANGE = 12, /* the data cannot be expressed in the protocol asked for */
  USMEM_ERROR_FORKED = 13,
  USMEM_ERROR_INTERRUPTED = 14,
  USMEM_ERROR_INTERNAL = 15
};

typedef int32_t usmem_kind;
enum { USMEM_KIND_UNKNOWN = 0, USMEM_KIND_DEVICE = 1, USMEM_KIND_SHARED = 2, USMEM_KIND_HOST = 3 };

/* Bits of a queue's properties. */
enum { USMEM_QUEUE_PROFILING = 2, USMEM_QUEUE_IN_ORDER = 4 };

/* Whose handle a native handle is. */
typedef int32_t usmem_api;
enum {
  USMEM_API_CUDA = 1,   /* device ordinal, CUcontext, CUstream, CUevent */
  USMEM_API_OPENCL = 2, /* cl_device_id, cl_context, cl_command_queue, cl_event, cl_mem */
  USMEM_API_SYCL = 3    /* pointers to sycl::device, sycl::context, sycl::queue, sycl::event */
};

#endif
