/// @file
/// @defgroup cpp_batch usmem/cpp/batch.hpp
/// Many arrays in one call. Each function checks all of them before it writes anything, and the
/// message of a failure gives the position of the one at fault.
#pragma once

#include <string>
#include <usmem/cpp/array.hpp>
#include <vector>

namespace usmem {

/// @addtogroup cpp_batch
/// @{

/// A list of arrays.
using Arrays = std::vector<Array>;

/// @cond
namespace detail {

inline std::vector<usmem_array> handles_of(const Arrays& arrays) {
  std::vector<usmem_array> handles;
  handles.reserve(arrays.size());
  for (const Array& array : arrays) handles.push_back(array.get());
  return handles;
}

inline size_t count_of_pairs(const Arrays& dsts, const Arrays& srcs) {
  if (dsts.size() == srcs.size()) return dsts.size();
  throw Error(USMEM_ERROR_INVALID_VALUE, "cannot pair " + std::to_string(dsts.size()) +
                                             " destinations with " + std::to_string(srcs.size()) +
                                             " sources; the two lists must be equally long");
}

}  // namespace detail
/// @endcond

/// Does convert() for each pair, as if every source were read first, and waits.
/// @param dsts The destinations.
/// @param srcs The sources, one for each destination.
/// @param conversion For every pair, with no scale or bias.
/// @param queue The queue to run on, or null for that of the operand that is on a device.
/// @throws Error `USMEM_ERROR_INVALID_TYPE`: The conversion does not allow a pair's cast.
/// @throws Error `USMEM_ERROR_INVALID_VALUE`: Two destinations share bytes, there is a scale or
///   bias, or a pair cannot be copied.
inline void copy_many(const Arrays& dsts, const Arrays& srcs, const Conversion& conversion = {},
                      const Queue& queue = {}) {
  const usmem_conversion options = conversion.get();
  check(usmem_array_copy_many(detail::handles_of(dsts).data(), detail::handles_of(srcs).data(),
                              detail::count_of_pairs(dsts, srcs), &options, queue.get()));
}

/// Starts copy_many(), and does not wait.
/// @param dsts The destinations.
/// @param srcs The sources, one for each destination.
/// @param conversion For every pair, with no scale or bias.
/// @param queue The queue to run on, or null for that of the operand that is on a device.
/// @param depends Events to complete first, of any back end.
/// @return An event for the work.
/// @throws Error `USMEM_ERROR_INVALID_TYPE`: The conversion does not allow a pair's cast.
/// @throws Error `USMEM_ERROR_INVALID_VALUE`: Two destinations share bytes, there is a scale or
///   bias, or a pair cannot be copied.
inline Event copy_many_async(const Arrays& dsts, const Arrays& srcs,
                             const Conversion& conversion = {}, const Queue& queue = {},
                             const Events& depends = {}) {
  const usmem_conversion options = conversion.get();
  return detail::submit(depends, usmem_array_copy_many_async, detail::handles_of(dsts).data(),
                        detail::handles_of(srcs).data(), detail::count_of_pairs(dsts, srcs),
                        &options, queue.get());
}

/// Joins arrays along a new axis, as `numpy.stack` does, into a new array in C order.
/// @param arrays Arrays of one shape and one element type.
/// @param axis The new axis, in the result. A negative one counts from the end.
/// @param queue The new array's queue, or null for the first array's.
/// @param kind Device, shared or host memory.
/// @return The new array.
/// @throws Error `USMEM_ERROR_INVALID_VALUE`: There are no arrays, or their shapes differ.
/// @throws Error `USMEM_ERROR_INVALID_TYPE`: Their element types differ.
/// @throws Error `USMEM_ERROR_OUT_OF_BOUNDS`: The axis is out of range.
inline Array stack(const Arrays& arrays, int64_t axis = 0, const Queue& queue = {},
                   Kind kind = Kind::device) {
  return Array::take(detail::call<usmem_array>(usmem_array_stack, detail::handles_of(arrays).data(),
                                               arrays.size(), axis, queue.get(),
                                               static_cast<usmem_kind>(kind)));
}

/// Joins arrays along one of their axes, as `numpy.concatenate` does, into a new array in C order.
/// @param arrays Arrays of one element type, whose shapes differ only along `axis`.
/// @param axis The axis. A negative one counts from the end.
/// @param queue The new array's queue, or null for the first array's.
/// @param kind Device, shared or host memory.
/// @return The new array.
/// @throws Error `USMEM_ERROR_INVALID_VALUE`: There are no arrays, or their shapes do not fit.
/// @throws Error `USMEM_ERROR_INVALID_TYPE`: Their element types differ.
/// @throws Error `USMEM_ERROR_OUT_OF_BOUNDS`: The axis is out of range.
inline Array concat(const Arrays& arrays, int64_t axis = 0, const Queue& queue = {},
                    Kind kind = Kind::device) {
  return Array::take(detail::call<usmem_array>(usmem_array_concat,
                                               detail::handles_of(arrays).data(), arrays.size(),
                                               axis, queue.get(), static_cast<usmem_kind>(kind)));
}

/// Does stack() into an array that exists, converting to its type, and waits.
/// @param dst The destination, which has the result's shape.
/// @param arrays Arrays of one shape.
/// @param axis The new axis, in the result. A negative one counts from the end.
/// @param conversion A scale, a bias or saturation. The cast is allowed whatever its `casting`
///   says.
/// @param queue The queue to run on, or null for that of the operand that is on a device.
/// @throws Error `USMEM_ERROR_INVALID_VALUE`: There are no arrays, a shape does not fit, or `dst`
///   is read-only.
/// @throws Error `USMEM_ERROR_INVALID_TYPE`: A cast is from complex to an integer or a float.
/// @throws Error `USMEM_ERROR_OUT_OF_BOUNDS`: The axis is out of range.
inline void stack_into(const Array& dst, const Arrays& arrays, int64_t axis = 0,
                       const Conversion& conversion = {}, const Queue& queue = {}) {
  const usmem_conversion options = conversion.get();
  check(usmem_array_stack_into(dst.get(), detail::handles_of(arrays).data(), arrays.size(), axis,
                               &options, queue.get()));
}

/// Does concat() into an array that exists, converting to its type, and waits.
/// @param dst The destination, which has the result's shape.
/// @param arrays Arrays whose shapes differ only along `axis`.
/// @param axis The axis. A negative one counts from the end.
/// @param conversion A scale, a bias or saturation. The cast is allowed whatever its `casting`
///   says.
/// @param queue The queue to run on, or null for that of the operand that is on a device.
/// @throws Error `USMEM_ERROR_INVALID_VALUE`: There are no arrays, a shape does not fit, or `dst`
///   is read-only.
/// @throws Error `USMEM_ERROR_INVALID_TYPE`: A cast is from complex to an integer or a float.
/// @throws Error `USMEM_ERROR_OUT_OF_BOUNDS`: The axis is out of range.
inline void concat_into(const Array& dst, const Arrays& arrays, int64_t axis = 0,
                        const Conversion& conversion = {}, const Queue& queue = {}) {
  const usmem_conversion options = conversion.get();
  check(usmem_array_concat_into(dst.get(), detail::handles_of(arrays).data(), arrays.size(), axis,
                                &options, queue.get()));
}

/// @}

}  // namespace usmem
