// Turns a list of items, which may lie on any devices and overlap, into requests.
#pragma once

#include <array>
#include <optional>

#include "base/function_ref.hpp"
#include "copy/batch.hpp"

namespace usm {

// Coefficients are rounded to the working type, which depends on an item's two types.
struct BatchConversions {
  static size_t index_for(DType to, DType from);
  // Null for an item whose bytes move as they are.
  const RequestedConversion* of(const Item& item) const;

  std::array<std::optional<RequestedConversion>, 2> by_working_type;
};

// Items are made when they are needed, since a list of them all would outgrow the cache.
struct Batch {
  size_t count;
  // Fills in an item, or throws. It is called for every position before anything is written, and
  // perhaps again later.
  FunctionRef<void(size_t position, Item& item)> describe;
  BatchConversions conversions;
  Destinations destinations;
};

// Leaves the item with no axes. It writes from `offset` bytes into the destination.
inline void set_ends(Item& item, const Array& dst, int64_t offset, const Array& src) {
  item.dst = End::in(dst.memory, dst.offset + offset, dst.dtype);
  item.src = End::in(src.memory, src.offset, src.dtype);
  item.shape.axes.clear();
  item.shape.itemsize = dst.layout.itemsize;
}

// As if every source were read first. Each item runs on the queue that it would have alone. Throws
// an ItemError if two destinations share bytes.
Event carry_out_batch(const Batch& batch, const Schedule& schedule);

}  // namespace usm
