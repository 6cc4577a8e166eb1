/// @file
/// @defgroup cpp_accessor usmem/cpp/accessor.hpp
/// The elements of a strided array, by index, for code on the host.
#pragma once

#include <array>
#include <concepts>
#include <string>
#include <usmem/cpp/memory.hpp>
#include <utility>

namespace usmem {

class Array;

/// @addtogroup cpp_accessor
/// @{

/// Reads and writes an array's elements on the host, whatever its strides. Array::accessor() makes
/// one, and does all the checking then, so that indexing costs only its arithmetic.
///
/// It keeps the memory alive, and a copy refers to the same elements. It waits for pending work
/// only when it is made: after you queue more work on the array, make a new one.
/// @tparam T The element type, which is const for reading only.
/// @tparam Rank The number of axes.
template <class T, size_t Rank>
class Accessor {
 public:
  /// Gives an element, without checking the indices. One that is out of range is undefined
  /// behaviour.
  /// @param indices An integer for each axis.
  /// @return The element.
  template <std::integral... Indices>
  requires(sizeof...(Indices) == Rank) T& operator()(Indices... indices) const noexcept {
    [[maybe_unused]] size_t axis = 0;
    int64_t offset = 0;
    ((offset += static_cast<int64_t>(indices) * strides_[axis++]), ...);
    return *static_cast<T*>(static_cast<void*>(origin_ + offset));
  }

  /// Gives an element, after checking the indices.
  /// @param indices An integer for each axis. A negative one does not count from the end.
  /// @return The element.
  /// @throws Error `USMEM_ERROR_OUT_OF_BOUNDS`: An index is negative, or not below its extent.
  template <std::integral... Indices>
  requires(sizeof...(Indices) == Rank) T& at(Indices... indices) const {
    [[maybe_unused]] size_t axis = 0;
    (check_index(axis++, +indices), ...);
    return (*this)(indices...);
  }

  /// Gives the shape.
  /// @return The extent of each axis.
  std::array<int64_t, Rank> shape() const noexcept { return shape_; }

  /// Gives the strides.
  /// @return The bytes from one element to the next along each axis.
  std::array<int64_t, Rank> strides() const noexcept { return strides_; }

 private:
  friend class Array;

  // The array is of T, and views `memory`.
  Accessor(usmem_array array, Memory memory) : memory_(std::move(memory)) {
    const auto about = detail::call<usmem_array_info>(usmem_array_describe, array);
    if (about.ndim != Rank) {
      throw Error(USMEM_ERROR_INVALID_VALUE, "an accessor of rank " + std::to_string(Rank) +
                                                 " cannot index an array of shape " +
                                                 tuple_text(about.shape, about.ndim));
    }
    detail::check_host_access<T>(memory_.info());
    origin_ = static_cast<char*>(detail::call<void*>(usmem_array_pointer, array, nullptr));

    auto low_bits = reinterpret_cast<uintptr_t>(origin_);
    for (size_t axis = 0; axis != Rank; ++axis) {
      shape_[axis] = about.shape[axis];
      strides_[axis] = about.strides[axis];
      // No step is ever taken along an axis of one element, so its stride may be anything.
      if (shape_[axis] > 1) low_bits |= static_cast<uintptr_t>(strides_[axis]);
    }
    if (about.size != 0 && low_bits % alignof(T) != 0) {
      throw Error(USMEM_ERROR_INVALID_VALUE,
                  "the array's address or its byte strides " + tuple_text(about.strides, Rank) +
                      " are not aligned for " + detail::elements_text<T>() + "; clone it first");
    }
  }

  static std::string tuple_text(const int64_t* values, size_t count) {
    std::string text = "(";
    for (size_t i = 0; i < count; ++i) {
      if (i != 0) text += ", ";
      text += std::to_string(values[i]);
    }
    return text + (count == 1 ? ",)" : ")");
  }

  template <class Index>
  void check_index(size_t axis, Index index) const {
    if (std::cmp_less(index, 0) || std::cmp_greater_equal(index, shape_[axis])) [[unlikely]] {
      throw Error(USMEM_ERROR_OUT_OF_BOUNDS,
                  "index " + std::to_string(index) + " is out of bounds for axis " +
                      std::to_string(axis) + " of shape " + tuple_text(shape_.data(), Rank));
    }
  }

  Memory memory_;
  char* origin_ = nullptr;
  std::array<int64_t, Rank> shape_{};
  std::array<int64_t, Rank> strides_{};
};

/// @}

}  // namespace usmem
