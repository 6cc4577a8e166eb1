/**
 * @file
 * @defgroup c_copies usmem/c/copies.h
 * Copying, converting and filling arrays.
 *
 * A copy takes any strides and byte orders, between any two devices. As with `numpy.copyto`, the
 * source is broadcast to the destination's shape, and the two may overlap. A conversion is a copy
 * that also changes the type, scales and shifts. It gives the same bits on every device, by the
 * rules in docs/conversion.md. A copy that is refused writes nothing.
 * @{
 */
#ifndef USMEM_C_COPIES_H
#define USMEM_C_COPIES_H

#include <usmem/c/arrays.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * Copies one array into another of the same element type, and waits.
 * @param dst The destination.
 * @param src The source.
 * @param queue The queue to run on, or NULL for that of the operand that is on a device.
 * @retval USMEM_ERROR_INVALID_TYPE The element types differ in more than byte order.
 * @retval USMEM_ERROR_INVALID_VALUE `src` does not broadcast to the shape of `dst`, or `dst` is
 *   read-only or overlaps itself.
 */
usmem_status usmem_array_copy(usmem_array dst, usmem_array src, usmem_queue queue);

/**
 * Starts usmem_array_copy(), and does not wait. Both arrays stay alive until it ends.
 * @param dst The destination.
 * @param src The source.
 * @param queue The queue to run on, or NULL for that of the operand that is on a device.
 * @param depends Events to complete first, of any back end.
 * @param count The length of `depends`.
 * @param[out] event An event for the work, for the caller to release. Pass NULL if it is not
 *   wanted.
 * @retval USMEM_ERROR_INVALID_TYPE The element types differ in more than byte order.
 * @retval USMEM_ERROR_INVALID_VALUE `src` does not broadcast to the shape of `dst`, or `dst` is
 *   read-only or overlaps itself.
 */
usmem_status usmem_array_copy_async(usmem_array dst, usmem_array src, usmem_queue queue,
                                    const usmem_event* depends, size_t count, usmem_event* event);

/**
 * Makes a new array with the same values, in this machine's byte order.
 * @param array The array.
 * @param queue The new array's queue, or NULL for the source's.
 * @param kind Device, shared or host memory.
 * @param order The new array's order.
 * @param[out] out The new array, for the caller to release.
 * @retval USMEM_ERROR_OUT_OF_MEMORY There is no room for it.
 */
usmem_status usmem_array_clone(usmem_array array, usmem_queue queue, usmem_kind kind,
                               usmem_order order, usmem_array* out);

/**
 * Sets every element of an array, and waits.
 * @param array The array.
 * @param element One value of the array's type.
 * @param size The size of that value in bytes.
 * @retval USMEM_ERROR_INVALID_TYPE `size` is not that of the array's elements.
 * @retval USMEM_ERROR_INVALID_VALUE The array is read-only, or a region of a file.
 */
usmem_status usmem_array_fill(usmem_array array, const void* element, size_t size);

/** Which changes of type a conversion allows, as in NumPy: a `USMEM_CASTING_` constant. */
typedef int32_t usmem_casting;
/** The casting rules, from the strictest. */
enum {
  USMEM_CASTING_NO,        /**< Only a change of byte order. */
  USMEM_CASTING_SAFE,      /**< Casts that keep every value, and any integer to float64. */
  USMEM_CASTING_SAME_KIND, /**< Also narrowing within a kind, as from float64 to float32. */
  USMEM_CASTING_UNSAFE     /**< Any cast but complex to an integer or a float. */
};

/**
 * What a copy does to each element: it stores `src * scale + bias` in the destination's type.
 *
 * Set `size`, and leave zero whatever is not wanted. `scale` and `bias` each have no values, one,
 * or one for each index of `axis`. Giving either permits any cast between real types. The struct
 * and its lists are read only during the call.
 */
typedef struct usmem_conversion {
  size_t size;           /**< `sizeof(usmem_conversion)`, so that the struct can grow at its end. */
  usmem_casting casting; /**< The changes of type that are allowed. */
  int32_t saturate;      /**< Whether to clamp where an integer would wrap or a float overflow. */
  const double* scale;   /**< The factors. */
  size_t scale_count;    /**< The length of `scale`. */
  const double* bias;    /**< What is added after scaling. */
  size_t bias_count;     /**< The length of `bias`. */
  int64_t axis;          /**< An axis of the destination. A negative one counts from the end. */
} usmem_conversion;

/**
 * Copies one array into another, converting each element, and waits.
 * @param dst The destination.
 * @param src The source.
 * @param conversion What to do to each element. NULL allows no cast.
 * @param queue The queue to run on, or NULL for that of the operand that is on a device.
 * @retval USMEM_ERROR_INVALID_TYPE The conversion does not allow the cast.
 * @retval USMEM_ERROR_INVALID_VALUE `src`, the scale or the bias does not fit the shape of `dst`,
 *   or `dst` is read-only or overlaps itself.
 */
usmem_status usmem_array_convert(usmem_array dst, usmem_array src,
                                 const usmem_conversion* conversion, usmem_queue queue);

/**
 * Starts usmem_array_convert(), and does not wait. Both arrays stay alive until it ends.
 * @param dst The destination.
 * @param src The source.
 * @param conversion What to do to each element. NULL allows no cast.
 * @param queue The queue to run on, or NULL for that of the operand that is on a device.
 * @param depends Events to complete first, of any back end.
 * @param count The length of `depends`.
 * @param[out] event An event for the work, for the caller to release. Pass NULL if it is not
 *   wanted.
 * @retval USMEM_ERROR_INVALID_TYPE The conversion does not allow the cast.
 * @retval USMEM_ERROR_INVALID_VALUE `src`, the scale or the bias does not fit the shape of `dst`,
 *   or `dst` is read-only or overlaps itself.
 */
usmem_status usmem_array_convert_async(usmem_array dst, usmem_array src,
                                       const usmem_conversion* conversion, usmem_queue queue,
                                       const usmem_event* depends, size_t count,
                                       usmem_event* event);

/**
 * Makes a new array with the values converted to another element type.
 * @param array The array.
 * @param dtype The new array's element type.
 * @param conversion A scale, a bias or saturation, or NULL. The cast is allowed whatever its
 *   `casting` says.
 * @param queue The new array's queue, or NULL for the source's.
 * @param kind Device, shared or host memory.
 * @param order The new array's order.
 * @param[out] out The new array, for the caller to release.
 * @retval USMEM_ERROR_INVALID_TYPE The cast is from complex to an integer or a float.
 * @retval USMEM_ERROR_INVALID_VALUE The scale or the bias does not fit the shape.
 * @retval USMEM_ERROR_OUT_OF_MEMORY There is no room for it.
 */
usmem_status usmem_array_astype(usmem_array array, usmem_dtype dtype,
                                const usmem_conversion* conversion, usmem_queue queue,
                                usmem_kind kind, usmem_order order, usmem_array* out);

#ifdef __cplusplus
}
#endif

#endif
/** @} */
