// The host's loops for a copy with an indexed side, where rows are too short to take one by one.
#pragma once

#include "copy/host/host_copy.hpp"
#include "layout/indexing.hpp"

namespace usm {

// On this thread. `dst` and `src` point at the real element zero of each side, and the plan's
// offset on the indexed side is apparent.
void host_copy_indexed(const Indexing& indexing, const void* indices, const CopyPlan& plan,
                       char* dst, const char* src, Stores stores);

}  // namespace usm
