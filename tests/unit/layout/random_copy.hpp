// Seeded copies between strided views, and the naive loop that defines their result.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>
#include <random>
#include <string>
#include <vector>

#include "layout/plan.hpp"

namespace usm::testing {

// The bytes that one side of a copy spans, and where its element zero is among them.
struct Side {
  int64_t size = 0;
  int64_t origin = 0;
};

inline Side side_of(const CopyShape& shape, int64_t Axis::*stride) {
  Side side{shape.itemsize, 0};
  for (const Axis& axis : shape.axes) {
    const int64_t reach = (axis.extent - 1) * (axis.*stride);
    side.size += std::abs(reach);
    side.origin -= std::min<int64_t>(reach, 0);
  }
  return side;
}

inline void naive_copy(const Axis* axis, const Axis* end, int64_t itemsize, char* dst,
                       const char* src) {
  if (axis == end) {
    std::memcpy(dst, src, itemsize);
    return;
  }
  for (int64_t n = 0; n < axis->extent; ++n) {
    naive_copy(axis + 1, end, itemsize, dst + n * axis->dst_stride, src + n * axis->src_stride);
  }
}

inline std::string describe(const CopyShape& shape) {
  std::string text = "itemsize " + std::to_string(shape.itemsize) + ", axes";
  for (const Axis& axis : shape.axes) {
    text += " {" + std::to_string(axis.extent) + ", " + std::to_string(axis.dst_stride) + ", " +
            std::to_string(axis.src_stride) + "}";
  }
  return text;
}

class RandomCopies {
 public:
  explicit RandomCopies(uint32_t seed) : random_(seed) {}

  int64_t below(int64_t limit) { return static_cast<int64_t>(random_() % limit); }
  bool one_in(int64_t odds) { return below(odds) == 0; }

  std::vector<char> bytes(int64_t count) {
    std::vector<char> bytes(count + sizeof(uint64_t));
    for (int64_t at = 0; at < count; at += sizeof(uint64_t)) {
      const uint64_t bits = random_();
      std::memcpy(&bytes[at], &bits, sizeof bits);
    }
    bytes.resize(count);
    return bytes;
  }

  // Permuted, padded, stepped, reversed or broadcast, each now and then.
  Axes axes(double elements, int64_t dst_itemsize, int64_t src_itemsize) {
    Axes axes;
    for (int64_t left = 1 + below(one_in(2) ? 3 : 6); left > 0; --left) {
      const double share = left == 1 ? 1 : static_cast<double>(30 + below(120)) / 100 / left;
      int64_t extent = std::max<int64_t>(1, std::llround(std::pow(elements, share)));
      if (left > 1 && one_in(3)) extent = 1 + below(one_in(2) ? 4 : 20);
      if (one_in(5)) extent = int64_t{1} << std::ilogb(extent);
      elements /= static_cast<double>(extent);
      axes.push_back({extent, 0, 0});
    }
    lay_out(axes, dst_itemsize, &Axis::dst_stride, one_in(4));
    lay_out(axes, src_itemsize, &Axis::src_stride, one_in(2));
    if (one_in(6)) axes[below(axes.size())].src_stride = 0;
    return axes;
  }

  // The same, and byte-swapped now and then.
  CopyShape shape(int64_t about_bytes) {
    CopyShape shape{{}, int64_t{1} << below(5)};
    shape.axes = axes(static_cast<double>(about_bytes) / static_cast<double>(shape.itemsize),
                      shape.itemsize, shape.itemsize);
    if (shape.itemsize > 1 && one_in(6)) {
      const int64_t unit = shape.itemsize >= 8 && one_in(2) ? shape.itemsize / 2 : shape.itemsize;
      shape.axes.push_back({shape.itemsize / unit, unit, unit});
      shape.axes.push_back({unit, 1, -1});
      shape.itemsize = 1;
    }
    return shape;
  }

 private:
  void lay_out(Axes& axes, int64_t itemsize, int64_t Axis::*stride, bool irregular) {
    if (!one_in(4)) std::shuffle(axes.begin(), axes.end(), random_);
    int64_t step = itemsize;
    bool stepped = false;
    for (Axis& axis : axes) {
      if (irregular && !stepped && one_in(5)) {
        step *= 2 + below(3);
        stepped = true;
      }
      if (irregular && one_in(5)) step += one_in(3) ? 1 : itemsize;
      axis.*stride = irregular && one_in(4) ? -step : step;
      step *= axis.extent;
    }
  }

  std::mt19937_64 random_;
};

}  // namespace usm::testing
