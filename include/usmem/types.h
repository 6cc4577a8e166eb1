/**
 * @file
 * @defgroup c_types usmem/types.h
 * Statuses and constants that the C interface shares with the table of a back end.
 *
 * Constants travel as `int32_t`, so that a bad value is an error and not undefined behaviour.
 * @{
 */
#ifndef USMEM_TYPES_H
#define USMEM_TYPES_H

#include <stddef.h>
#include <stdint.h>

/** How a call ended: `USMEM_OK`, or a `USMEM_ERROR_` constant. */
typedef int32_t usmem_status;
/** The statuses. */
enum {
  USMEM_OK = 0,                   /**< Success. */
  USMEM_ERROR_INVALID_VALUE = 1,  /**< An argument is null, or has a value that is not allowed. */
  USMEM_ERROR_INVALID_TYPE = 2,   /**< An element type, a cast or a property's type is wrong. */
  USMEM_ERROR_OUT_OF_BOUNDS = 3,  /**< An index or an axis is out of range. */
  USMEM_ERROR_OUT_OF_MEMORY = 4,  /**< The memory could not be allocated. */
  USMEM_ERROR_UNSUPPORTED = 5,    /**< The device or its back end cannot do or answer this. */
  USMEM_ERROR_NO_DEVICE = 6,      /**< No device matches, or its back end is off. */
  USMEM_ERROR_DRIVER = 7,         /**< A call to a driver failed, or queued work did. */
  USMEM_ERROR_DEVICE_LOST = 8,    /**< The device cannot be used again in this process. */
  USMEM_ERROR_BUILD = 9,          /**< A program did not compile. */
  USMEM_ERROR_KERNEL_RANGE = 10,  /**< A kernel cannot run over this range. */
  USMEM_ERROR_KERNEL_LAUNCH = 11, /**< A kernel could not be started. */
  USMEM_ERROR_EXCHANGE = 12,      /**< The protocol that was asked for cannot express the data. */
  USMEM_ERROR_FORKED = 13,        /**< The driver was started before this process forked. */
  USMEM_ERROR_INTERRUPTED = 14,   /**< A wait was ended by Ctrl-C in Python, or by exit. */
  USMEM_ERROR_INTERNAL = 15,      /**< A fault in usmem itself. */
  USMEM_ERROR_FILE = 16,          /**< The system refused a call on a file: see `errno`. */
  USMEM_ERROR_FILE_FORMAT = 17    /**< A file ends before the region that is read does. */
};

/** A kind of memory: a `USMEM_KIND_` constant. */
typedef int32_t usmem_kind;
/** The kinds of memory. */
enum {
  USMEM_KIND_UNKNOWN = 0, /**< Said of an address that a context does not own. */
  USMEM_KIND_DEVICE = 1,  /**< On the device. The host reaches it only on the built-in CPU. */
  USMEM_KIND_SHARED = 2,  /**< For both the host and the device. The driver moves it. */
  USMEM_KIND_HOST = 3     /**< On the host, where the device reaches it too. */
};

/** The bits of a queue's properties. */
enum {
  USMEM_QUEUE_PROFILING = 2, /**< Its events have times. */
  USMEM_QUEUE_IN_ORDER = 4   /**< It reports itself as in order. Every queue runs in order. */
};

/** Whose handle a native handle is: a `USMEM_API_` constant. */
typedef int32_t usmem_api;
/** The APIs, each with its handles for a device, a context, a queue and an event. */
enum {
  USMEM_API_CUDA = 1,   /**< The device's ordinal, `CUcontext`, `CUstream`, `CUevent`. */
  USMEM_API_OPENCL = 2, /**< `cl_device_id`, `cl_context`, `cl_command_queue`, `cl_event`. */
  USMEM_API_SYCL = 3    /**< Pointers to SYCL's `device`, `context`, `queue` and `event`. */
};

#endif
/** @} */
