// Turns checked items, which may lie on any devices and overlap, into requests.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "copy/request.hpp"
#include "memory/array.hpp"

namespace usm {

struct Batch {
  explicit Batch(size_t count) { items.reserve(count); }

  // An item that has no axes yet, and writes from `offset` bytes into the destination.
  Item& add(const Array& dst, int64_t offset, const Array& src);
  // Null for an item whose bytes move as they are.
  const RequestedConversion* conversion_of(const Item& item) const;
  // Coefficients are rounded to the working type, which depends on the item's two types.
  static size_t conversion_index(DType to, DType from);

  std::vector<Item> items;
  std::array<std::optional<RequestedConversion>, 2> conversions;
};

// The destinations share no bytes. The sources of the items at `set_aside` are read before anything
// is written. Each item runs on the queue that it would have alone. The items are used up.
Event carry_out_batch(Batch& batch, std::span<const size_t> set_aside, const Schedule& schedule);

}  // namespace usm
