/* The C interface of usmem. Link with -lusmem, or with usmem::usmem in CMake.
 *
 * Rules for every function:
 *  - It may be called from any thread. One that can fail returns a status; usmem_last_error() then
 *    says why, and its outputs are left as they were.
 *  - A null handle or pointer is USMEM_ERROR_INVALID_VALUE, unless a comment allows it.
 *  - A handle that comes through an output parameter is the caller's to release, unless it is said
 *    to be borrowed. Devices live as long as the process, and need no release.
 *  - Handles keep their parents alive, so any order of release is safe. Releasing null does
 * nothing. Releasing never waits: memory stays as it is until the work queued on it is complete.
 *  - Devices, contexts and queues are the same object exactly when their handles are equal.
 *  - A `release` callback is called exactly once, on any thread, even if the call fails.
 */
#ifndef USMEM_USMEM_H
#define USMEM_USMEM_H

#include <usmem/types.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Grows when functions are added. A change that breaks callers changes the library's soname. */
#define USMEM_ABI_VERSION 3

typedef struct usmem_device_s* usmem_device;
typedef struct usmem_context_s* usmem_context;
typedef struct usmem_queue_s* usmem_queue;
typedef struct usmem_event_s* usmem_event;
typedef struct usmem_array_s* usmem_array;
typedef struct usmem_program_s* usmem_program;
typedef struct usmem_kernel_s* usmem_kernel;

/* An owning view of bytes. It is a value, so that allocating needs nothing from the heap. All zeros
 * is null. Assignment moves it: use usmem_memory_retain for a second reference. */
typedef struct usmem_memory {
  void* opaque[6];
} usmem_memory;

typedef void (*usmem_release_fn)(void* owner);

/* Versions and errors */

/* At least the USMEM_ABI_VERSION of any header whose functions the loaded library has. */
int32_t usmem_abi_version(void);
const char* usmem_version(void);
/* The message of this thread's latest failure, until its next; empty if there has been none. */
const char* usmem_last_error(void);
/* "USMEM_ERROR_OUT_OF_MEMORY" and so on. */
const char* usmem_status_name(usmem_status status);

/* Devices. A list or text is borrowed until this thread next calls the same function. */

usmem_status usmem_get_devices(const usmem_device** devices, size_t* count);
/* `filter` is like "cuda:gpu:0" or "gpu,builtin"; NULL gives the default device. */
usmem_status usmem_device_select(const char* filter, usmem_device* out);
/* USMEM_OK if the back end works; else the message says why not, and what to install. */
usmem_status usmem_backend_check(const char* name);
/* `key` is the name of a property of Python's Device: "name", "filter_string", "global_mem_size",
 * "has_aspect_fp64". USMEM_ERROR_UNSUPPORTED if the back end cannot answer. */
usmem_status usmem_device_text(usmem_device device, const char* key, const char** out);
usmem_status usmem_device_number(usmem_device device, const char* key, int64_t* out);
usmem_status usmem_device_numbers(usmem_device device, const char* key, const int64_t** values,
                                  size_t* count);

/* `values` holds the compute units of each part, the parts' counts, or an OpenCL affinity bit. */
enum { USMEM_SPLIT_EQUALLY = 0, USMEM_SPLIT_BY_COUNTS = 1, USMEM_SPLIT_BY_AFFINITY = 2 };
usmem_status usmem_device_split(usmem_device device, int32_t how, const int64_t* values,
                                size_t value_count, const usmem_device** parts, size_t* count);
/* Gives NULL for a root device. */
usmem_status usmem_device_parent(usmem_device device, usmem_device* out);
usmem_status usmem_device_can_access_peer(usmem_device device, usmem_device peer, int32_t* out);
usmem_status usmem_device_set_peer_access(usmem_device device, usmem_device peer, int32_t enabled);

/* Contexts, queues and events */

/* A NULL device is the default device. */
usmem_status usmem_context_default(usmem_device device, usmem_context* out);
usmem_status usmem_context_create(const usmem_device* devices, size_t count, usmem_context* out);
/* The list is borrowed until this thread's next call. */
usmem_status usmem_context_devices(usmem_context context, const usmem_device** devices,
                                   size_t* count);
void usmem_context_retain(usmem_context context);
void usmem_context_release(usmem_context context);

/* The device's cached queue. A NULL device is the default device. */
usmem_status usmem_queue_default(usmem_device device, usmem_queue* out);
/* A NULL device is the context's first, or the default device; a NULL context is the device's
 * default one. `properties` holds USMEM_QUEUE_ bits. */
usmem_status usmem_queue_create(usmem_context context, usmem_device device, uint32_t properties,
                                usmem_queue* out);
usmem_status usmem_queue_device(usmem_queue queue, usmem_device* out);
usmem_status usmem_queue_context(usmem_queue queue, usmem_context* borrowed);
usmem_status usmem_queue_properties(usmem_queue queue, uint32_t* out);
usmem_status usmem_queue_wait(usmem_queue queue);
/* Holds later work back until `depends`, which may be of any back end. The event, here and in each
 * _async function, may be NULL if it is not wanted. */
usmem_status usmem_queue_barrier(usmem_queue queue, const usmem_event* depends, size_t count,
                                 usmem_event* event);
void usmem_queue_retain(usmem_queue queue);
void usmem_queue_release(usmem_queue queue);

usmem_status usmem_event_wait(usmem_event event);
usmem_status usmem_event_is_complete(usmem_event event, int32_t* out);
/* Waits, then gives nanoseconds on the device's clock. Needs USMEM_QUEUE_PROFILING. */
usmem_status usmem_event_times(usmem_event event, int64_t* submitted, int64_t* started,
                               int64_t* ended);
void usmem_event_retain(usmem_event event);
void usmem_event_release(usmem_event event);

/* Native handles, which are borrowed; <usmem/types.h> lists each API's. */

usmem_status usmem_device_native(usmem_device device, usmem_api api, void** out);
usmem_status usmem_context_native(usmem_context context, usmem_api api, void** out);
/* From then on, waiting for the queue covers the work that others submit to it. */
usmem_status usmem_queue_native(usmem_queue queue, usmem_api api, void** out);
/* Gives NULL for work that was complete when its call returned. */
usmem_status usmem_event_native(usmem_event event, usmem_api api, void** out);
/* The cl_mem of memory that has no address, and the offset into it. Waits for pending work. */
usmem_status usmem_memory_native(const usmem_memory* memory, usmem_api api, void** buffer,
                                 size_t* offset);

/* `device` settles handles that name none, such as CUDA's default streams, and may be NULL. Where
 * the API counts references, one is taken; else the native object must outlive its use. */
usmem_status usmem_device_adopt(usmem_api api, void* native, usmem_device* out);
usmem_status usmem_context_adopt(usmem_api api, void* native, usmem_device device,
                                 usmem_context* out);
usmem_status usmem_queue_adopt(usmem_api api, void* native, usmem_device device, usmem_queue* out);
usmem_status usmem_event_adopt(usmem_api api, void* native, usmem_device device, usmem_event* out);

/* Memory */

/* From the pool. `alignment` is 0 for the default of 64 or more, or a power of two up to 2 MiB. */
usmem_status usmem_allocate(usmem_queue queue, usmem_kind kind, size_t size, size_t alignment,
                            usmem_memory* out);
/* Views memory of the queue's context or, with a NULL queue, ordinary host memory. `release` may
 * be NULL; it gets `owner` once the last view has gone and its queued work is complete. */
usmem_status usmem_memory_wrap(usmem_queue queue, void* pointer, size_t size, int32_t readonly,
                               usmem_release_fn release, void* owner, usmem_memory* out);
usmem_status usmem_memory_retain(const usmem_memory* memory, usmem_memory* out);
usmem_status usmem_memory_slice(const usmem_memory* memory, size_t offset, size_t size,
                                usmem_memory* out);
/* Leaves `memory` null. */
void usmem_memory_release(usmem_memory* memory);

typedef struct usmem_memory_info {
  size_t size;
  usmem_kind kind;
  int32_t readonly;
  int32_t host_accessible;
  usmem_queue queue;     /* borrowed */
  usmem_context context; /* borrowed */
  usmem_device device;
} usmem_memory_info;
usmem_status usmem_memory_describe(const usmem_memory* memory, usmem_memory_info* out);

/* The address, ready for use: holds `consumer`'s later work back until the work pending on the
 * memory is complete or, with a NULL consumer, waits for it. */
usmem_status usmem_memory_pointer(const usmem_memory* memory, usmem_queue consumer, void** out);

/* These wait. Copies behave as memmove, and work between any two devices. */
usmem_status usmem_memory_read(const usmem_memory* memory, void* host, size_t size);
usmem_status usmem_memory_write(const usmem_memory* memory, const void* host, size_t size);
usmem_status usmem_memory_copy(const usmem_memory* dst, const usmem_memory* src, size_t size);
usmem_status usmem_memory_fill(const usmem_memory* memory, uint8_t value);
usmem_status usmem_memory_prefetch(const usmem_memory* memory, usmem_queue queue);
usmem_status usmem_memory_advise(const usmem_memory* memory, usmem_queue queue, int32_t advice);

/* Here and for arrays, a NULL queue is that of the operand that is on a device. */
usmem_status usmem_memory_copy_async(const usmem_memory* dst, const usmem_memory* src, size_t size,
                                     usmem_queue queue, const usmem_event* depends, size_t count,
                                     usmem_event* event);
usmem_status usmem_memory_fill_async(const usmem_memory* memory, uint8_t value, usmem_queue queue,
                                     const usmem_event* depends, size_t count, usmem_event* event);

/* Memory by address, from the same pools. usmem_free takes NULL, and refuses any other address
 * than a live one from usmem_malloc. */
usmem_status usmem_malloc(usmem_queue queue, usmem_kind kind, size_t size, size_t alignment,
                          void** out);
usmem_status usmem_free(void* pointer);
/* Waits. Each side is memory of the queue's context, or ordinary host memory. */
usmem_status usmem_memcpy(usmem_queue queue, void* dst, const void* src, size_t size);
/* The same without the wait. Host memory must stay until the event completes. */
usmem_status usmem_memcpy_async(usmem_queue queue, void* dst, const void* src, size_t size,
                                const usmem_event* depends, size_t count, usmem_event* event);

typedef struct usmem_pointer_info {
  usmem_kind kind;     /* USMEM_KIND_UNKNOWN if the context does not own the pointer */
  usmem_device device; /* NULL if it belongs to no one device */
  void* base;          /* NULL, with size 0, if the driver does not tell */
  size_t size;
} usmem_pointer_info;
usmem_status usmem_pointer_describe(usmem_context context, const void* pointer,
                                    usmem_pointer_info* out);

/* Pools: one for each context, device and kind */

#define USMEM_NO_LIMIT SIZE_MAX
typedef struct usmem_pool_info {
  size_t in_use;   /* bytes in live allocations */
  size_t reserved; /* bytes taken from the driver */
  size_t peak;     /* the highest in_use */
  uint64_t allocations;
  uint64_t driver_allocations;
  size_t limit;  /* caps `reserved` */
  size_t budget; /* free slabs beyond this many bytes go back to the driver */
} usmem_pool_info;
usmem_status usmem_pool_describe(usmem_queue queue, usmem_kind kind, usmem_pool_info* out);
usmem_status usmem_pool_set_limit(usmem_queue queue, usmem_kind kind, size_t limit);
usmem_status usmem_pool_set_budget(usmem_queue queue, usmem_kind kind, size_t budget);
/* Returns every wholly free slab to the driver. `freed` may be NULL. */
usmem_status usmem_pool_trim(usmem_queue queue, usmem_kind kind, size_t* freed);

/* Profiles and checks */

typedef struct usmem_profile_s* usmem_profile;
#define USMEM_PROFILE_EVENTS 200000
/* Records the whole process until it is stopped or released. At most `max_events` are kept singly;
 * totals and peaks cover all. USMEM_PROFILE_EVENTS suits most programs. */
usmem_status usmem_profile_start(size_t max_events, usmem_profile* out);
usmem_status usmem_profile_stop(usmem_profile profile);
enum {
  USMEM_PROFILE_SUMMARY = 0,
  USMEM_PROFILE_HTML = 1,
  USMEM_PROFILE_PERFETTO = 2,
  USMEM_PROFILE_JSON = 3
};
/* Of a profile that has stopped. The text lives as long as the profile. */
usmem_status usmem_profile_text(usmem_profile profile, int32_t format, const char** borrowed);
void usmem_profile_retain(usmem_profile profile);
void usmem_profile_release(usmem_profile profile);

/* Looks at every guard and all freed memory now, and gives the number of faults since the process
 * began. USMEM_ERROR_UNSUPPORTED unless USMEM_CHECK is set. */
usmem_status usmem_check_memory(size_t* faults);

/* Arrays. Strides and offsets count bytes; NULL strides mean C order. */

typedef int32_t usmem_dtype;
enum {
  USMEM_BOOL,
  USMEM_INT8,
  USMEM_INT16,
  USMEM_INT32,
  USMEM_INT64,
  USMEM_UINT8,
  USMEM_UINT16,
  USMEM_UINT32,
  USMEM_UINT64,
  USMEM_FLOAT16,
  USMEM_FLOAT32,
  USMEM_FLOAT64,
  USMEM_COMPLEX64,
  USMEM_COMPLEX128,
  USMEM_BFLOAT16,
  USMEM_FLOAT8_E3M4,
  USMEM_FLOAT8_E4M3,
  USMEM_FLOAT8_E4M3B11FNUZ,
  USMEM_FLOAT8_E4M3FN,
  USMEM_FLOAT8_E4M3FNUZ,
  USMEM_FLOAT8_E5M2,
  USMEM_FLOAT8_E5M2FNUZ,
  USMEM_FLOAT8_E8M0FNU,
  USMEM_SWAPPED = 0x100 /* or-ed in: not in this machine's byte order */
};

typedef int32_t usmem_order;
enum { USMEM_ORDER_C = 'C', USMEM_ORDER_F = 'F', USMEM_ORDER_KEEP = 'K' /* for clone only */ };

usmem_status usmem_array_allocate(usmem_queue queue, usmem_kind kind, usmem_dtype dtype,
                                  size_t ndim, const int64_t* shape, usmem_order order,
                                  usmem_array* out);
/* `offset` leads to the element at index zero. Every element must lie within the memory. */
usmem_status usmem_array_view(const usmem_memory* memory, int64_t offset, usmem_dtype dtype,
                              size_t ndim, const int64_t* shape, const int64_t* strides,
                              usmem_array* out);
/* As usmem_memory_wrap; `data` is the element at index zero. */
usmem_status usmem_array_wrap(usmem_queue queue, void* data, usmem_dtype dtype, size_t ndim,
                              const int64_t* shape, const int64_t* strides, int32_t readonly,
                              usmem_release_fn release, void* owner, usmem_array* out);
void usmem_array_retain(usmem_array array);
void usmem_array_release(usmem_array array);

/* Its pointers are borrowed from the array. */
typedef struct usmem_array_info {
  usmem_dtype dtype;
  int64_t itemsize;
  size_t ndim;
  const int64_t* shape;
  const int64_t* strides;
  int64_t size; /* elements */
  int64_t offset;
  const usmem_memory* memory; /* NULL for a region of a file */
  int32_t c_contiguous;
  int32_t f_contiguous;
} usmem_array_info;
usmem_status usmem_array_describe(usmem_array array, usmem_array_info* out);
/* The element at index zero, as for usmem_memory_pointer. */
usmem_status usmem_array_pointer(usmem_array array, usmem_queue consumer, void** out);

/* Views of the same memory. None of them copies: a reshape that would have to is an error. */
usmem_status usmem_array_permute(usmem_array array, size_t ndim, const int64_t* axes,
                                 usmem_array* out);
usmem_status usmem_array_reshape(usmem_array array, size_t ndim, const int64_t* shape,
                                 usmem_array* out);
/* `length` elements of one axis from index `start`; `step` may be negative. */
usmem_status usmem_array_slice(usmem_array array, size_t axis, int64_t start, int64_t length,
                               int64_t step, usmem_array* out);
usmem_status usmem_array_reinterpret(usmem_array array, usmem_dtype dtype, usmem_array* out);

/* numpy.copyto within one type: any strides and devices, broadcasting, overlap, byte order. */
usmem_status usmem_array_copy(usmem_array dst, usmem_array src, usmem_queue queue);
usmem_status usmem_array_copy_async(usmem_array dst, usmem_array src, usmem_queue queue,
                                    const usmem_event* depends, size_t count, usmem_event* event);
/* A new array with the same values. A NULL queue is the array's own. */
usmem_status usmem_array_clone(usmem_array array, usmem_queue queue, usmem_kind kind,
                               usmem_order order, usmem_array* out);
/* `element` holds one value of the array's type, and `size` is its size. */
usmem_status usmem_array_fill(usmem_array array, const void* element, size_t size);

/* Conversion: a copy that changes the type, scales and shifts, with the same bits on every device.
 * docs/arrays.md has the rules. A cast that is not allowed is USMEM_ERROR_INVALID_TYPE, and a scale
 * or bias that does not fit is USMEM_ERROR_INVALID_VALUE. Nothing is written in either case. */

typedef int32_t usmem_casting; /* as in NumPy */
enum { USMEM_CASTING_NO, USMEM_CASTING_SAFE, USMEM_CASTING_SAME_KIND, USMEM_CASTING_UNSAFE };

/* Set `size`, and leave zero whatever is not wanted. The struct may grow at its end. It and its
 * lists are read only during the call. NULL asks for nothing. */
typedef struct usmem_conversion {
  size_t size; /* sizeof(usmem_conversion) */
  usmem_casting casting;
  int32_t saturate; /* clamp, where an integer would wrap or a float overflow */
  /* src * scale + bias. Each has no values, one, or one for each index of `axis`. Either permits
   * any cast between real types. */
  const double* scale;
  size_t scale_count;
  const double* bias;
  size_t bias_count;
  int64_t axis; /* of the destination; a negative one counts from the end */
} usmem_conversion;

/* As usmem_array_copy and usmem_array_copy_async. */
usmem_status usmem_array_convert(usmem_array dst, usmem_array src,
                                 const usmem_conversion* conversion, usmem_queue queue);
usmem_status usmem_array_convert_async(usmem_array dst, usmem_array src,
                                       const usmem_conversion* conversion, usmem_queue queue,
                                       const usmem_event* depends, size_t count,
                                       usmem_event* event);
/* As usmem_array_clone, in another type. Naming it permits the cast. */
usmem_status usmem_array_astype(usmem_array array, usmem_dtype dtype,
                                const usmem_conversion* conversion, usmem_queue queue,
                                usmem_kind kind, usmem_order order, usmem_array* out);

/* Files */

enum {
  USMEM_ERROR_FILE = 16,       /* the system refused a call; errno has the cause */
  USMEM_ERROR_FILE_FORMAT = 17 /* the file ends before the region that is read does */
};

/* A region of a regular file, whose element at index zero is at `offset`. It has no memory: it can
 * be described and viewed, and be the source or the destination of any function that copies, and
 * other functions refuse it. A new array made from it goes by default to the default device.
 *
 * The descriptor is borrowed, and must stay open while the array or a view of it is used. Its
 * position is left alone. A pipe, O_DIRECT, or writing under O_APPEND is USMEM_ERROR_INVALID_VALUE.
 * A copy with a file is complete when its call returns, even an _async one. Writing touches only
 * the elements' own bytes, makes the file longer if need be, and does not flush it to the disk. */
usmem_status usmem_array_from_file(int descriptor, int64_t offset, usmem_dtype dtype, size_t ndim,
                                   const int64_t* shape, const int64_t* strides, usmem_array* out);

/* Many arrays in one call. All are checked before anything is written, and the message of a failure
 * gives the position of the one at fault. */

/* usmem_array_convert for each of `count` pairs, as if every source were read first. Destinations
 * that share bytes, and a scale or bias, are USMEM_ERROR_INVALID_VALUE. */
usmem_status usmem_array_copy_many(const usmem_array* dsts, const usmem_array* srcs, size_t count,
                                   const usmem_conversion* conversion, usmem_queue queue);
usmem_status usmem_array_copy_many_async(const usmem_array* dsts, const usmem_array* srcs,
                                         size_t count, const usmem_conversion* conversion,
                                         usmem_queue queue, const usmem_event* depends,
                                         size_t depends_count, usmem_event* event);
/* NumPy's stack and concatenate, of arrays of one type that may lie anywhere. The new array is in C
 * order, on `queue` or else the first array's. No arrays, or shapes that do not fit, are
 * USMEM_ERROR_INVALID_VALUE; an axis that is out of range is USMEM_ERROR_OUT_OF_BOUNDS. */
usmem_status usmem_array_stack(const usmem_array* arrays, size_t count, int64_t axis,
                               usmem_queue queue, usmem_kind kind, usmem_array* out);
usmem_status usmem_array_concat(const usmem_array* arrays, size_t count, int64_t axis,
                                usmem_queue queue, usmem_kind kind, usmem_array* out);
/* The same into `dst`, which has the result's shape, and whose type permits the cast. */
usmem_status usmem_array_stack_into(usmem_array dst, const usmem_array* arrays, size_t count,
                                    int64_t axis, const usmem_conversion* conversion,
                                    usmem_queue queue);
usmem_status usmem_array_concat_into(usmem_array dst, const usmem_array* arrays, size_t count,
                                     int64_t axis, const usmem_conversion* conversion,
                                     usmem_queue queue);

/* Rows of a table, chosen along one axis by `indices`: integers of any type, shape and place, which
 * are never altered. Negative ones count from the end. The rows have the table's shape, with that
 * of the indices in place of the axis. An index or an axis that is out of range is
 * USMEM_ERROR_OUT_OF_BOUNDS, and nothing is written. Each function waits. */

/* NumPy's take. The new array is in C order, on `queue` or else the table's. */
usmem_status usmem_array_take(usmem_array table, usmem_array indices, int64_t axis,
                              usmem_queue queue, usmem_kind kind, usmem_array* out);
/* The same into `dst`, which has the rows' shape, and whose type permits the cast. */
usmem_status usmem_array_take_into(usmem_array dst, usmem_array table, usmem_array indices,
                                   int64_t axis, const usmem_conversion* conversion,
                                   usmem_queue queue);
/* usmem_array_convert from `values` to the rows. Where a row is named twice, the last wins. */
usmem_status usmem_array_put(usmem_array table, usmem_array indices, usmem_array values,
                             int64_t axis, const usmem_conversion* conversion, usmem_queue queue);

/* DLPack and Arrow. Include their own headers for the structs. */

struct DLManagedTensor;
struct DLManagedTensorVersioned;
struct ArrowSchema;
struct ArrowArray;
struct ArrowDeviceArray;

/* `consumer` is as for usmem_memory_pointer. The tensor's deleter releases it. */
usmem_status usmem_array_to_dlpack(usmem_array array, usmem_queue consumer,
                                   struct DLManagedTensorVersioned** out);
usmem_status usmem_array_to_dlpack_legacy(usmem_array array, usmem_queue consumer,
                                          struct DLManagedTensor** out);
/* Calls the tensor's deleter exactly once, even on failure. `producer` has the work that writes
 * the data; NULL stands for the device's default queue. */
usmem_status usmem_array_from_dlpack(struct DLManagedTensorVersioned* tensor, usmem_queue producer,
                                     usmem_array* out);
usmem_status usmem_array_from_dlpack_legacy(struct DLManagedTensor* tensor, usmem_queue producer,
                                            usmem_array* out);

/* For one contiguous axis of integers or IEEE floats. The caller releases both structs. */
usmem_status usmem_array_to_arrow(usmem_array array, struct ArrowSchema* schema,
                                  struct ArrowArray* column);
usmem_status usmem_array_to_arrow_device(usmem_array array, struct ArrowSchema* schema,
                                         struct ArrowDeviceArray* column);
/* A read-only view. Moves from `column`, even on failure; `schema` stays the caller's. */
usmem_status usmem_array_from_arrow(const struct ArrowSchema* schema, struct ArrowArray* column,
                                    usmem_array* out);
usmem_status usmem_array_from_arrow_device(const struct ArrowSchema* schema,
                                           struct ArrowDeviceArray* column, usmem_array* out);

/* Sharing between processes of one user on one machine */

/* Only this memory can be shared: any kind on the built-in CPU, and device memory on CUDA. It is
 * aligned to 2 MiB, comes from no pool, and holds a file descriptor. */
usmem_status usmem_allocate_shareable(usmem_queue queue, usmem_kind kind, size_t size,
                                      usmem_memory* out);

/* Send the first `size` bytes by any means. They hold no pointer and need no release. */
typedef struct usmem_share_handle {
  size_t size;
  unsigned char bytes[1280];
} usmem_share_handle;
/* These wait for pending work. The handle opens for as long as this process holds the memory. */
usmem_status usmem_memory_share(const usmem_memory* memory, usmem_share_handle* out);
usmem_status usmem_array_share(usmem_array array, usmem_share_handle* out);
/* The result stays valid whatever becomes of the exporter. Memory opens as an array of bytes, and
 * an array as the memory from its lowest to its highest element. A stale, truncated or altered
 * handle is USMEM_ERROR_INVALID_VALUE. */
usmem_status usmem_memory_open_shared(const void* bytes, size_t size, usmem_memory* out);
usmem_status usmem_array_open_shared(const void* bytes, size_t size, usmem_array* out);

/* Programs and kernels */

/* OpenCL C, or CUDA C++ on a CUDA queue; and SPIR-V or PTX. */
enum { USMEM_CODE_SOURCE = 0, USMEM_CODE_INTERMEDIATE = 1 };
/* `options` may be NULL. The message of USMEM_ERROR_BUILD holds the compiler's log. */
usmem_status usmem_program_build(usmem_queue queue, int32_t format, const void* code, size_t size,
                                 const char* options, usmem_program* out);
void usmem_program_retain(usmem_program program);
void usmem_program_release(usmem_program program);

usmem_status usmem_kernel_open(usmem_program program, const char* name, usmem_kernel* out);
/* `key` is the name of a property of Python's kernels: "num_args", "work_group_size". */
usmem_status usmem_kernel_number(usmem_kernel kernel, const char* key, int64_t* out);
void usmem_kernel_retain(usmem_kernel kernel);
void usmem_kernel_release(usmem_kernel kernel);

enum {
  USMEM_ARGUMENT_VALUE = 0,  /* `size` bytes at `data` */
  USMEM_ARGUMENT_MEMORY = 1, /* `data` points to a usmem_memory */
  USMEM_ARGUMENT_ARRAY = 2, /* `data` is a usmem_array; the kernel gets its element at index zero */
  USMEM_ARGUMENT_LOCAL = 3  /* `size` bytes of local memory */
};
typedef struct usmem_argument {
  int32_t type;
  const void* data;
  size_t size;
} usmem_argument;

/* Work items, slowest axis first, as in SYCL. With local[0] of 0, the back end chooses. */
typedef struct usmem_range {
  size_t rank;
  size_t global[3];
  size_t local[3];
} usmem_range;

/* Memory among the arguments stays alive, and counts as in use, until the kernel ends. */
usmem_status usmem_kernel_launch(usmem_kernel kernel, usmem_queue queue, const usmem_range* range,
                                 const usmem_argument* arguments, size_t argument_count,
                                 const usmem_event* depends, size_t count, usmem_event* event);

#ifdef __cplusplus
}
#endif

#endif
