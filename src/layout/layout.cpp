#include "layout/layout.hpp"

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <numeric>

#include "base/error.hpp"

namespace usm {
namespace {

// As in NumPy, the other extents of an empty array must not overflow either: its strides use them.
void check_shape_fits(const Dims& shape, int64_t itemsize) {
  if (shape.size() > max_rank) {
    fail(USMEM_ERROR_INVALID_VALUE, "'shape' has ", shape.size(), " axes; at most ", max_rank,
         " are supported");
  }
  if (itemsize < 1) {
    fail(USMEM_ERROR_INVALID_VALUE, "an element must have at least 1 byte, not ", itemsize);
  }
  int64_t bytes = itemsize;
  for (const int64_t extent : shape) {
    if (extent < 0) {
      fail(USMEM_ERROR_INVALID_VALUE, "'shape' ", to_string(shape),
           " has a negative extent; each must be 0 or more");
    }
    if (extent > 0 && __builtin_mul_overflow(bytes, extent, &bytes)) {
      fail(USMEM_ERROR_INVALID_VALUE, "'shape' ", to_string(shape), " of ", itemsize,
           "-byte elements is too large: its size in bytes must be below 2**63");
    }
  }
}

bool has_no_elements(const Layout& layout) {
  return std::find(layout.shape.begin(), layout.shape.end(), 0) != layout.shape.end();
}

size_t nth_fastest_axis(size_t n, size_t rank, Order order) {
  return order == Order::fortran ? n : rank - 1 - n;
}

bool is_contiguous_in(const Layout& layout, Order order) {
  int64_t expected = layout.itemsize;
  for (size_t n = 0; n < layout.rank(); ++n) {
    const size_t axis = nth_fastest_axis(n, layout.rank(), order);
    if (layout.shape[axis] == 1) continue;
    if (layout.strides[axis] != expected) return has_no_elements(layout);
    expected *= layout.shape[axis];
  }
  return true;
}

}  // namespace

Extent checked_extent(const Layout& layout) {
  check_shape_fits(layout.shape, layout.itemsize);
  if (layout.strides.size() != layout.rank()) {
    fail(USMEM_ERROR_INVALID_VALUE, "'strides' has ", layout.strides.size(),
         " entries, but 'shape' ", to_string(layout.shape), " has ", layout.rank(),
         "; give one stride for each axis");
  }
  if (has_no_elements(layout)) return {};
  int64_t span = layout.itemsize;
  for (size_t axis = 0; axis < layout.rank(); ++axis) {
    int64_t reach = 0;
    if (__builtin_mul_overflow(layout.shape[axis] - 1, layout.strides[axis], &reach) ||
        reach == std::numeric_limits<int64_t>::min() ||
        __builtin_add_overflow(span, std::abs(reach), &span)) {
      fail(USMEM_ERROR_INVALID_VALUE, "'strides' of ", to_string(layout.strides),
           " bytes with 'shape' ", to_string(layout.shape),
           " are too large: the span in bytes must be below 2**63");
    }
  }
  return extent_of(layout);
}

Extent extent_of(const Layout& layout) {
  if (has_no_elements(layout)) return {};
  Extent extent{0, layout.itemsize};
  for (size_t axis = 0; axis < layout.rank(); ++axis) {
    const int64_t reach = (layout.shape[axis] - 1) * layout.strides[axis];
    (reach < 0 ? extent.begin : extent.end) += reach;
  }
  return extent;
}

Layout dense_layout(const Dims& shape, int64_t itemsize, Order order) {
  check_shape_fits(shape, itemsize);
  Layout layout{shape, Dims(shape.size()), itemsize};
  int64_t stride = itemsize;
  for (size_t n = 0; n < shape.size(); ++n) {
    const size_t axis = nth_fastest_axis(n, shape.size(), order);
    layout.strides[axis] = stride;
    stride *= std::max<int64_t>(shape[axis], 1);
  }
  return layout;
}

Order settled_order(const Layout& layout, Order order) {
  if (order == Order::c || order == Order::fortran) return order;
  if (is_c_contiguous(layout)) return Order::c;
  if (is_f_contiguous(layout)) return Order::fortran;
  return order == Order::any ? Order::c : order;
}

Dims axes_in_order(const Layout& layout, Order order) {
  order = settled_order(layout, order);
  Dims axes(layout.rank());
  std::iota(axes.begin(), axes.end(), 0);
  if (order == Order::fortran) std::reverse(axes.begin(), axes.end());
  if (order != Order::keep) return axes;
  // Unsigned, because an axis of length 1 may have any stride, the most negative included.
  const auto magnitude = [&layout](int64_t axis) {
    const auto stride = static_cast<uint64_t>(layout.strides[axis]);
    return layout.strides[axis] < 0 ? 0 - stride : stride;
  };
  std::sort(axes.begin(), axes.end(), [&](int64_t a, int64_t b) {
    return magnitude(a) != magnitude(b) ? magnitude(a) > magnitude(b) : a < b;
  });
  return axes;
}

Layout dense_along(const Dims& shape, int64_t itemsize, const Dims& axes) {
  Layout dense = dense_layout(shape, itemsize);
  int64_t stride = itemsize;
  for (size_t place = axes.size(); place-- > 0;) {
    dense.strides[axes[place]] = stride;
    stride *= shape[axes[place]];
  }
  return dense;
}

Layout dense_like(const Layout& layout, Order order) {
  order = settled_order(layout, order);
  if (order != Order::keep) return dense_layout(layout.shape, layout.itemsize, order);
  return dense_along(layout.shape, layout.itemsize, axes_in_order(layout, order));
}

Layout dense_like(const Layout& layout, Order order, int64_t itemsize) {
  Layout resized = dense_layout(layout.shape, itemsize);
  const Layout dense = dense_like(layout, order);
  for (size_t axis = 0; axis < dense.rank(); ++axis) {
    resized.strides[axis] = dense.strides[axis] / dense.itemsize * itemsize;
  }
  return resized;
}

bool is_c_contiguous(const Layout& layout) { return is_contiguous_in(layout, Order::c); }
bool is_f_contiguous(const Layout& layout) { return is_contiguous_in(layout, Order::fortran); }

std::string to_string(const Dims& dims) {
  std::string text = "(";
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    if (axis > 0) text += ", ";
    text += std::to_string(dims[axis]);
  }
  return text + (dims.size() == 1 ? ",)" : ")");
}

}  // namespace usm
