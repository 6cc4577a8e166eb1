/**
 * @file
 * @defgroup c_arrays usmem/c/arrays.h
 * Element types, and making and viewing arrays.
 *
 * Strides and offsets count bytes. An array has at most 64 axes. A view shares its source's memory
 * and keeps it alive.
 * @{
 */
#ifndef USMEM_C_ARRAYS_H
#define USMEM_C_ARRAYS_H

#include <usmem/c/library.h>

#ifdef __cplusplus
extern "C" {
#endif

/** An element type: `USMEM_FLOAT32` or the like, perhaps with `USMEM_SWAPPED`. */
typedef int32_t usmem_dtype;
/** The element types. The float8 types are those of the same names in `ml_dtypes`. */
enum {
  USMEM_BOOL,               /**< One byte, 0 or 1. */
  USMEM_INT8,               /**< `int8_t`. */
  USMEM_INT16,              /**< `int16_t`. */
  USMEM_INT32,              /**< `int32_t`. */
  USMEM_INT64,              /**< `int64_t`. */
  USMEM_UINT8,              /**< `uint8_t`. */
  USMEM_UINT16,             /**< `uint16_t`. */
  USMEM_UINT32,             /**< `uint32_t`. */
  USMEM_UINT64,             /**< `uint64_t`. */
  USMEM_FLOAT16,            /**< IEEE 754 half precision. */
  USMEM_FLOAT32,            /**< `float`. */
  USMEM_FLOAT64,            /**< `double`. */
  USMEM_COMPLEX64,          /**< Two `float` values: the real part, then the imaginary. */
  USMEM_COMPLEX128,         /**< Two `double` values: the real part, then the imaginary. */
  USMEM_BFLOAT16,           /**< The upper 16 bits of a `float`. */
  USMEM_FLOAT8_E3M4,        /**< 3 exponent bits and 4 fraction bits, with infinities. */
  USMEM_FLOAT8_E4M3,        /**< 4 exponent bits and 3 fraction bits, with infinities. */
  USMEM_FLOAT8_E4M3B11FNUZ, /**< As `USMEM_FLOAT8_E4M3FNUZ`, with an exponent bias of 11. */
  USMEM_FLOAT8_E4M3FN,      /**< 4 exponent bits and 3 fraction bits, with no infinity. */
  USMEM_FLOAT8_E4M3FNUZ,    /**< The same bits, with no infinity and no negative zero. */
  USMEM_FLOAT8_E5M2,        /**< 5 exponent bits and 2 fraction bits, with infinities. */
  USMEM_FLOAT8_E5M2FNUZ,    /**< The same bits, with no infinity and no negative zero. */
  USMEM_FLOAT8_E8M0FNU,     /**< A positive power of two, or NaN. */
  USMEM_SWAPPED = 0x100     /**< Or-ed with a type: its bytes are not in this machine's order. */
};

/**
 * Names an element type as NumPy does. It cannot fail.
 * @param dtype Any value.
 * @return Static text, such as "float32" or "byte-swapped int16", or "not a usmem dtype".
 */
const char* usmem_dtype_name(usmem_dtype dtype);

/** How a new array's elements are laid out: a `USMEM_ORDER_` constant. */
typedef int32_t usmem_order;
/** The orders. */
enum {
  USMEM_ORDER_C = 'C',   /**< The last axis varies fastest. */
  USMEM_ORDER_F = 'F',   /**< The first axis varies fastest. */
  USMEM_ORDER_KEEP = 'K' /**< As in the source. Only for a copy of an array. */
};

/**
 * Allocates an array from a pool. Its values are unspecified.
 * @param queue Gives the device and the context, and becomes the array's queue.
 * @param kind Device, shared or host memory.
 * @param dtype The element type.
 * @param ndim The number of axes.
 * @param shape The extent of each axis.
 * @param order `USMEM_ORDER_C` or `USMEM_ORDER_F`.
 * @param[out] out The new array, for the caller to release.
 * @retval USMEM_ERROR_INVALID_VALUE An extent is negative, or the shape is too large.
 * @retval USMEM_ERROR_OUT_OF_MEMORY There is no room, the pool's limit is reached, or the device
 *   has no memory of this kind.
 */
usmem_status usmem_array_allocate(usmem_queue queue, usmem_kind kind, usmem_dtype dtype,
                                  size_t ndim, const int64_t* shape, usmem_order order,
                                  usmem_array* out);

/**
 * Views memory as an array.
 * @param memory The memory.
 * @param offset Where the element at index zero is in the memory, in bytes.
 * @param dtype The element type.
 * @param ndim The number of axes.
 * @param shape The extent of each axis.
 * @param strides The bytes from one element to the next along each axis, or NULL for C order.
 * @param[out] out The view, for the caller to release.
 * @retval USMEM_ERROR_INVALID_VALUE An element is not within the memory.
 */
usmem_status usmem_array_view(const usmem_memory* memory, int64_t offset, usmem_dtype dtype,
                              size_t ndim, const int64_t* shape, const int64_t* strides,
                              usmem_array* out);

/**
 * Views elements that the caller allocated.
 * @param queue A queue of the context that the memory belongs to, or NULL for ordinary host memory.
 * @param data The element at index zero.
 * @param dtype The element type.
 * @param ndim The number of axes.
 * @param shape The extent of each axis.
 * @param strides The bytes from one element to the next along each axis, or NULL for C order.
 * @param readonly Whether usmem must refuse to write to the memory.
 * @param release Called once the last view has gone and its queued work is complete. It may be
 *   NULL.
 * @param owner What `release` is given.
 * @param[out] out The view, for the caller to release.
 * @retval USMEM_ERROR_INVALID_VALUE The shape or the strides are impossible, or the elements are
 *   not within one allocation of the queue's context.
 */
usmem_status usmem_array_wrap(usmem_queue queue, void* data, usmem_dtype dtype, size_t ndim,
                              const int64_t* shape, const int64_t* strides, int32_t readonly,
                              usmem_release_fn release, void* owner, usmem_array* out);

/**
 * Adds a reference to an array, for the caller to release. It cannot fail.
 * @param array The array. Nothing happens if it is NULL.
 */
void usmem_array_retain(usmem_array array);

/**
 * Gives up a reference to an array. It never waits, and cannot fail.
 * @param array The array. Nothing happens if it is NULL.
 */
void usmem_array_release(usmem_array array);

/** What usmem_array_describe() tells. Its pointers are borrowed from the array. */
typedef struct usmem_array_info {
  usmem_dtype dtype;          /**< The element type. */
  int64_t itemsize;           /**< The bytes of one element. */
  size_t ndim;                /**< The number of axes. */
  const int64_t* shape;       /**< The extent of each axis. */
  const int64_t* strides;     /**< The bytes from one element to the next along each axis. */
  int64_t size;               /**< The number of elements. */
  int64_t offset;             /**< The bytes before the element at index zero. */
  const usmem_memory* memory; /**< What the array views. NULL for a region of a file. */
  int32_t c_contiguous;       /**< Whether the elements lie in C order, without gaps. */
  int32_t f_contiguous;       /**< Whether they lie in Fortran order, without gaps. */
} usmem_array_info;

/**
 * Describes an array.
 * @param array The array.
 * @param[out] out The description.
 * @return `USMEM_OK`, or one of the errors that any function can give.
 */
usmem_status usmem_array_describe(usmem_array array, usmem_array_info* out);

/**
 * Gets the address of the element at index zero, ready for use. Ask again after you queue more work
 * on the array.
 * @param array The array.
 * @param consumer The queue that will use the memory: its later work is held back until the work
 *   pending on the memory is complete. With NULL, this call waits for that work.
 * @param[out] out The address, which is valid while the array is.
 * @retval USMEM_ERROR_UNSUPPORTED The memory is an OpenCL buffer, which has no address.
 * @retval USMEM_ERROR_INVALID_VALUE The array is a region of a file.
 */
usmem_status usmem_array_pointer(usmem_array array, usmem_queue consumer, void** out);

/**
 * Views an array with its axes in another order.
 * @param array The array.
 * @param ndim The length of `axes`.
 * @param axes Axis `i` of the view is axis `axes[i]` of the array.
 * @param[out] out The view, for the caller to release.
 * @retval USMEM_ERROR_INVALID_VALUE `axes` does not name each axis once.
 */
usmem_status usmem_array_permute(usmem_array array, size_t ndim, const int64_t* axes,
                                 usmem_array* out);

/**
 * Views an array's elements, taken in C order, with another shape. It never copies.
 * @param array The array.
 * @param ndim The number of axes.
 * @param shape The new extents. One may be -1, which stands for whatever fits.
 * @param[out] out The view, for the caller to release.
 * @retval USMEM_ERROR_INVALID_VALUE The number of elements differs, or only a copy could have this
 *   shape.
 */
usmem_status usmem_array_reshape(usmem_array array, size_t ndim, const int64_t* shape,
                                 usmem_array* out);

/**
 * Views some of the indices of one axis.
 * @param array The array.
 * @param axis The axis.
 * @param start The first index.
 * @param length How many indices to take.
 * @param step From one index to the next. It may be negative.
 * @param[out] out The view, for the caller to release.
 * @retval USMEM_ERROR_OUT_OF_BOUNDS An index is outside the axis.
 * @retval USMEM_ERROR_INVALID_VALUE There is no such axis, `length` is negative, or `step` is 0.
 */
usmem_status usmem_array_slice(usmem_array array, size_t axis, int64_t start, int64_t length,
                               int64_t step, usmem_array* out);

/**
 * Views an array's bytes as another element type. If its size differs, the last axis grows or
 * shrinks.
 * @param array The array.
 * @param dtype The view's element type.
 * @param[out] out The view, for the caller to release.
 * @retval USMEM_ERROR_INVALID_VALUE The size differs, and the last axis is missing, not contiguous,
 *   or not a whole number of the new elements.
 */
usmem_status usmem_array_reinterpret(usmem_array array, usmem_dtype dtype, usmem_array* out);

#ifdef __cplusplus
}
#endif

#endif
/** @} */
