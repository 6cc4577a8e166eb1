// Copies that host threads carry out. Ordering against other work is the caller's.
#pragma once

#include "transfer/staging.hpp"

namespace usm {

// The caller's element zero on one side. Without `staging` it is memory that the host can reach.
struct PipeEnd {
  Staging* staging;
  Address address;
};

// Returns when the copy is done. A device's side goes through its staging, in chunks, on several
// lanes at once. Can be interrupted between chunks.
void pipe_copy(const CopyPlan& plan, const PipeEnd& dst, const PipeEnd& src);

}  // namespace usm
