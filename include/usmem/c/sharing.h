/**
 * @file
 * @defgroup c_sharing usmem/c/sharing.h
 * The same memory in several processes of one user on one machine.
 * @{
 */
#ifndef USMEM_C_SHARING_H
#define USMEM_C_SHARING_H

#include <usmem/c/arrays.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * Allocates memory that other processes can open. No other memory can be shared.
 *
 * It is aligned to 2 MiB, comes from no pool, and holds a file descriptor.
 * @param queue Gives the device, and becomes the memory's queue.
 * @param kind Any kind on the built-in CPU; only device memory on CUDA.
 * @param size The size in bytes.
 * @param[out] out The memory, for the caller to release.
 * @retval USMEM_ERROR_UNSUPPORTED The device cannot share this kind of memory.
 * @retval USMEM_ERROR_OUT_OF_MEMORY There is no room.
 */
usmem_status usmem_allocate_shareable(usmem_queue queue, usmem_kind kind, size_t size,
                                      usmem_memory* out);

/**
 * Names shared memory. Send its first `size` bytes by any means: they hold no pointer, and need no
 * release. They can be opened for as long as the process that made them holds the memory.
 */
typedef struct usmem_share_handle {
  size_t size;               /**< How many of `bytes` are used. */
  unsigned char bytes[1280]; /**< What to send. */
} usmem_share_handle;

/**
 * Waits for pending work on some memory, and makes a handle for another process.
 * @param memory Memory from usmem_allocate_shareable(), or part of it.
 * @param[out] out The handle.
 * @retval USMEM_ERROR_INVALID_VALUE The memory is not shareable.
 */
usmem_status usmem_memory_share(const usmem_memory* memory, usmem_share_handle* out);

/**
 * Waits for pending work on an array, and makes a handle for another process.
 * @param array A view of memory from usmem_allocate_shareable().
 * @param[out] out The handle, which also holds the type, shape and strides.
 * @retval USMEM_ERROR_INVALID_VALUE The memory is not shareable.
 */
usmem_status usmem_array_share(usmem_array array, usmem_share_handle* out);

/**
 * Opens a handle as memory. A shared array opens as the bytes from its lowest element to its
 * highest.
 * @param bytes The bytes of the handle.
 * @param size How many there are.
 * @param[out] out The memory, for the caller to release. It stays valid even if the exporter ends.
 * @retval USMEM_ERROR_INVALID_VALUE The handle is stale, cut short or altered.
 * @retval USMEM_ERROR_NO_DEVICE This process does not have the memory's device.
 */
usmem_status usmem_memory_open_shared(const void* bytes, size_t size, usmem_memory* out);

/**
 * Opens a handle as an array. Shared memory opens as an array of bytes.
 * @param bytes The bytes of the handle.
 * @param size How many there are.
 * @param[out] out The array, for the caller to release. It stays valid even if the exporter ends.
 * @retval USMEM_ERROR_INVALID_VALUE The handle is stale, cut short or altered.
 * @retval USMEM_ERROR_NO_DEVICE This process does not have the memory's device.
 */
usmem_status usmem_array_open_shared(const void* bytes, size_t size, usmem_array* out);

#ifdef __cplusplus
}
#endif

#endif
/** @} */
