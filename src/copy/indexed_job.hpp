// A move with an indexed end, between two host ends.
#pragma once

#include "copy/device/indexed.hpp"

namespace usm {

// On as many threads as it needs. Can be interrupted after each GiB.
void run_indexed_on_host(const IndexedEnd& rows, const CopyPlan& plan,
                         const std::optional<Converting>& converting, char* dst, const char* src);

}  // namespace usm
