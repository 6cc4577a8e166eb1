// Shapes and strides. Strides count bytes throughout the runtime.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "base/small_vector.hpp"

namespace usm {

inline constexpr size_t max_rank = 64;
using Dims = SmallVector<int64_t, 6>;

enum class Order : char { c = 'C', fortran = 'F', any = 'A', keep = 'K' };

// Bytes [begin, end) relative to the element at index zero. Both are 0 for an empty array.
struct Extent {
  int64_t begin = 0;
  int64_t end = 0;
  int64_t size() const { return end - begin; }
};

struct Layout {
  Dims shape;
  Dims strides;
  int64_t itemsize = 1;

  size_t rank() const { return shape.size(); }
  int64_t count() const {
    int64_t product = 1;
    for (const int64_t extent : shape) product *= extent;
    return product;
  }
  int64_t nbytes() const { return count() * itemsize; }
};

// Throws USMEM_ERROR_INVALID_VALUE, naming 'shape' or 'strides', for a negative extent, too many
// axes, lengths that differ, or a size or span that overflows. All below expect checked layouts.
Extent checked_extent(const Layout& layout);
Extent extent_of(const Layout& layout);

// Checked as above. `order` is c or fortran.
Layout dense_layout(const Dims& shape, int64_t itemsize, Order order = Order::c);
// `any` becomes c or fortran, and so does `keep` if the layout is contiguous.
Order settled_order(const Layout& layout, Order order);
// The axes as that order walks them, the slowest first.
Dims axes_in_order(const Layout& layout, Order order);
// A dense layout that is walked in the order of `axes`.
Layout dense_along(const Dims& shape, int64_t itemsize, const Dims& axes);
// A dense layout of the same shape, in NumPy's meaning of all four orders.
Layout dense_like(const Layout& layout, Order order);
// The same for elements of another size. Throws if they are too many for 63 bits.
Layout dense_like(const Layout& layout, Order order, int64_t itemsize);

bool is_c_contiguous(const Layout& layout);
bool is_f_contiguous(const Layout& layout);
// The elements fill their extent exactly once, in some order of the axes.
bool is_dense(const Layout& layout);
// Two indices reach the same byte. Exact, not a guess from the strides' order. That is a search
// if the axes interleave, and it throws USMEM_ERROR_INVALID_VALUE past 2^22 steps.
bool overlaps_itself(const Layout& layout);

// The strides with which `source` reads as `shape`, as in numpy.copyto, which also drops leading
// axes of length 1. Throws USMEM_ERROR_INVALID_VALUE with both shapes.
Dims broadcast_strides(const Layout& source, const Dims& shape);

struct AxisSlice {
  int64_t offset;  // in bytes, from the old element at index zero to the new
  int64_t stride;
};
// `length` elements of one axis, `step` apart from `start` on. Throws USMEM_ERROR_OUT_OF_BOUNDS if
// one of them lies outside it.
AxisSlice slice_axis(const Layout& layout, size_t axis, int64_t start, int64_t length,
                     int64_t step);

// Negative axes count from the end. Throws unless `axes` is a permutation.
Layout permuted(const Layout& layout, std::span<const int64_t> axes);
// One extent may be -1. Throws if the counts differ; nothing if only a copy can have that shape.
std::optional<Layout> reshaped(const Layout& layout, Dims shape, Order order = Order::c);
// The same bytes as elements of another size, by the rules of numpy.ndarray.view. Throws.
Layout reinterpreted(const Layout& layout, int64_t itemsize);

// "(4, 5)", "(3,)", "()".
std::string to_string(const Dims& dims);

}  // namespace usm
