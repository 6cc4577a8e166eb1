// Shares many copies among the host's threads.
#pragma once

#include "base/function_ref.hpp"
#include "copy/host/host_copy.hpp"

namespace usm {

// Calls `copy` once for each index below `count`, in any order and on any thread. A small copy is
// told to keep to its thread, and a large one has them all in its turn. Can be interrupted after
// each GiB.
void share_among_threads(size_t count, FunctionRef<int64_t(size_t)> bytes_of,
                         FunctionRef<void(size_t, HostCopyOptions)> copy);

}  // namespace usm
