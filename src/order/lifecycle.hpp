// What becomes of queued work when the process exits or forks.
#pragma once

namespace usm {

// Waits for the work that is queued now, and prints its failures on stderr. If patience runs out,
// or after Ctrl-C, which it rethrows, it says what it gave up, and exit has begun.
// It runs by itself at exit; an interpreter calls it sooner, while its libraries still work.
void finish_queued_work();

}  // namespace usm
