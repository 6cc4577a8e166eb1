// NumPy's stack and concatenate, as one batch of copies.
#pragma once

#include <span>

#include "copy/batch.hpp"

namespace usm {

enum class Joining : uint8_t {
  stack,      // along a new axis
  concat,     // along one that the arrays have
  flattened,  // each in C order, into one axis
};

// Arrays that fit together. They are borrowed, and may lie anywhere.
class Join {
 public:
  // A negative axis counts from the end. Throws if there are no arrays or there is no such axis,
  // and an ItemError for an array whose shape does not fit the first's.
  Join(Joining how, std::span<const Array* const> arrays, int64_t axis);

  const Dims& shape() const { return shape_; }
  // The arrays' type, in this machine's byte order. Throws an ItemError if they have several.
  DType common_dtype() const;

  // Throws what write() would for a destination of this type, so that none need be allocated.
  void check(DType dtype, const CastOptions& options) const;
  // The type of `out` permits the cast, whatever `options.casting` is. A scale or bias broadcasts
  // to `out`. Arrays that share bytes with `out` are read first.
  void write(const Array& out, const CastOptions& options, Queue* queue = nullptr,
             Destinations destinations = Destinations::any) const;
  Event write_async(const Array& out, const CastOptions& options, Queue* queue = nullptr,
                    std::span<const Event> depends = {}) const;

 private:
  struct Casts;
  // What an array adds to the axis.
  int64_t length_of(const Layout& layout) const;
  Casts checked_casts(DType dtype, const CastOptions& options) const;
  Event run(const Array& out, const CastOptions& options, const Schedule& schedule,
            Destinations destinations) const;

  Joining how_;
  std::span<const Array* const> arrays_;
  size_t axis_ = 0;
  Dims shape_;
};

}  // namespace usm
