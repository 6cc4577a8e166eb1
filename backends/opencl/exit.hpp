// A CPU runtime compiles and runs kernels on threads of this process, which crash if its compiler
// is destroyed under them. So exit waits, for a bounded time, for such kernels.
#pragma once

#include "opencl/queue.hpp"

namespace usm::opencl {

// Call for each kernel that is enqueued.
void finish_before_exit(Queue& queue);

}  // namespace usm::opencl
