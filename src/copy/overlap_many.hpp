// Which of many items share bytes, without comparing each with each.
#pragma once

#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "copy/request.hpp"

namespace usm {

struct Overlaps {
  // The positions of two items whose destinations share bytes, the lower first. Exact.
  std::optional<std::pair<size_t, size_t>> destinations;
  // The positions of all items whose source shares bytes with a destination, and perhaps of some
  // whose source only interleaves with one.
  std::vector<size_t> sources;
};

// No destination overlaps itself.
Overlaps find_overlaps(std::span<const Item> items);

}  // namespace usm
