/**
 * @file
 * @defgroup c_backend usmem/backend.h
 * The table that a back end fills in. Pooling, staging and stride planning live above it.
 *
 * These rules hold for every operation.
 *
 * - It may be called from any thread, and never throws. It returns a status. After a failure,
 *   `last_error` on the same thread names the driver call and the error.
 * - A handle that an operation gives is the caller's to release, unless it is said to be borrowed.
 *   A handle keeps its parents alive, so handles may be released in any order.
 * - One native object has one handle: opening or adopting it again gives the same handle, with one
 *   more reference. Devices live as long as the process.
 * - A queue runs its work in submission order, and starts it without being flushed.
 * - The table only grows at its end. An optional operation may be NULL.
 *
 * @{
 */
#ifndef USMEM_BACKEND_H
#define USMEM_BACKEND_H

#include <usmem/types.h>

#ifdef __cplusplus
extern "C" {
#endif

/** An object of a back end. What it points to is the back end's choice. */
typedef void* usmem_be_handle;

/** The types of object. */
enum {
  USMEM_BE_BACKEND = 0, /**< The back end itself, whose handle is NULL. */
  USMEM_BE_DEVICE = 1,  /**< A device or a sub-device. */
  USMEM_BE_CONTEXT = 2, /**< From `open_context` or `adopt`. */
  USMEM_BE_QUEUE = 3,   /**< From `open_queue` or `adopt`. */
  USMEM_BE_EVENT = 4,   /**< From `record`, `record_device` or `adopt`. */
  USMEM_BE_PROGRAM = 5, /**< From `build` or `adopt`. */
  USMEM_BE_KERNEL = 6,  /**< From `open_kernel` or `adopt`. */
  USMEM_BE_BUFFER = 7   /**< Device memory that has no pointer. */
};

/**
 * The answer to a query: text (or bytes), else `count` numbers. Booleans and handles are numbers.
 * It stays valid until the thread's next call to the same back end.
 *
 * These are the keys for each type of object. Any other key, or one that the back end cannot
 * answer, gives `USMEM_ERROR_UNSUPPORTED`, with a message that says why.
 *
 * - Back end: "devices" (root devices); "notes" (text for `usmem doctor`); "failures_last", which
 *   is on if work that fails also fails every later event of its queue; and "loss", where other
 *   code can destroy the back end's memory and handles. That is text that is empty until this has
 *   happened, and then says so. From then on nothing is released, and no operation is called.
 * - Device: each property of dpctl's `SyclDevice` under its own name, such as "name",
 *   "global_mem_size" and "has_aspect_fp64". "backend" and "device_type" are text, as in a filter
 *   string. So are the names of enumerators, with spaces between several, as for
 *   "single_fp_config". Also "platform" (a number that is equal within a platform),
 *   "platform_name", "platform_vendor", "platform_version", "free_memory", and the capabilities
 *   below.
 * - Context: "devices".
 * - Queue: "context" (a new reference), "device", "properties".
 * - Event: "times", which is when it was submitted, began and completed, in nanoseconds.
 * - Program: "binary" (bytes that `build` accepts as `USMEM_BE_BINARY`); and of an adopted one,
 *   "context" (a new reference) and "device".
 * - Kernel: each property of dpctl's `SyclKernel` under its own name; and of an adopted one,
 *   "program" (a new reference) and "name".
 * - Buffer: "context" (a new reference), "size".
 *
 * A device's capabilities follow. One that is not answered is off.
 *
 * - "runs_on_host": all kinds are host memory, and `run_on_host` runs the work.
 * - "has_only_host_memory": all kinds are host memory, though a driver runs the work.
 * - "has_pointers": device memory has addresses, not only handles.
 * - "allocation_alignment": the least alignment of an allocation within a slab.
 * - "wants_staging": pageable memory moves faster through host allocations.
 * - "shares_default_queue": other libraries submit to the default queue by default.
 * - "guards_shared_size": shared memory beyond "free_memory" must be refused.
 * - "migrates_shared_whole": the host and the device cannot use one shared allocation at once, even
 *   in different parts.
 * - "waits_to_record_device": `record_device` may stall the host until the work ends.
 * - "kernel_dialect": "cuda" or "opencl"; unanswered without a compiler.
 * - "wants_fixed_grid_width": a kernel's launches must agree in their longest axis.
 * - "kernels_reach_any_pointer": also in allocations that are none of their arguments.
 * - "kernels_read_pinned": kernels read pinned host memory where it is.
 * - "kernel_parameter_bytes": the most for one launch, if that is more than 1024.
 * - "rounds_to_nearest": kernels' float32 does so, and has infinities and NaNs.
 * - "keeps_subnormals": kernels' float32 does not flush them to zero.
 * - "compiler_id": text that changes when built programs go out of date.
 * - "shares_device", "shares_shared", "shares_host": `allocate_shareable` takes that kind.
 * - "sharing_id": text that names the device alike in every process.
 * - "compiles_opencl_c", "compiles_spirv", "compiles_sycl": `build` takes that code.
 * - "dlpack_device_id": the device's number in DLPack.
 * - "dlpack_device", "dlpack_shared", "dlpack_host": each kind's DLPack device type.
 */
typedef struct usmem_be_value {
  const char* text;       /**< NULL if the answer is numbers. */
  const int64_t* numbers; /**< Used if there is no text. */
  size_t count;           /**< The bytes of the text, or how many numbers there are. */
} usmem_be_value;

/** A place in memory. */
typedef struct usmem_be_address {
  usmem_be_handle base; /**< The `base` that `allocate` gave. */
  size_t offset;        /**< The bytes from there to this place. */
  void* pointer;        /**< The same place as an address, or NULL in a buffer. */
  usmem_kind kind;      /**< `USMEM_KIND_UNKNOWN` is pageable host memory. */
} usmem_be_address;

/** What `query_pointer` tells. */
typedef struct usmem_be_pointer_info {
  usmem_kind kind;        /**< `USMEM_KIND_UNKNOWN` if the context does not own the pointer. */
  usmem_be_handle device; /**< NULL if it belongs to no one device. */
  void* base;             /**< The start of its allocation. NULL if the driver does not tell. */
  size_t size;            /**< The allocation's size in bytes. 0 if the driver does not tell. */
} usmem_be_pointer_info;

/** The flag of `open_context` and `open_queue`. */
enum { USMEM_BE_DEFAULT = 1 /**< Give the device's default one. */ };
/** The flag of `copy`. */
enum { USMEM_BE_WAIT = 1 /**< Return only when it is done. */ };

/** The formats of `build`. */
enum {
  USMEM_BE_SOURCE = 0,       /**< OpenCL C, or CUDA C++. */
  USMEM_BE_INTERMEDIATE = 1, /**< SPIR-V, or PTX. */
  USMEM_BE_BINARY = 2,       /**< What a program's "binary" key gave. */
  /**
   * Only for a device with "compiles_sycl". The code is a row of fields, each a letter, text and a
   * null: `s` the source, `h` a header's name and then `t` its text, `n` a kernel's name to
   * register, `o` an option.
   */
  USMEM_BE_SYCL_SOURCE = 3
};

/** The types of a usmem_be_argument. */
enum {
  USMEM_BE_ARG_VALUE = 0,  /**< `size` bytes at `value`. */
  USMEM_BE_ARG_MEMORY = 1, /**< The memory at `address`. */
  USMEM_BE_ARG_LOCAL = 2   /**< `size` bytes of local memory. */
};

/** One argument of a kernel. */
typedef struct usmem_be_argument {
  int32_t type;      /**< A `USMEM_BE_ARG_` constant. */
  size_t size;       /**< Of the value, of the memory from `address` on, or of the local memory. */
  const void* value; /**< For a value. */
  usmem_be_address address; /**< For memory. */
} usmem_be_argument;

/** The work items of a launch, with the fastest axis first. */
typedef struct usmem_be_range {
  int32_t rank;     /**< The number of axes: 1, 2 or 3. */
  size_t global[3]; /**< The work items along each axis. */
  size_t local[3];  /**< Those of one group. 0 leaves the choice to the back end. */
} usmem_be_range;

/** How `split_device` divides a device. */
enum {
  USMEM_BE_SPLIT_EQUALLY = 0,    /**< The one value is the compute units of each part. */
  USMEM_BE_SPLIT_BY_COUNTS = 1,  /**< Each value is the compute units of one part. */
  USMEM_BE_SPLIT_BY_AFFINITY = 2 /**< The one value is a bit of OpenCL's affinity domains. */
};

/** The actions of `peer`. */
enum {
  USMEM_BE_PEER_QUERY,         /**< Ask whether access is possible. */
  USMEM_BE_PEER_QUERY_ATOMICS, /**< Ask whether atomic operations are. */
  USMEM_BE_PEER_ON,            /**< Allow access. */
  USMEM_BE_PEER_OFF            /**< End it. */
};

/**
 * Work for `run_on_host`.
 * @param data What was passed with the task, which frees it.
 * @return NULL, or the message of its failure.
 */
typedef const char* (*usmem_be_task)(void* data);

/** The operations of a back end. */
typedef struct usmem_backend {
  /** `sizeof(usmem_backend)` where the table was compiled. */
  size_t size;
  /** Returns the message of this thread's latest failure. */
  const char* (*last_error)(void);
  /** Loads the driver. A failure's message says why, and what to install. */
  usmem_status (*start)(void);
  /**
   * Answers `key` about `object`, whose `type` is `USMEM_BE_DEVICE` or the like. usmem_be_value
   * lists the keys.
   */
  usmem_status (*query)(int32_t type, usmem_be_handle object, const char* key, usmem_be_value* out);
  /**
   * Gives up a reference to `object`, of that `type`. It never waits: a released queue still
   * finishes its work.
   */
  usmem_status (*release)(int32_t type, usmem_be_handle object);
  /**
   * Gives a context of `count` devices. `flags` is `USMEM_BE_DEFAULT` or 0. A default context may
   * hold more devices than the one named.
   */
  usmem_status (*open_context)(const usmem_be_handle* devices, size_t count, uint32_t flags,
                               usmem_be_handle* out);
  /**
   * Gives a queue for a device of the context. `flags` holds `USMEM_BE_DEFAULT` and the
   * `USMEM_QUEUE_` bits.
   */
  usmem_status (*open_queue)(usmem_be_handle context, usmem_be_handle device, uint32_t flags,
                             usmem_be_handle* out);
  /**
   * Allocates `size` bytes, aligned to "allocation_alignment". `USMEM_ERROR_OUT_OF_MEMORY` makes
   * the pool trim itself and try again.
   */
  usmem_status (*allocate)(usmem_be_handle context, usmem_be_handle device, usmem_kind kind,
                           size_t size, usmem_be_address* out);
  /** Frees what `allocate` gave, with the same `size`. No work is pending on the memory. */
  usmem_status (*free)(usmem_be_handle context, usmem_be_handle device,
                       const usmem_be_address* memory, size_t size);
  /** Finds what memory of the context an address is in. */
  usmem_status (*query_pointer)(usmem_be_handle context, const void* pointer,
                                usmem_be_pointer_info* out);
  /**
   * Queues a copy of `size` bytes, which is not 0. Each side is pageable or of the queue's context,
   * on any of its devices, and they do not overlap. `flags` is `USMEM_BE_WAIT` or 0.
   */
  usmem_status (*copy)(usmem_be_handle queue, const usmem_be_address* dst,
                       const usmem_be_address* src, size_t size, uint32_t flags);
  /** Queues the setting of `size` bytes to `value`. */
  usmem_status (*fill)(usmem_be_handle queue, const usmem_be_address* dst, uint8_t value,
                       size_t size);
  /** Gives an event that completes with everything submitted to the queue so far, by anyone. */
  usmem_status (*record)(usmem_be_handle queue, usmem_be_handle* event);
  /**
   * Waits for at most about `timeout_ns`, and says whether the event is `done`. A timeout of 0 only
   * looks. Fails if the work failed.
   */
  usmem_status (*wait)(usmem_be_handle event, int64_t timeout_ns, int32_t* done);
  /** Holds the queue's later work back until the event, which is of the same context. */
  usmem_status (*order_after)(usmem_be_handle queue, usmem_be_handle event);
  /**
   * Gives the object's handle in `api`, borrowed while `object` lives. This operation and all that
   * follow it are optional.
   */
  usmem_status (*native)(int32_t type, usmem_be_handle object, usmem_api api, void** out);
  /**
   * Gives the object for a native handle, and takes a reference of its own where the API counts
   * them. `device` is for handles that name no device, such as CUDA's default streams, and may be
   * NULL.
   */
  usmem_status (*adopt)(int32_t type, usmem_api api, void* native, usmem_be_handle device,
                        usmem_be_handle* out);
  /**
   * Gives an event that completes with everything submitted to the device so far, on any queue of
   * any library.
   */
  usmem_status (*record_device)(usmem_be_handle context, usmem_be_handle device,
                                usmem_be_handle* event);
  /** Queues `task(data)`, to run on the host. */
  usmem_status (*run_on_host)(usmem_be_handle queue, usmem_be_task task, void* data);
  /**
   * Queues a copy of `rows` rows of `width` bytes. A pitch is the bytes from one row to the next,
   * and is at least `width`.
   */
  usmem_status (*copy_rows)(usmem_be_handle queue, const usmem_be_address* dst, size_t dst_pitch,
                            const usmem_be_address* src, size_t src_pitch, size_t width,
                            size_t rows);
  /** Queues a hint to move `size` bytes to the queue's device. */
  usmem_status (*prefetch)(usmem_be_handle queue, const usmem_be_address* memory, size_t size);
  /** Passes the driver's own number `advice` on, for `size` bytes. */
  usmem_status (*advise)(usmem_be_handle queue, const usmem_be_address* memory, size_t size,
                         int32_t advice);
  /** Does a `USMEM_BE_PEER_` action for the device's access to `peer`. A query sets `answer`. */
  usmem_status (*peer)(usmem_be_handle device, usmem_be_handle peer, int32_t action,
                       int32_t* answer);
  /**
   * Gives the handles of sub-devices. `how` is a `USMEM_BE_SPLIT_` constant, which says what the
   * `count` values mean.
   */
  usmem_status (*split_device)(usmem_be_handle device, int32_t how, const int64_t* values,
                               size_t count, usmem_be_value* devices);
  /**
   * Builds `size` bytes of code, whose `format` is `USMEM_BE_SOURCE` or the like. The message of
   * `USMEM_ERROR_BUILD` holds the compiler's log.
   */
  usmem_status (*build)(usmem_be_handle context, usmem_be_handle device, int32_t format,
                        const void* code, size_t size, const char* options,
                        usmem_be_handle* program);
  /** Finds a kernel by name. Fails with `USMEM_ERROR_INVALID_VALUE` if there is none. */
  usmem_status (*open_kernel)(usmem_be_handle program, const char* name, usmem_be_handle* kernel);
  /** Queues a kernel over a range, with `count` arguments. */
  usmem_status (*launch)(usmem_be_handle queue, usmem_be_handle kernel, const usmem_be_range* range,
                         const usmem_be_argument* arguments, size_t count);
  /**
   * Allocates memory that other processes can map, for the kinds whose "shares_" key is on. It is
   * aligned to 2 MiB, and `size` is rounded up to `mapped_size`. The caller owns the file
   * descriptor, which stands for this memory alone. The memory lives while any process has a
   * descriptor or a mapping.
   */
  usmem_status (*allocate_shareable)(usmem_be_handle device, usmem_kind kind, size_t size,
                                     usmem_be_address* out, size_t* mapped_size,
                                     int32_t* descriptor);
  /** Maps the memory that a descriptor from `allocate_shareable` stands for. */
  usmem_status (*map_shareable)(usmem_be_handle device, usmem_kind kind, int32_t descriptor,
                                size_t mapped_size, usmem_be_address* out);
  /** Unmaps what either of the two above gave. No work is pending on the memory. */
  usmem_status (*unmap_shareable)(usmem_be_handle device, const usmem_be_address* memory,
                                  size_t mapped_size);
  /**
   * Gives the number of the queue's capture, which no other capture has, or 0 if there is none.
   * `native`, unless it is NULL, is a native queue of the same device to ask about in the queue's
   * place.
   *
   * This and the next four serve graphs, which another library captures from a queue and replays. A
   * back end has all five or none. Every operation on a queue under capture is refused, unless it
   * is admitted.
   */
  usmem_status (*find_capture)(usmem_be_handle queue, void* native, uint64_t* capture);
  /**
   * Calls `release(data)` once nothing can replay the queue's capture, or soon if this fails. That
   * may be on a thread of the driver's, where it must not wait or call the back end.
   */
  usmem_status (*keep_with_capture)(usmem_be_handle queue, void (*release)(void*), void* data);
  /**
   * Until it names another queue or NULL, this thread's copies, fills and launches on this queue
   * are captured. None of them waits, or has a pageable side.
   */
  usmem_status (*admit_to_capture)(usmem_be_handle queue);
  /** Within one capture, holds the queue's later work back until that of `earlier` so far. */
  usmem_status (*order_in_capture)(usmem_be_handle queue, usmem_be_handle earlier);
  /**
   * Between a call with 1 and its call with 0, another library's allocator may run on this thread
   * without invalidating a capture that it knows nothing of.
   */
  usmem_status (*shield_captures)(int32_t on);
  /** Deletes an object that `adopt` would take, and that other code made with C++'s `new`. */
  usmem_status (*delete_native)(int32_t type, usmem_api api, void* native);
} usmem_backend;

/**
 * What a plug-in exports, under the name "usmem_backend_table".
 * @return Its table, which lives as long as the process.
 */
typedef const usmem_backend* (*usmem_backend_entry)(void);

#ifdef __cplusplus
}
#endif

#endif
/** @} */
