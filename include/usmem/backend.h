/* The table that a back end fills in. Pooling, staging and stride planning live above it.
 *
 * Rules for every operation:
 *  - It may be called from any thread, and never throws. After a failure, last_error() on the
 *    same thread names the driver call and the error.
 *  - A handle keeps its parents alive, so handles may be released in any order.
 *  - One native object has one handle: opening or adopting it again gives the same handle, with
 *    one more reference. Devices live as long as the process.
 *  - A queue runs its work in submission order, and starts it without being flushed.
 *  - The table only grows at its end. An optional operation may be NULL.
 */
#ifndef USMEM_BACKEND_H
#define USMEM_BACKEND_H

#include <usmem/types.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef void* usmem_be_handle;

enum {
  USMEM_BE_BACKEND = 0, /* the back end itself; its handle is NULL */
  USMEM_BE_DEVICE = 1,
  USMEM_BE_CONTEXT = 2,
  USMEM_BE_QUEUE = 3,
  USMEM_BE_EVENT = 4,
  USMEM_BE_PROGRAM = 5,
  USMEM_BE_KERNEL = 6,
  USMEM_BE_BUFFER = 7 /* device memory that has no pointer */
};

/* The answer to a query: text (or bytes), else `count` numbers. Booleans and handles are numbers.
 * It stays valid until the thread's next call to the same back end.
 *
 * Keys. Any other, or one that the back end cannot answer, gives USMEM_ERROR_UNSUPPORTED, with a
 * message that says why.
 *   back end  "devices" (root devices), "notes" (text for `usmem doctor`), and "loss", where other
 *             code can destroy the back end's memory and handles: text that is empty until it has,
 *             and then says so. From then on nothing is released, and no operation is called.
 *             "failures_last" is on if work that fails also fails every later event of its queue
 *   device    each property of dpctl's SyclDevice under its own name, such as "name",
 *             "global_mem_size" and "has_aspect_fp64"; "backend" and "device_type" are text, as
 *             in a filter string; so are the names of enumerators, with spaces between several,
 *             as for "single_fp_config". Also "platform" (a number that is equal within a
 * platform), "platform_name", "platform_vendor", "platform_version", "free_memory", and the
 *             capabilities below, of which an unanswered one is off:
 *               "runs_on_host"          all kinds are host memory, and run_on_host runs the work
 *               "has_only_host_memory"  all kinds are host memory, though a driver runs the work
 *               "has_pointers"          device memory has addresses, not only handles
 *               "allocation_alignment"  the least alignment of an allocation within a slab
 *               "wants_staging"         pageable memory moves faster through host allocations
 *               "shares_default_queue"  other libraries submit to the default queue by default
 *               "guards_shared_size"    shared memory beyond "free_memory" must be refused
 *               "migrates_shared_whole" the host and the device cannot use one shared allocation at
 *                                       once, even in different parts
 *               "waits_to_record_device" record_device may stall the host until the work ends
 *               "kernel_dialect"        "cuda" or "opencl"; unanswered without a compiler
 *               "wants_fixed_grid_width" a kernel's launches must agree in their longest axis
 *               "kernels_reach_any_pointer" also in allocations that are none of their arguments
 *               "kernels_read_pinned"   kernels read pinned host memory where it is
 *               "kernel_parameter_bytes" the most for one launch, if that is more than 1024
 *               "rounds_to_nearest"     kernels' float32 does so, and has infinities and NaNs
 *               "keeps_subnormals"      kernels' float32 does not flush them to zero
 *               "compiler_id"           text that changes when built programs go out of date
 *               "shares_device", "shares_shared", "shares_host": allocate_shareable takes it
 *               "sharing_id"            text that names the device alike in every process
 *               "compiles_opencl_c", "compiles_spirv", "compiles_sycl": build takes it
 *               "dlpack_device_id"
 *               "dlpack_device", "dlpack_shared", "dlpack_host": each kind's DLPack device type
 *   context   "devices"
 *   queue     "context" (a new reference), "device", "properties"
 *   event     "times": when it was submitted, began and completed, in nanoseconds
 *   program   "binary" (bytes that build accepts as USMEM_BE_BINARY); and of an adopted one,
 *             "context" (a new reference) and "device"
 *   kernel    each property of dpctl's SyclKernel under its own name; and of an adopted one,
 *             "program" (a new reference) and "name"
 *   buffer    "context" (a new reference), "size"
 */
typedef struct usmem_be_value {
  const char* text;
  const int64_t* numbers;
  size_t count;
} usmem_be_value;

/* A place in memory: `offset` bytes into what allocate returned as `base`. `pointer` is the same
 * place as an address, or NULL in a buffer. Kind USMEM_KIND_UNKNOWN is pageable host memory. */
typedef struct usmem_be_address {
  usmem_be_handle base;
  size_t offset;
  void* pointer;
  usmem_kind kind;
} usmem_be_address;

typedef struct usmem_be_pointer_info {
  usmem_kind kind;        /* USMEM_KIND_UNKNOWN if the context does not own the pointer */
  usmem_be_handle device; /* NULL if it belongs to no one device */
  void* base;             /* NULL, with size 0, if the driver does not tell */
  size_t size;
} usmem_be_pointer_info;

enum { USMEM_BE_DEFAULT = 1 }; /* open_context, open_queue: the device's default one */
enum { USMEM_BE_WAIT = 1 };    /* copy: return only when it is done */

enum { USMEM_BE_SOURCE = 0, USMEM_BE_INTERMEDIATE = 1 /* SPIR-V, PTX */, USMEM_BE_BINARY = 2 };
/* Fields of a letter, text and a null: 's' the source, 'h' a header's name and then 't' its text,
 * 'n' a kernel's name to register, 'o' an option. Only for a device with "compiles_sycl". */
enum { USMEM_BE_SYCL_SOURCE = 3 };

enum { USMEM_BE_ARG_VALUE = 0, USMEM_BE_ARG_MEMORY = 1, USMEM_BE_ARG_LOCAL = 2 };
typedef struct usmem_be_argument {
  int32_t type;
  size_t size; /* of the value, of the memory from `address` on, or of the local memory */
  const void* value;
  usmem_be_address address;
} usmem_be_argument;

/* Work items, fastest axis first. A local size of 0 leaves the choice to the back end. */
typedef struct usmem_be_range {
  int32_t rank;
  size_t global[3];
  size_t local[3];
} usmem_be_range;

enum { USMEM_BE_SPLIT_EQUALLY = 0, USMEM_BE_SPLIT_BY_COUNTS = 1, USMEM_BE_SPLIT_BY_AFFINITY = 2 };
enum { USMEM_BE_PEER_QUERY, USMEM_BE_PEER_QUERY_ATOMICS, USMEM_BE_PEER_ON, USMEM_BE_PEER_OFF };

/* Work for run_on_host. It returns NULL, or the message of its failure, and frees `data`. */
typedef const char* (*usmem_be_task)(void* data);

typedef struct usmem_backend {
  size_t size; /* sizeof(usmem_backend) where the table was compiled */
  const char* (*last_error)(void);
  /* Loads the driver. A failure's message says why, and what to install. */
  usmem_status (*start)(void);
  usmem_status (*query)(int32_t type, usmem_be_handle object, const char* key, usmem_be_value* out);
  /* Never waits: a released queue still finishes its work. */
  usmem_status (*release)(int32_t type, usmem_be_handle object);

  /* A default context may hold more devices than the one named. */
  usmem_status (*open_context)(const usmem_be_handle* devices, size_t count, uint32_t flags,
                               usmem_be_handle* out);
  /* `flags` holds USMEM_BE_DEFAULT and the USMEM_QUEUE_ bits. */
  usmem_status (*open_queue)(usmem_be_handle context, usmem_be_handle device, uint32_t flags,
                             usmem_be_handle* out);

  /* Aligned to "allocation_alignment". USMEM_ERROR_OUT_OF_MEMORY makes the pool trim and retry. */
  usmem_status (*allocate)(usmem_be_handle context, usmem_be_handle device, usmem_kind kind,
                           size_t size, usmem_be_address* out);
  /* No work is pending on the memory. */
  usmem_status (*free)(usmem_be_handle context, usmem_be_handle device,
                       const usmem_be_address* memory, size_t size);
  usmem_status (*query_pointer)(usmem_be_handle context, const void* pointer,
                                usmem_be_pointer_info* out);

  /* Each side is pageable or of the queue's context, on any of its devices. They do not overlap,
   * and `size` is not 0. */
  usmem_status (*copy)(usmem_be_handle queue, const usmem_be_address* dst,
                       const usmem_be_address* src, size_t size, uint32_t flags);
  usmem_status (*fill)(usmem_be_handle queue, const usmem_be_address* dst, uint8_t value,
                       size_t size);

  /* An event that completes with everything submitted to the queue so far, by anyone. */
  usmem_status (*record)(usmem_be_handle queue, usmem_be_handle* event);
  /* Waits for at most about `timeout_ns`; 0 only looks. Fails if the work failed. */
  usmem_status (*wait)(usmem_be_handle event, int64_t timeout_ns, int32_t* done);
  /* Holds the queue's later work back until the event, which is of the same context. */
  usmem_status (*order_after)(usmem_be_handle queue, usmem_be_handle event);

  /* Everything from here on is optional. */

  /* Borrowed: valid while `object` is. */
  usmem_status (*native)(int32_t type, usmem_be_handle object, usmem_api api, void** out);
  /* Takes its own reference where the API counts them. `device` settles handles that name no
   * device, such as CUDA's default streams, and may be NULL. */
  usmem_status (*adopt)(int32_t type, usmem_api api, void* native, usmem_be_handle device,
                        usmem_be_handle* out);
  /* An event that completes with everything submitted to the device so far, on any queue of any
   * library. */
  usmem_status (*record_device)(usmem_be_handle context, usmem_be_handle device,
                                usmem_be_handle* event);
  usmem_status (*run_on_host)(usmem_be_handle queue, usmem_be_task task, void* data);
  /* Each pitch is at least `width`. */
  usmem_status (*copy_rows)(usmem_be_handle queue, const usmem_be_address* dst, size_t dst_pitch,
                            const usmem_be_address* src, size_t src_pitch, size_t width,
                            size_t rows);
  usmem_status (*prefetch)(usmem_be_handle queue, const usmem_be_address* memory, size_t size);
  usmem_status (*advise)(usmem_be_handle queue, const usmem_be_address* memory, size_t size,
                         int32_t advice);
  usmem_status (*peer)(usmem_be_handle device, usmem_be_handle peer, int32_t action,
                       int32_t* answer);
  /* `values` holds the units per part, the counts, or one of OpenCL's affinity domain bits. */
  usmem_status (*split_device)(usmem_be_handle device, int32_t how, const int64_t* values,
                               size_t count, usmem_be_value* devices);

  /* USMEM_ERROR_BUILD carries the compiler's log. */
  usmem_status (*build)(usmem_be_handle context, usmem_be_handle device, int32_t format,
                        const void* code, size_t size, const char* options,
                        usmem_be_handle* program);
  /* USMEM_ERROR_INVALID_VALUE if the program has no such kernel. */
  usmem_status (*open_kernel)(usmem_be_handle program, const char* name, usmem_be_handle* kernel);
  usmem_status (*launch)(usmem_be_handle queue, usmem_be_handle kernel, const usmem_be_range* range,
                         const usmem_be_argument* arguments, size_t count);

  /* Memory that other processes can map, for the kinds whose "shares_" key is on. It is aligned to
   * 2 MiB, and `size` is rounded up to `mapped_size`. The caller owns the file descriptor, which
   * stands for this memory alone. It lives while any process has a descriptor or a mapping. */
  usmem_status (*allocate_shareable)(usmem_be_handle device, usmem_kind kind, size_t size,
                                     usmem_be_address* out, size_t* mapped_size,
                                     int32_t* descriptor);
  usmem_status (*map_shareable)(usmem_be_handle device, usmem_kind kind, int32_t descriptor,
                                size_t mapped_size, usmem_be_address* out);
  /* No work is pending on the memory. */
  usmem_status (*unmap_shareable)(usmem_be_handle device, const usmem_be_address* memory,
                                  size_t mapped_size);

  /* Graphs, which another library captures from a queue and replays. A back end has all five of
   * these or none. Every operation on a queue under capture is refused, unless it is admitted. */

  /* A number that no other capture has, or 0 if there is none. `native`, unless it is NULL, is a
   * native queue of the same device to ask about in the queue's place. */
  usmem_status (*find_capture)(usmem_be_handle queue, void* native, uint64_t* capture);
  /* Calls release(data) once nothing can replay the queue's capture, or soon if this fails. That
   * may be on a thread of the driver's, where it must not wait or call the back end. */
  usmem_status (*keep_with_capture)(usmem_be_handle queue, void (*release)(void*), void* data);
  /* Until it names another queue or NULL, this thread's copies, fills and launches on this one are
   * captured. None of them waits, or has a pageable side. */
  usmem_status (*admit_to_capture)(usmem_be_handle queue);
  /* Within one capture, holds the queue's later work back until that of `earlier` so far. */
  usmem_status (*order_in_capture)(usmem_be_handle queue, usmem_be_handle earlier);
  /* Between a call with 1 and its call with 0, another library's allocator may run on this thread
   * without invalidating a capture that it knows nothing of. */
  usmem_status (*shield_captures)(int32_t on);

  /* Deletes an object that `adopt` would take, and that other code made with C++'s `new`. */
  usmem_status (*delete_native)(int32_t type, usmem_api api, void* native);
} usmem_backend;

/* What a plug-in exports, under the name "usmem_backend_table". */
typedef const usmem_backend* (*usmem_backend_entry)(void);

#ifdef __cplusplus
}
#endif

#endif
