// Runs a transfer while a profile is recording, and tells it the times.
#pragma once

#include "copy/profile_hook.hpp"

namespace usm {

// A TransferHook.
Event time_transfer(const Request& request, trace::Action action, FunctionRef<Event()> work);

}  // namespace usm
