// Random layouts, in any kind of memory.
#pragma once

#include <numeric>

#include "support/data.hpp"

namespace usm::testing {

// A view into `bytes` bytes, with room to spare on both sides as a guard.
struct GuardedView {
  Layout layout;
  int64_t offset = 0;
  size_t bytes = 0;
};

inline GuardedView random_view(const Dims& shape, int64_t itemsize, bool repeats,
                               std::mt19937& random) {
  std::vector<size_t> order(shape.size());
  std::iota(order.begin(), order.end(), 0);
  std::shuffle(order.begin(), order.end(), random);
  Layout layout{shape, Dims(shape.size()), itemsize};
  int64_t stride = itemsize;
  for (const size_t axis : order) {
    if (repeats && random() % 6 == 0) continue;
    if (random() % 5 == 0) stride += itemsize;
    layout.strides[axis] = random() % 4 == 0 ? -stride : stride;
    stride *= shape[axis];
  }
  const Extent extent = extent_of(layout);
  const int64_t guard = 64 + (random() % 3 == 0 ? 1 : itemsize);
  return {layout, guard - extent.begin, static_cast<size_t>(extent.size() + 2 * guard)};
}

// Kind USMEM_KIND_UNKNOWN is pageable memory.
struct Place {
  Queue* queue;
  usmem_kind kind;
};

inline Array array_at(const Place& place, Data& data, const GuardedView& view, DType dtype) {
  return view_array(place.kind ? holding(*place.queue, place.kind, data) : viewing(data),
                    view.offset, view.layout, dtype);
}

}  // namespace usm::testing
