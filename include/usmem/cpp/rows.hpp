/// @file
/// @defgroup cpp_rows usmem/cpp/rows.hpp
/// Rows of a table, chosen by index. The rows have the table's shape, with the shape of the indices
/// in place of the axis. Each array may lie on any device, or in a file. Each function waits, and
/// writes nothing if it refuses an argument.
#pragma once

#include <usmem/cpp/array.hpp>

namespace usmem {

/// @addtogroup cpp_rows
/// @{

/// Copies the chosen rows to a new array in C order, as `numpy.take` does.
/// @param table The table.
/// @param indices Integers of any type and shape, which are never altered. A negative one counts
///   from the end.
/// @param axis The axis. A negative one counts from the end.
/// @param queue The new array's queue, or null for the table's.
/// @param kind Device, shared or host memory.
/// @return The new array.
/// @throws Error `USMEM_ERROR_OUT_OF_BOUNDS`: An index or the axis is out of range.
/// @throws Error `USMEM_ERROR_INVALID_TYPE`: The indices are not integers.
inline Array take(const Array& table, const Array& indices, int64_t axis = 0,
                  const Queue& queue = {}, Kind kind = Kind::device) {
  return Array::take(detail::call<usmem_array>(usmem_array_take, table.get(), indices.get(), axis,
                                               queue.get(), static_cast<usmem_kind>(kind)));
}

/// Copies the chosen rows to an array that exists, converting to its type.
/// @param dst The destination, which has the rows' shape.
/// @param table The table.
/// @param indices Integers of any type and shape, which are never altered. A negative one counts
///   from the end.
/// @param axis The axis. A negative one counts from the end.
/// @param conversion A scale, a bias or saturation. The cast is allowed whatever its `casting`
///   says.
/// @param queue The queue to run on, or null for that of the operand that is on a device.
/// @throws Error `USMEM_ERROR_OUT_OF_BOUNDS`: An index or the axis is out of range.
/// @throws Error `USMEM_ERROR_INVALID_TYPE`: The indices are not integers, or the cast is from
///   complex to an integer or a float.
/// @throws Error `USMEM_ERROR_INVALID_VALUE`: `dst` has another shape, or is read-only.
inline void take_into(const Array& dst, const Array& table, const Array& indices, int64_t axis = 0,
                      const Conversion& conversion = {}, const Queue& queue = {}) {
  const usmem_conversion options = conversion.get();
  check(usmem_array_take_into(dst.get(), table.get(), indices.get(), axis, &options, queue.get()));
}

/// Writes the chosen rows of a table. If a row is named twice, the last value wins.
/// @param table The table.
/// @param indices Integers of any type and shape, which are never altered. A negative one counts
///   from the end.
/// @param values What to write. It is broadcast to the rows' shape.
/// @param axis The axis. A negative one counts from the end.
/// @param conversion What to do to each element.
/// @param queue The queue to run on, or null for that of the operand that is on a device.
/// @throws Error `USMEM_ERROR_OUT_OF_BOUNDS`: An index or the axis is out of range.
/// @throws Error `USMEM_ERROR_INVALID_TYPE`: The indices are not integers, or the conversion does
///   not allow the cast.
/// @throws Error `USMEM_ERROR_INVALID_VALUE`: The values do not broadcast, or the table is
///   read-only.
inline void put(const Array& table, const Array& indices, const Array& values, int64_t axis = 0,
                const Conversion& conversion = {}, const Queue& queue = {}) {
  const usmem_conversion options = conversion.get();
  check(usmem_array_put(table.get(), indices.get(), values.get(), axis, &options, queue.get()));
}

/// @}

}  // namespace usmem
