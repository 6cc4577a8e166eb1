// Copies whose source and destination may share bytes.
#pragma once

#include "copy/request.hpp"
#include "memory/array.hpp"

namespace usm {

// Each takes a request of one item. Sharing is judged by the lowest and highest bytes, and on the
// host also by whether the two sides take turns.
bool may_overlap(const Request& request);
// The same of two arrays of any shapes, judged by their lowest and highest bytes.
bool may_share_bytes(const Array& one, const Array& other);
// Every element would be written over itself, with the same value.
bool changes_nothing(const Request& request);
// The source waits in memory of its own while the destination is written.
Event carry_out_from_aside(const Request& request);

// The two halves of that, for a caller that has many items.
struct Detour {
  Item saving;
  Item writing;
};
Memory allocate_aside_for(const Item& item);
Detour detour_through(const Memory& aside, const Item& item);

}  // namespace usm
