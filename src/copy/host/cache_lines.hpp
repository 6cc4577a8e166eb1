// Copies to and from a buffer that a device reads or writes next. It is half as fast on lines that
// a core holds in its own cache, so these leave none there.
#pragma once

#include <span>

#include "copy/host/host_copy.hpp"

namespace usm {

// Whether lines can be sent to the cache that the cores share, which a device reaches fast.
bool can_demote_lines();

// As host_copy on one thread. Cached stores leave the buffer in the shared cache.
void copy_to_device_buffer(const CopyPlan& plan, char* buffer, const char* src, Stores stores);
void copy_from_device_buffer(const CopyPlan& plan, char* dst, const char* buffer, Stores stores);

// For a buffer that other code has written or read. Sends the lines to the shared cache, or else to
// main memory. Does nothing on processors that are not known to gain.
void release_lines(std::span<const char> bytes);

namespace hostcopy {

// The loops that the two copies use where lines can be demoted. They need AVX2; a processor that
// cannot demote takes the instruction for one that does nothing.
using RunLoop = void (*)(char* dst, const char* src, int64_t bytes);
RunLoop device_buffer_loop(bool writes_buffer, Stores stores);

}  // namespace hostcopy
}  // namespace usm
