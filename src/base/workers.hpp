// The process's worker threads, for copies that one core cannot saturate.
#pragma once

#include <chrono>

#include "base/function_ref.hpp"

namespace usm {

// USMEM_NUM_THREADS, else the cores that affinity and container limits leave. Counts the caller.
int thread_count();

// Calls body(0) on this thread, and body(1) to body(width - 1) on workers that are free, and
// returns when all have. Only body(0) is sure to run, so bodies draw their work from a shared
// counter. Rethrows the first exception. May be called from many threads, and in a forked child.
void run_parallel(int width, FunctionRef<void(int)> body);
// Starts waking the workers for a run_parallel that is about to come, since waking takes as long
// as a short copy.
void rouse_workers(int width);

// Keeps the core, and looks until `ready` holds. False if the time ran out.
bool poll_for(std::chrono::microseconds most, FunctionRef<bool()> ready);

}  // namespace usm
