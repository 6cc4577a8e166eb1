// Finds out what routing needs to know of a request's memory and queue.
#pragma once

#include "copy/move.hpp"
#include "copy/route.hpp"

namespace usm {

bool is_in_context_of(const End& end, const Queue& queue);
bool is_on_device_of(const End& end, const Queue& queue);

// May ask the driver what it has pinned, and load a compiler.
Route route_of(std::span<const Move> moves, Queue& queue, bool wait);

}  // namespace usm
