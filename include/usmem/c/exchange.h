/**
 * @file
 * @defgroup c_exchange usmem/c/exchange.h
 * Arrays to and from DLPack and Arrow, without a copy.
 *
 * The structs are those of `dlpack.h` and of Arrow's `abi.h`, which usmem only declares. To look
 * inside one, include its header, before or after usmem's.
 * @{
 */
#ifndef USMEM_C_EXCHANGE_H
#define USMEM_C_EXCHANGE_H

#include <usmem/c/arrays.h>

#ifdef __cplusplus
extern "C" {
#endif

struct DLManagedTensor;
struct DLManagedTensorVersioned;
struct ArrowSchema;
struct ArrowArray;
struct ArrowDeviceArray;

/**
 * Exports an array through DLPack 1.
 * @param array The array.
 * @param consumer The queue that will use the memory: its later work is held back until the work
 *   pending on the memory is complete. With NULL, this call waits for that work.
 * @param[out] out The tensor, which keeps the memory alive until the caller calls its deleter.
 * @retval USMEM_ERROR_EXCHANGE DLPack cannot describe the array's byte order, strides or device.
 */
usmem_status usmem_array_to_dlpack(usmem_array array, usmem_queue consumer,
                                   struct DLManagedTensorVersioned** out);

/**
 * Exports an array through the struct that DLPack had before version 1.
 * @param array The array.
 * @param consumer The queue that will use the memory: its later work is held back until the work
 *   pending on the memory is complete. With NULL, this call waits for that work.
 * @param[out] out The tensor, which keeps the memory alive until the caller calls its deleter.
 * @retval USMEM_ERROR_EXCHANGE The array is read-only, or DLPack cannot describe its byte order,
 *   strides or device.
 */
usmem_status usmem_array_to_dlpack_legacy(usmem_array array, usmem_queue consumer,
                                          struct DLManagedTensor** out);

/**
 * Views a DLPack 1 tensor, and takes it over.
 * @param tensor Its deleter is called exactly once, even if this call fails.
 * @param producer The queue that has the work that writes the data, or NULL for the device's
 *   default queue.
 * @param[out] out The view, for the caller to release.
 * @retval USMEM_ERROR_EXCHANGE usmem does not have the tensor's version, element type or device.
 * @retval USMEM_ERROR_INVALID_VALUE A field is malformed. The message names it.
 */
usmem_status usmem_array_from_dlpack(struct DLManagedTensorVersioned* tensor, usmem_queue producer,
                                     usmem_array* out);

/**
 * Views a tensor of the struct that DLPack had before version 1, and takes it over.
 * @param tensor Its deleter is called exactly once, even if this call fails.
 * @param producer The queue that has the work that writes the data, or NULL for the device's
 *   default queue.
 * @param[out] out The view, for the caller to release.
 * @retval USMEM_ERROR_EXCHANGE usmem does not have the tensor's element type or device.
 * @retval USMEM_ERROR_INVALID_VALUE A field is malformed. The message names it.
 */
usmem_status usmem_array_from_dlpack_legacy(struct DLManagedTensor* tensor, usmem_queue producer,
                                            usmem_array* out);

/**
 * Exports an array that the host can reach, through Arrow's C data interface.
 * @param array One contiguous axis of integers, float16, float32 or float64.
 * @param[out] schema The type, for the caller to release.
 * @param[out] column The values, for the caller to release.
 * @retval USMEM_ERROR_EXCHANGE Arrow cannot describe the array, or the host cannot reach it.
 */
usmem_status usmem_array_to_arrow(usmem_array array, struct ArrowSchema* schema,
                                  struct ArrowArray* column);

/**
 * Exports an array through Arrow's C device data interface.
 * @param array One contiguous axis of integers, float16, float32 or float64.
 * @param[out] schema The type, for the caller to release.
 * @param[out] column The values, for the caller to release.
 * @retval USMEM_ERROR_EXCHANGE Arrow cannot describe the array or its device.
 */
usmem_status usmem_array_to_arrow_device(usmem_array array, struct ArrowSchema* schema,
                                         struct ArrowDeviceArray* column);

/**
 * Views an Arrow array as read-only, and takes it over.
 * @param schema Its type. This stays the caller's.
 * @param column Its values. They are moved from, even if this call fails.
 * @param[out] out The view, for the caller to release.
 * @retval USMEM_ERROR_EXCHANGE usmem cannot view this type, or the column has nulls.
 * @retval USMEM_ERROR_INVALID_VALUE A struct is malformed, or was released.
 */
usmem_status usmem_array_from_arrow(const struct ArrowSchema* schema, struct ArrowArray* column,
                                    usmem_array* out);

/**
 * Views an Arrow array on any device as read-only, and takes it over.
 * @param schema Its type. This stays the caller's.
 * @param column Its values. They are moved from, even if this call fails.
 * @param[out] out The view, for the caller to release.
 * @retval USMEM_ERROR_EXCHANGE usmem cannot view this type or device, or the column has nulls.
 * @retval USMEM_ERROR_INVALID_VALUE A struct is malformed, or was released.
 */
usmem_status usmem_array_from_arrow_device(const struct ArrowSchema* schema,
                                           struct ArrowDeviceArray* column, usmem_array* out);

#ifdef __cplusplus
}
#endif

#endif
/** @} */
