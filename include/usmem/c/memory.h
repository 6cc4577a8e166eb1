/**
 * @file
 * @defgroup c_memory usmem/c/memory.h
 * Allocating, viewing and copying bytes.
 * @{
 */
#ifndef USMEM_C_MEMORY_H
#define USMEM_C_MEMORY_H

#include <usmem/c/library.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * Allocates memory from a pool. Its contents are unspecified.
 * @param queue Gives the device and the context, and becomes the memory's queue.
 * @param kind Device, shared or host memory.
 * @param size The size in bytes.
 * @param alignment A power of two up to 2 MiB, or 0 for the default, which is at least 64.
 * @param[out] out The memory, for the caller to release.
 * @retval USMEM_ERROR_OUT_OF_MEMORY There is no room, the pool's limit is reached, or the device
 *   has no memory of this kind.
 * @retval USMEM_ERROR_INVALID_VALUE The alignment is not allowed.
 */
usmem_status usmem_allocate(usmem_queue queue, usmem_kind kind, size_t size, size_t alignment,
                            usmem_memory* out);

/**
 * Views memory that the caller allocated.
 * @param queue A queue of the context that the memory belongs to, or NULL for ordinary host memory.
 * @param pointer The first byte.
 * @param size The size in bytes.
 * @param readonly Whether usmem must refuse to write to the memory.
 * @param release Called once the last view has gone and its queued work is complete. It may be
 *   NULL.
 * @param owner What `release` is given.
 * @param[out] out The view, for the caller to release.
 * @retval USMEM_ERROR_INVALID_VALUE The bytes are not within one allocation of the queue's context.
 */
usmem_status usmem_memory_wrap(usmem_queue queue, void* pointer, size_t size, int32_t readonly,
                               usmem_release_fn release, void* owner, usmem_memory* out);

/**
 * Makes a second reference to memory.
 * @param memory The memory.
 * @param[out] out The reference, for the caller to release.
 * @return `USMEM_OK`, or one of the errors that any function can give.
 */
usmem_status usmem_memory_retain(const usmem_memory* memory, usmem_memory* out);

/**
 * Views part of some memory.
 * @param memory The memory.
 * @param offset Where the part starts, in bytes.
 * @param size Its size in bytes.
 * @param[out] out The view, for the caller to release. It keeps the whole allocation alive.
 * @retval USMEM_ERROR_INVALID_VALUE The part is not within the memory.
 */
usmem_status usmem_memory_slice(const usmem_memory* memory, size_t offset, size_t size,
                                usmem_memory* out);

/**
 * Gives up a reference, and leaves it null. It never waits, and cannot fail.
 * @param memory The reference. Nothing happens if it is NULL, or null already.
 */
void usmem_memory_release(usmem_memory* memory);

/** What usmem_memory_describe() tells. */
typedef struct usmem_memory_info {
  size_t size;             /**< In bytes. */
  usmem_kind kind;         /**< Ordinary host memory that is wrapped counts as host memory. */
  int32_t readonly;        /**< Whether usmem refuses to write to it. */
  int32_t host_accessible; /**< Whether the host may use its address. */
  usmem_queue queue;       /**< Runs its work when no queue is named. Borrowed. */
  usmem_context context;   /**< The queue's context. Borrowed. */
  usmem_device device;     /**< The device that it was allocated for. */
} usmem_memory_info;

/**
 * Describes memory.
 * @param memory The memory.
 * @param[out] out The description.
 * @return `USMEM_OK`, or one of the errors that any function can give.
 */
usmem_status usmem_memory_describe(const usmem_memory* memory, usmem_memory_info* out);

/**
 * Gets the address of memory, ready for use. Ask again after you queue more work on it.
 * @param memory The memory.
 * @param consumer The queue that will use the memory: its later work is held back until the work
 *   pending on the memory is complete. With NULL, this call waits for that work.
 * @param[out] out The address, which is valid while the memory is.
 * @retval USMEM_ERROR_UNSUPPORTED The memory is an OpenCL buffer, which has no address: see
 *   usmem_memory_native().
 */
usmem_status usmem_memory_pointer(const usmem_memory* memory, usmem_queue consumer, void** out);

/**
 * Copies the start of some memory to the host, and waits.
 * @param memory The memory.
 * @param host Receives the bytes.
 * @param size How many bytes to copy.
 * @retval USMEM_ERROR_INVALID_VALUE The memory is too short.
 */
usmem_status usmem_memory_read(const usmem_memory* memory, void* host, size_t size);

/**
 * Copies from the host to the start of some memory, and waits.
 * @param memory The memory.
 * @param host The bytes.
 * @param size How many bytes to copy.
 * @retval USMEM_ERROR_INVALID_VALUE The memory is too short, or read-only.
 */
usmem_status usmem_memory_write(const usmem_memory* memory, const void* host, size_t size);

/**
 * Copies bytes between any two devices, and waits. As with `memmove`, the two sides may overlap.
 * @param dst The destination.
 * @param src The source.
 * @param size How many bytes to copy, from the start.
 * @retval USMEM_ERROR_INVALID_VALUE A side is too short, or `dst` is read-only.
 */
usmem_status usmem_memory_copy(const usmem_memory* dst, const usmem_memory* src, size_t size);

/**
 * Sets every byte of some memory, and waits.
 * @param memory The memory.
 * @param value The byte.
 * @retval USMEM_ERROR_INVALID_VALUE The memory is read-only.
 */
usmem_status usmem_memory_fill(const usmem_memory* memory, uint8_t value);

/**
 * Asks the driver to move shared memory to a device. It is a hint, and changes no contents.
 * @param memory The memory.
 * @param queue A queue of that device.
 * @retval USMEM_ERROR_INVALID_VALUE The memory is of another context than the queue.
 */
usmem_status usmem_memory_prefetch(const usmem_memory* memory, usmem_queue queue);

/**
 * Tells the driver how shared memory will be used. It is a hint, and changes no contents.
 * @param memory The memory.
 * @param queue A queue of the device that the advice is about.
 * @param advice The driver's own number, such as a `CUmem_advise` value.
 * @retval USMEM_ERROR_INVALID_VALUE The memory is of another context than the queue.
 */
usmem_status usmem_memory_advise(const usmem_memory* memory, usmem_queue queue, int32_t advice);

/**
 * Starts usmem_memory_copy(), and does not wait. Both sides stay alive until it ends.
 * @param dst The destination.
 * @param src The source.
 * @param size How many bytes to copy, from the start.
 * @param queue The queue to run on, or NULL for that of the operand that is on a device.
 * @param depends Events to complete first, of any back end.
 * @param count The length of `depends`.
 * @param[out] event An event for the work, for the caller to release. Pass NULL if it is not
 *   wanted.
 * @retval USMEM_ERROR_INVALID_VALUE A side is too short, or `dst` is read-only.
 */
usmem_status usmem_memory_copy_async(const usmem_memory* dst, const usmem_memory* src, size_t size,
                                     usmem_queue queue, const usmem_event* depends, size_t count,
                                     usmem_event* event);

/**
 * Starts usmem_memory_fill(), and does not wait.
 * @param memory The memory.
 * @param value The byte.
 * @param queue The queue to run on, or NULL for the memory's own.
 * @param depends Events to complete first, of any back end.
 * @param count The length of `depends`.
 * @param[out] event An event for the work, for the caller to release. Pass NULL if it is not
 *   wanted.
 * @retval USMEM_ERROR_INVALID_VALUE The memory is read-only.
 */
usmem_status usmem_memory_fill_async(const usmem_memory* memory, uint8_t value, usmem_queue queue,
                                     const usmem_event* depends, size_t count, usmem_event* event);

#ifdef __cplusplus
}
#endif

#endif
/** @} */
