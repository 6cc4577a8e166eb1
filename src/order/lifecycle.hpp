// What becomes of queued work when the process exits or forks.
#pragma once

#include <chrono>

namespace usm {

// USMEM_EXIT_WAIT: how long exit waits while no work finishes. Throws if the value is bad.
std::chrono::duration<double> exit_patience();

// Waits for the work that is queued now, and prints its failures on stderr. If patience runs out,
// or after Ctrl-C, which it rethrows, it says what it gave up, and exit has begun.
// It runs by itself at exit; an interpreter calls it sooner, while its libraries still work.
void finish_queued_work();

// Call after loading a driver, so that our exit and fork handlers run before the driver's own.
void watch_queued_work();

}  // namespace usm
