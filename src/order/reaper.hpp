// Releases things once their work is complete, so that dropping them never has to wait.
#pragma once

#include <functional>

#include "base/ref.hpp"
#include "order/timeline.hpp"

namespace usm {

// `ready` must not wait. It is called from time to time, on any thread, until it returns true;
// then `held` is released.
void release_when(std::function<bool()> ready, Owner held);
// `tickets` is not empty.
void release_after(std::vector<Ticket> tickets, Owner held);

// Releases what is known to be complete, so that it has gone when a wait returns. It looks at the
// timeline that was waited for, if any, and at a few others.
void release_completed(Timeline* waited_for) noexcept;
// The same for every timeline.
void release_completed() noexcept;
// Asks the drivers, and releases all that is ready. True if nothing is left.
bool release_ready() noexcept;
// Waits for all that release_after() holds now, and releases it.
void wait_for_releases();

}  // namespace usm
