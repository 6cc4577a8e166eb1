// Copies and fills on the host: vectorised for the processor found at run time, and threaded.
#pragma once

#include <cstddef>
#include <cstdint>

#include "layout/plan.hpp"

namespace usm {

enum class Stores : uint8_t {
  by_size,    // streaming for outputs too large to stay in cache
  cached,     // the output is about to be read again
  streaming,  // one piece of a large output
};

struct HostCopyOptions {
  int threads = 0;  // at most this many; 0 chooses from the size and the machine
  Stores stores = Stores::by_size;
};

// `dst` and `src` point at the caller's element zero; the plan's offsets are added here.
void host_copy(const CopyPlan& plan, void* dst, const void* src, HostCopyOptions options = {});
// The ranges do not overlap.
void host_copy_bytes(void* dst, const void* src, size_t size, HostCopyOptions options = {});
void host_fill_bytes(void* dst, uint8_t value, size_t size, HostCopyOptions options = {});

// The instruction set in use, for `usmem doctor`.
const char* host_copy_isa();

}  // namespace usm
