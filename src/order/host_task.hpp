// Runs a function on a queue of the built-in CPU.
#pragma once

#include <functional>

#include "order/queue.hpp"

namespace usm {

// An exception from `task` is thrown by the next wait that covers it. Counting is the caller's.
void submit_host_task(Queue& queue, std::function<void()> task);

}  // namespace usm
