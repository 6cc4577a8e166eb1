// Other layouts over the same bytes.
#include <bitset>

#include "base/error.hpp"
#include "layout/layout.hpp"

namespace usm {
namespace {

void resolve_unknown_extent(Dims& shape, const Layout& from) {
  const auto refuse = [&](const char* reason) {
    fail(USMEM_ERROR_INVALID_VALUE, "cannot reshape an array of shape ", to_string(from.shape),
         " to 'shape' ", to_string(shape), ": ", reason);
  };
  int64_t* unknown = nullptr;
  int64_t known = 1;
  for (int64_t& extent : shape) {
    if (extent == -1) {
      if (unknown != nullptr) refuse("only one extent may be -1");
      unknown = &extent;
    } else if (extent < 0) {
      refuse("an extent must be 0 or more, or -1");
    } else if (__builtin_mul_overflow(known, extent, &known)) {
      refuse("the numbers of elements differ");
    }
  }
  if (unknown == nullptr) {
    if (known != from.count()) refuse("the numbers of elements differ");
  } else if (known == 0 || from.count() % known != 0) {
    refuse("no single extent in place of -1 gives the same number of elements");
  } else {
    *unknown = from.count() / known;
  }
}

}  // namespace

Dims broadcast_strides(const Layout& source, const Dims& shape) {
  Dims strides(shape.size());
  for (size_t from_end = 1; from_end <= source.rank(); ++from_end) {
    const size_t axis = source.rank() - from_end;
    if (from_end <= shape.size() && source.shape[axis] == shape[shape.size() - from_end]) {
      strides[shape.size() - from_end] = source.strides[axis];
    } else if (source.shape[axis] != 1) {
      fail(USMEM_ERROR_INVALID_VALUE, "cannot broadcast a source of shape ",
           to_string(source.shape), " to shape ", to_string(shape),
           "; counted from the last axis, each extent must be the same or 1");
    }
  }
  return strides;
}

AxisSlice slice_axis(const Layout& layout, size_t axis, int64_t start, int64_t length,
                     int64_t step) {
  if (axis >= layout.rank() || length < 0 || step == 0) {
    fail(USMEM_ERROR_INVALID_VALUE, "cannot take ", length, " elements at step ", step,
         " from axis ", axis, " of shape ", to_string(layout.shape));
  }
  const int64_t extent = layout.shape[axis];
  const int64_t stride = layout.strides[axis];
  if (length == 0) return {0, stride};
  int64_t last = 0;
  if (start < 0 || start >= extent || __builtin_mul_overflow(length - 1, step, &last) ||
      last < -start || last >= extent - start) {
    fail(USMEM_ERROR_OUT_OF_BOUNDS, length, " elements from index ", start, " at step ", step,
         " leave axis ", axis, " of shape ", to_string(layout.shape));
  }
  // An empty array's strides are unchecked, so nothing steps along them.
  if (layout.count() == 0) return {0, stride};
  return {start * stride, length > 1 ? stride * step : stride};
}

Layout permuted(const Layout& layout, std::span<const int64_t> axes) {
  const auto rank = static_cast<int64_t>(layout.rank());
  Layout result{{}, {}, layout.itemsize};
  std::bitset<max_rank> seen;
  for (const int64_t given : axes) {
    const int64_t axis = given < 0 ? given + rank : given;
    if (axis < 0 || axis >= rank || seen[axis]) break;
    seen[axis] = true;
    result.shape.push_back(layout.shape[axis]);
    result.strides.push_back(layout.strides[axis]);
  }
  if (axes.size() != layout.rank() || result.rank() != layout.rank()) {
    fail(USMEM_ERROR_INVALID_VALUE, "'axes' ", to_string(Dims(axes)),
         " is not a permutation for an array of shape ", to_string(layout.shape),
         "; name each of its ", rank, " axes once");
  }
  return result;
}

std::optional<Layout> reshaped(const Layout& layout, Dims shape, Order order) {
  resolve_unknown_extent(shape, layout);
  if (order == Order::any && is_f_contiguous(layout) && !is_c_contiguous(layout)) {
    order = Order::fortran;
  }
  const bool fortran = order == Order::fortran;
  Layout result = dense_layout(shape, layout.itemsize, fortran ? Order::fortran : Order::c);
  if (layout.count() == 0) return result;

  // From the fastest axis on, new axes are cut from a run of `left` elements, `stride` apart.
  // The run takes in old axes as it needs them, which it can if they continue it.
  int64_t left = 1;
  int64_t stride = layout.itemsize;
  size_t taken = 0;
  for (size_t n = 0; n < shape.size(); ++n) {
    const size_t axis = fortran ? n : shape.size() - 1 - n;
    for (; left % shape[axis] != 0; ++taken) {
      const size_t old = fortran ? taken : layout.rank() - 1 - taken;
      if (layout.shape[old] == 1) continue;
      if (left == 1) stride = layout.strides[old];
      int64_t next = 0;
      if (__builtin_mul_overflow(stride, left, &next) || layout.strides[old] != next)
        return std::nullopt;
      left *= layout.shape[old];
    }
    result.strides[axis] = stride;
    // Only a step past the end of the run can overflow, and no axis takes that.
    if (__builtin_mul_overflow(stride, shape[axis], &stride)) stride = 0;
    left /= shape[axis];
  }
  return result;
}

Layout reinterpreted(const Layout& layout, int64_t itemsize) {
  if (itemsize == layout.itemsize) return layout;
  const auto refuse = [&](const char* reason) {
    fail(USMEM_ERROR_INVALID_VALUE, "cannot view ", layout.itemsize, "-byte elements of shape ",
         to_string(layout.shape), " as ", itemsize, "-byte elements: ", reason);
  };
  if (layout.rank() == 0) refuse("a 0-d array must keep its element size; reshape it to (1,)");
  if (layout.shape.back() != 1 && layout.count() != 0 && layout.strides.back() != layout.itemsize) {
    refuse("the last axis must be contiguous; copy the array first");
  }
  const int64_t row_bytes = layout.shape.back() * layout.itemsize;
  if (itemsize < 1 || row_bytes % itemsize != 0) {
    refuse("the last axis must hold a whole number of the new elements");
  }
  Layout result = layout;
  result.shape.back() = row_bytes / itemsize;
  result.strides.back() = itemsize;
  result.itemsize = itemsize;
  return result;
}

}  // namespace usm
