// What a layout means, worked out the slow way and in numbers that cannot overflow.
#pragma once

#include <algorithm>
#include <vector>

#include "layout/layout.hpp"

namespace usm::fuzz {

__extension__ using Wide = __int128;

// Nothing if the layout is malformed, or too large for 63 bits.
inline std::optional<Extent> true_extent(const Layout& layout) {
  if (layout.rank() > max_rank || layout.strides.size() != layout.rank()) return std::nullopt;
  Wide bytes = layout.itemsize;
  for (const int64_t length : layout.shape) {
    bytes *= std::max<int64_t>(length, 1);
    if (length < 0 || bytes > INT64_MAX) return std::nullopt;
  }
  if (std::count(layout.shape.begin(), layout.shape.end(), 0) != 0) return Extent{};
  Wide begin = 0;
  Wide end = layout.itemsize;
  for (size_t axis = 0; axis < layout.rank(); ++axis) {
    const Wide reach = Wide{layout.shape[axis] - 1} * layout.strides[axis];
    (reach < 0 ? begin : end) += reach;
    if (end - begin > INT64_MAX) return std::nullopt;
  }
  return Extent{static_cast<int64_t>(begin), static_cast<int64_t>(end)};
}

inline constexpr int64_t most_listed_elements = 600;

// In C order.
inline std::vector<int64_t> element_offsets(const Layout& layout) {
  std::vector<int64_t> offsets(layout.count());
  for (size_t element = 0; element < offsets.size(); ++element) {
    auto rest = static_cast<int64_t>(element);
    for (size_t axis = layout.rank(); axis-- > 0; rest /= layout.shape[axis]) {
      offsets[element] += rest % layout.shape[axis] * layout.strides[axis];
    }
  }
  return offsets;
}

inline bool elements_share_bytes(const Layout& layout) {
  std::vector<int64_t> offsets = element_offsets(layout);
  std::sort(offsets.begin(), offsets.end());
  return std::adjacent_find(offsets.begin(), offsets.end(), [&](int64_t one, int64_t next) {
           return next - one < layout.itemsize;
         }) != offsets.end();
}

}  // namespace usm::fuzz
