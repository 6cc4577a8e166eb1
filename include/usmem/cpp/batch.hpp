// Many arrays in one call. Each function checks all of them first: it throws having written
// nothing, and the message gives the position of the one at fault.
#pragma once

#include <string>
#include <usmem/cpp/array.hpp>
#include <vector>

namespace usmem {

using Arrays = std::vector<Array>;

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

// convert() for each pair, as if every source were read first. They throw for lists of unequal
// length, for destinations that share bytes, for a scale or bias, and where convert() would.
inline void copy_many(const Arrays& dsts, const Arrays& srcs, const Conversion& conversion = {},
                      const Queue& queue = {}) {
  const usmem_conversion options = conversion.get();
  check(usmem_array_copy_many(detail::handles_of(dsts).data(), detail::handles_of(srcs).data(),
                              detail::count_of_pairs(dsts, srcs), &options, queue.get()));
}
inline Event copy_many_async(const Arrays& dsts, const Arrays& srcs,
                             const Conversion& conversion = {}, const Queue& queue = {},
                             const Events& depends = {}) {
  const usmem_conversion options = conversion.get();
  return detail::submit(depends, usmem_array_copy_many_async, detail::handles_of(dsts).data(),
                        detail::handles_of(srcs).data(), detail::count_of_pairs(dsts, srcs),
                        &options, queue.get());
}

// A new array in C order, by default on the first one's queue. They throw for no arrays, for an
// axis that is out of range, and for shapes or types that differ where NumPy allows none.
inline Array stack(const Arrays& arrays, int64_t axis = 0, const Queue& queue = {},
                   Kind kind = Kind::device) {
  return Array::take(detail::call<usmem_array>(usmem_array_stack, detail::handles_of(arrays).data(),
                                               arrays.size(), axis, queue.get(),
                                               static_cast<usmem_kind>(kind)));
}
inline Array concat(const Arrays& arrays, int64_t axis = 0, const Queue& queue = {},
                    Kind kind = Kind::device) {
  return Array::take(detail::call<usmem_array>(usmem_array_concat,
                                               detail::handles_of(arrays).data(), arrays.size(),
                                               axis, queue.get(), static_cast<usmem_kind>(kind)));
}

// The same into `dst`, whose type permits the cast. They also throw if it has another shape.
inline void stack_into(const Array& dst, const Arrays& arrays, int64_t axis = 0,
                       const Conversion& conversion = {}, const Queue& queue = {}) {
  const usmem_conversion options = conversion.get();
  check(usmem_array_stack_into(dst.get(), detail::handles_of(arrays).data(), arrays.size(), axis,
                               &options, queue.get()));
}
inline void concat_into(const Array& dst, const Arrays& arrays, int64_t axis = 0,
                        const Conversion& conversion = {}, const Queue& queue = {}) {
  const usmem_conversion options = conversion.get();
  check(usmem_array_concat_into(dst.get(), detail::handles_of(arrays).data(), arrays.size(), axis,
                                &options, queue.get()));
}

}  // namespace usmem
