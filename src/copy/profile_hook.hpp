// How a copy passes through the profiler, while one is recording.
#pragma once

#include "base/function_ref.hpp"
#include "copy/request.hpp"
#include "memory/records/profile_hooks.hpp"

namespace usm {

// `work` carries the request out, perhaps in several steps.
using TransferHook = Event (*)(const Request& request, trace::Action action,
                               FunctionRef<Event()> work);
inline std::atomic<TransferHook> transfer_hook{nullptr};

// Only once trace::is_recording() has been true.
inline Event record_transfer(const Request& request, trace::Action action,
                             FunctionRef<Event()> work) {
  return transfer_hook.load()(request, action, work);
}

}  // namespace usm
