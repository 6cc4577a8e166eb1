// Runs a transfer while a profile is recording, and tells it the times.
#pragma once

#include "base/function_ref.hpp"
#include "copy/request.hpp"
#include "profile/report/recording.hpp"

namespace usm {

// `work` carries the request out, perhaps in several steps.
Event record_transfer(const Request& request, trace::Action action, FunctionRef<Event()> work);

}  // namespace usm
