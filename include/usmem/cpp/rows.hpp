// Rows of a table, chosen along one axis by an array of integers. The table, the indices and the
// other array may each lie anywhere. A negative index counts from the end.
//
// Each function waits. It throws, having written nothing: USMEM_ERROR_OUT_OF_BOUNDS for an index or
// an axis that is out of range, and USMEM_ERROR_INVALID_TYPE for indices that are not integers.
#pragma once

#include <usmem/cpp/array.hpp>

namespace usmem {

// numpy.take, as a new array in C order, by default on the table's queue.
inline Array take(const Array& table, const Array& indices, int64_t axis = 0,
                  const Queue& queue = {}, Kind kind = Kind::device) {
  return Array::take(detail::call<usmem_array>(usmem_array_take, table.get(), indices.get(), axis,
                                               queue.get(), static_cast<usmem_kind>(kind)));
}

// The same into `dst`, whose type permits the cast. It also throws if that has another shape.
inline void take_into(const Array& dst, const Array& table, const Array& indices, int64_t axis = 0,
                      const Conversion& conversion = {}, const Queue& queue = {}) {
  const usmem_conversion options = conversion.get();
  check(usmem_array_take_into(dst.get(), table.get(), indices.get(), axis, &options, queue.get()));
}

// Assigns `values` to the elements that take() would read; of repeated indices, the last wins. It
// also throws where convert() would, for values that do not broadcast or a cast that is not
// allowed.
inline void put(const Array& table, const Array& indices, const Array& values, int64_t axis = 0,
                const Conversion& conversion = {}, const Queue& queue = {}) {
  const usmem_conversion options = conversion.get();
  check(usmem_array_put(table.get(), indices.get(), values.get(), axis, &options, queue.get()));
}

}  // namespace usmem
