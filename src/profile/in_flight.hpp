// Times asynchronous transfers from the host: a thread looks at their queues while any is under
// way.
#pragma once

#include "base/function_ref.hpp"
#include "profile/report/recording.hpp"

namespace usm::trace {

// The transfer may start once `before` is complete, and ends at `end`. Each ticket has a marker.
void follow_transfer(Transfer transfer, std::vector<Ticket> before, Ticket end);

// Takes a last look, and gives `action` the transfers that have not ended, while none can.
// Enter a Blocking scope first.
void with_unfinished_transfers(
    FunctionRef<void(const std::vector<const Transfer*>&)> action) noexcept;

}  // namespace usm::trace
