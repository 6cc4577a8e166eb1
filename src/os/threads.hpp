// Threads, the cores they may use, and forks.
#pragma once

#include <functional>

namespace usm {

// A detached thread that receives no signals.
void start_thread(const char* name, std::function<void()> body);
bool is_main_thread();
// By the affinity mask. A container may allow less: see cpu_quota().
int allowed_cores();

// Any may be null. Of several calls, the latest one's `before` runs first, and its others last.
void around_forks(void (*before)(), void (*in_parent)(), void (*in_child)());

}  // namespace usm
