// Runs a transfer while a profile is recording, and tells it the times.
#pragma once

#include "transfer/routes.hpp"

namespace usm {

// `src` is null for a fill. `work` carries the transfer out on `schedule`.
Event record_transfer(const Operand& dst, const Operand* src, size_t size, const Schedule& schedule,
                      FunctionRef<Event()> work);

}  // namespace usm
