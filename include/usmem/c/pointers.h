/**
 * @file
 * @defgroup c_pointers usmem/c/pointers.h
 * Memory by address, as with `malloc`, from the same pools.
 * @{
 */
#ifndef USMEM_C_POINTERS_H
#define USMEM_C_POINTERS_H

#include <usmem/c/library.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * Allocates memory from a pool, ready for use. Its contents are unspecified.
 * @param queue Gives the device and the context.
 * @param kind Device, shared or host memory.
 * @param size The size in bytes.
 * @param alignment A power of two up to 2 MiB, or 0 for the default, which is at least 64.
 * @param[out] out The address, for the caller to pass to usmem_free().
 * @retval USMEM_ERROR_OUT_OF_MEMORY There is no room, the pool's limit is reached, or the device
 *   has no memory of this kind.
 * @retval USMEM_ERROR_UNSUPPORTED This memory would be an OpenCL buffer, which has no address.
 * @retval USMEM_ERROR_INVALID_VALUE The alignment is not allowed.
 */
usmem_status usmem_malloc(usmem_queue queue, usmem_kind kind, size_t size, size_t alignment,
                          void** out);

/**
 * Frees memory from usmem_malloc(). It does not wait.
 * @param pointer The address. Nothing happens if it is NULL.
 * @retval USMEM_ERROR_INVALID_VALUE The address is not from usmem_malloc(), or was freed already.
 */
usmem_status usmem_free(void* pointer);

/**
 * Copies bytes between two addresses, and waits. Each is in memory of the queue's context, or in
 * ordinary host memory.
 * @param queue The queue to run on.
 * @param dst The destination.
 * @param src The source.
 * @param size How many bytes to copy.
 * @retval USMEM_ERROR_INVALID_VALUE A range leaves its allocation.
 */
usmem_status usmem_memcpy(usmem_queue queue, void* dst, const void* src, size_t size);

/**
 * Starts usmem_memcpy(), and does not wait. Keep ordinary host memory alive until the copy is
 * complete.
 * @param queue The queue to run on.
 * @param dst The destination.
 * @param src The source.
 * @param size How many bytes to copy.
 * @param depends Events to complete first, of any back end.
 * @param count The length of `depends`.
 * @param[out] event An event for the work, for the caller to release. Pass NULL if it is not
 *   wanted.
 * @retval USMEM_ERROR_INVALID_VALUE A range leaves its allocation.
 */
usmem_status usmem_memcpy_async(usmem_queue queue, void* dst, const void* src, size_t size,
                                const usmem_event* depends, size_t count, usmem_event* event);

/** What usmem_pointer_describe() tells. */
typedef struct usmem_pointer_info {
  usmem_kind kind;     /**< `USMEM_KIND_UNKNOWN` if the context does not own the pointer. */
  usmem_device device; /**< NULL if it belongs to no one device. */
  void* base;          /**< The start of its allocation. NULL if the driver does not tell. */
  size_t size;         /**< The allocation's size in bytes. 0 if the driver does not tell. */
} usmem_pointer_info;

/**
 * Finds what memory an address is in.
 * @param context The context.
 * @param pointer Any address. One that the context does not own is no error.
 * @param[out] out The description.
 * @return `USMEM_OK`, or one of the errors that any function can give.
 */
usmem_status usmem_pointer_describe(usmem_context context, const void* pointer,
                                    usmem_pointer_info* out);

#ifdef __cplusplus
}
#endif

#endif
/** @} */
