// Which of many items share bytes, without comparing each with each.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "base/function_ref.hpp"
#include "copy/request.hpp"

namespace usm {

struct Overlaps {
  // The positions of two items whose destinations share bytes, the lower first. Exact.
  std::optional<std::pair<size_t, size_t>> destinations;
  // The positions of all items whose source shares bytes with a destination, and perhaps of some
  // whose source only interleaves with one.
  std::vector<size_t> sources;
};

// From the lowest byte of one end of an item to beyond its highest.
struct EndRange {
  uint64_t begin;
  uint64_t end;
  size_t owner;  // twice the item's position, and one more for its source

  bool is_source() const { return owner % 2 != 0; }
  size_t position() const { return owner / 2; }
};

class OverlapFinder {
 public:
  // The result need last only until the next call.
  using ItemAt = FunctionRef<const Item&(size_t position)>;

  explicit OverlapFinder(size_t expected) { by_pointer_.reserve(2 * expected); }

  // Its destination does not overlap itself.
  void add(size_t position, const Item& item);
  // Asks again for those items whose ranges meet.
  Overlaps find(ItemAt item_at) &&;

 private:
  void add_end(const End& end, Extent reach, size_t owner);
  void move_to_buffers(ItemAt item_at);
  void sweep(std::vector<EndRange>& ranges, ItemAt item_at);
  void look_closer(std::span<const EndRange> cluster, ItemAt item_at);

  std::vector<EndRange> by_pointer_;
  std::map<const void*, std::vector<EndRange>> in_buffers_;
  Overlaps found_;
};

// Whether no destination's range meets any other range. Sorts them.
bool are_destinations_alone(std::vector<EndRange>& ranges);

}  // namespace usm
