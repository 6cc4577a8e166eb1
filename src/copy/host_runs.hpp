// A batch of short runs in the host's own memory, for which a request would cost more than the
// bytes.
#pragma once

#include <vector>

#include "memory/memory.hpp"

namespace usm {

class HostRuns {
 public:
  // `memory` is the view that holds the run, or null for memory that the caller keeps in place.
  struct Start {
    const Memory* memory;
    char* pointer;
  };

  explicit HostRuns(size_t expected) : expected_(expected) {}

  // Each is false if the batch must take the path of any other. Nothing has been written then.
  bool try_add(Start dst, Start src, int64_t bytes);
  bool try_copy();

 private:
  struct Run {
    char* dst;
    const char* src;
    int64_t bytes;
  };

  size_t expected_;
  std::vector<Run> runs_;
};

}  // namespace usm
