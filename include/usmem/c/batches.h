/**
 * @file
 * @defgroup c_batches usmem/c/batches.h
 * Many arrays in one call.
 *
 * The arrays may lie on any devices, or in files. All are checked before anything is written, and
 * the message of a failure gives the position of the one at fault.
 * @{
 */
#ifndef USMEM_C_BATCHES_H
#define USMEM_C_BATCHES_H

#include <usmem/c/copies.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * Does usmem_array_convert() for each pair, as if every source were read first, and waits.
 * @param dsts The destinations.
 * @param srcs The sources.
 * @param count The number of pairs.
 * @param conversion For every pair, with no scale or bias. NULL allows no cast.
 * @param queue The queue to run on, or NULL for that of the operand that is on a device.
 * @retval USMEM_ERROR_INVALID_TYPE The conversion does not allow a pair's cast.
 * @retval USMEM_ERROR_INVALID_VALUE Two destinations share bytes, there is a scale or bias, or a
 *   pair cannot be copied.
 */
usmem_status usmem_array_copy_many(const usmem_array* dsts, const usmem_array* srcs, size_t count,
                                   const usmem_conversion* conversion, usmem_queue queue);

/**
 * Starts usmem_array_copy_many(), and does not wait.
 * @param dsts The destinations.
 * @param srcs The sources.
 * @param count The number of pairs.
 * @param conversion For every pair, with no scale or bias. NULL allows no cast.
 * @param queue The queue to run on, or NULL for that of the operand that is on a device.
 * @param depends Events to complete first, of any back end.
 * @param depends_count The length of `depends`.
 * @param[out] event An event for the work, for the caller to release. Pass NULL if it is not
 *   wanted.
 * @retval USMEM_ERROR_INVALID_TYPE The conversion does not allow a pair's cast.
 * @retval USMEM_ERROR_INVALID_VALUE Two destinations share bytes, there is a scale or bias, or a
 *   pair cannot be copied.
 */
usmem_status usmem_array_copy_many_async(const usmem_array* dsts, const usmem_array* srcs,
                                         size_t count, const usmem_conversion* conversion,
                                         usmem_queue queue, const usmem_event* depends,
                                         size_t depends_count, usmem_event* event);

/**
 * Joins arrays along a new axis, as `numpy.stack` does, into a new array in C order.
 * @param arrays Arrays of one shape and one element type.
 * @param count How many there are.
 * @param axis The new axis, in the result. A negative one counts from the end.
 * @param queue The new array's queue, or NULL for the first array's.
 * @param kind Device, shared or host memory.
 * @param[out] out The new array, for the caller to release.
 * @retval USMEM_ERROR_INVALID_VALUE There are no arrays, or their shapes differ.
 * @retval USMEM_ERROR_INVALID_TYPE Their element types differ.
 * @retval USMEM_ERROR_OUT_OF_BOUNDS The axis is out of range.
 */
usmem_status usmem_array_stack(const usmem_array* arrays, size_t count, int64_t axis,
                               usmem_queue queue, usmem_kind kind, usmem_array* out);

/**
 * Joins arrays along one of their axes, as `numpy.concatenate` does, into a new array in C order.
 * @param arrays Arrays of one element type, whose shapes differ only along `axis`.
 * @param count How many there are.
 * @param axis The axis. A negative one counts from the end.
 * @param queue The new array's queue, or NULL for the first array's.
 * @param kind Device, shared or host memory.
 * @param[out] out The new array, for the caller to release.
 * @retval USMEM_ERROR_INVALID_VALUE There are no arrays, or their shapes do not fit.
 * @retval USMEM_ERROR_INVALID_TYPE Their element types differ.
 * @retval USMEM_ERROR_OUT_OF_BOUNDS The axis is out of range.
 */
usmem_status usmem_array_concat(const usmem_array* arrays, size_t count, int64_t axis,
                                usmem_queue queue, usmem_kind kind, usmem_array* out);

/**
 * Does usmem_array_stack() into an array that exists, converting to its type, and waits.
 * @param dst The destination, which has the result's shape.
 * @param arrays Arrays of one shape.
 * @param count How many there are.
 * @param axis The new axis, in the result. A negative one counts from the end.
 * @param conversion A scale, a bias or saturation, or NULL. The cast is allowed whatever its
 *   `casting` says.
 * @param queue The queue to run on, or NULL for that of the operand that is on a device.
 * @retval USMEM_ERROR_INVALID_VALUE There are no arrays, a shape does not fit, or `dst` is
 *   read-only.
 * @retval USMEM_ERROR_INVALID_TYPE A cast is from complex to an integer or a float.
 * @retval USMEM_ERROR_OUT_OF_BOUNDS The axis is out of range.
 */
usmem_status usmem_array_stack_into(usmem_array dst, const usmem_array* arrays, size_t count,
                                    int64_t axis, const usmem_conversion* conversion,
                                    usmem_queue queue);

/**
 * Does usmem_array_concat() into an array that exists, converting to its type, and waits.
 * @param dst The destination, which has the result's shape.
 * @param arrays Arrays whose shapes differ only along `axis`.
 * @param count How many there are.
 * @param axis The axis. A negative one counts from the end.
 * @param conversion A scale, a bias or saturation, or NULL. The cast is allowed whatever its
 *   `casting` says.
 * @param queue The queue to run on, or NULL for that of the operand that is on a device.
 * @retval USMEM_ERROR_INVALID_VALUE There are no arrays, a shape does not fit, or `dst` is
 *   read-only.
 * @retval USMEM_ERROR_INVALID_TYPE A cast is from complex to an integer or a float.
 * @retval USMEM_ERROR_OUT_OF_BOUNDS The axis is out of range.
 */
usmem_status usmem_array_concat_into(usmem_array dst, const usmem_array* arrays, size_t count,
                                     int64_t axis, const usmem_conversion* conversion,
                                     usmem_queue queue);

#ifdef __cplusplus
}
#endif

#endif
/** @} */
