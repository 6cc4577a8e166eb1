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

// From the lowest byte of one end of an item to beyond its highest.
struct EndRange {
  uint64_t begin;
  uint64_t end;
  size_t owner;  // twice the item's position, and one more for its source

  bool is_source() const { return owner % 2 != 0; }
  size_t position() const { return owner / 2; }
};

// Whether no destination's range meets any other range. Sorts them.
bool are_destinations_alone(std::vector<EndRange>& ranges);

}  // namespace usm
