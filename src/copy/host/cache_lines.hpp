// Moves lines out of a core's own cache, where a device reaches them slowly.
#pragma once

#include <cstdint>
#include <span>

namespace usm {

// Whether lines can be sent to the cache that the cores share, which a device reaches fast.
bool can_demote_lines();

// Sends the lines there, or else to main memory. Does nothing on processors not known to gain.
void release_lines(std::span<const char> bytes);
// Copies, and leaves the destination in the shared cache. Needs can_demote_lines().
void copy_to_shared_cache(char* dst, const char* src, int64_t bytes);

}  // namespace usm
