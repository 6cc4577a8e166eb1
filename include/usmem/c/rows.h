/**
 * @file
 * @defgroup c_rows usmem/c/rows.h
 * Rows of a table, chosen by index.
 *
 * The rows have the table's shape, with the shape of the indices in place of the axis: 8 indices
 * along axis 0 of a (1000, 64) table give (8, 64). Each array may lie on any device, or in a file.
 * Each function waits, and writes nothing if it refuses an argument.
 * @{
 */
#ifndef USMEM_C_ROWS_H
#define USMEM_C_ROWS_H

#include <usmem/c/copies.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * Copies the chosen rows to a new array in C order, as `numpy.take` does.
 * @param table The table.
 * @param indices Integers of any type and shape, which are never altered. A negative one counts
 *   from the end.
 * @param axis The axis. A negative one counts from the end.
 * @param queue The new array's queue, or NULL for the table's.
 * @param kind Device, shared or host memory.
 * @param[out] out The new array, for the caller to release.
 * @retval USMEM_ERROR_OUT_OF_BOUNDS An index or the axis is out of range.
 * @retval USMEM_ERROR_INVALID_TYPE The indices are not integers.
 */
usmem_status usmem_array_take(usmem_array table, usmem_array indices, int64_t axis,
                              usmem_queue queue, usmem_kind kind, usmem_array* out);

/**
 * Copies the chosen rows to an array that exists, converting to its type.
 * @param dst The destination, which has the rows' shape.
 * @param table The table.
 * @param indices Integers of any type and shape, which are never altered. A negative one counts
 *   from the end.
 * @param axis The axis. A negative one counts from the end.
 * @param conversion A scale, a bias or saturation, or NULL. The cast is allowed whatever its
 *   `casting` says.
 * @param queue The queue to run on, or NULL for that of the operand that is on a device.
 * @retval USMEM_ERROR_OUT_OF_BOUNDS An index or the axis is out of range.
 * @retval USMEM_ERROR_INVALID_TYPE The indices are not integers, or the cast is from complex to an
 *   integer or a float.
 * @retval USMEM_ERROR_INVALID_VALUE `dst` has another shape, or is read-only.
 */
usmem_status usmem_array_take_into(usmem_array dst, usmem_array table, usmem_array indices,
                                   int64_t axis, const usmem_conversion* conversion,
                                   usmem_queue queue);

/**
 * Writes the chosen rows of a table. If a row is named twice, the last value wins.
 * @param table The table.
 * @param indices Integers of any type and shape, which are never altered. A negative one counts
 *   from the end.
 * @param values What to write. It is broadcast to the rows' shape.
 * @param axis The axis. A negative one counts from the end.
 * @param conversion What to do to each element. NULL allows no cast.
 * @param queue The queue to run on, or NULL for that of the operand that is on a device.
 * @retval USMEM_ERROR_OUT_OF_BOUNDS An index or the axis is out of range.
 * @retval USMEM_ERROR_INVALID_TYPE The indices are not integers, or the conversion does not allow
 *   the cast.
 * @retval USMEM_ERROR_INVALID_VALUE The values do not broadcast, or the table is read-only.
 */
usmem_status usmem_array_put(usmem_array table, usmem_array indices, usmem_array values,
                             int64_t axis, const usmem_conversion* conversion, usmem_queue queue);

#ifdef __cplusplus
}
#endif

#endif
/** @} */
