// Learns that all of a card's work so far has ended, whichever library submitted it.
//
// cuCtxRecordEvent and cuCtxSynchronize invalidate every graph capture under way, and no call tells
// whether there is one. Freeing memory waits for the card too, and leaves captures whole. So a
// thread of ours allocates a byte and frees it.
#pragma once

#include "cuda/device.hpp"

namespace usm::cuda {

// Returns the fence's number, which is never 0.
uint64_t start_fence(Device& device);
// Throws if the card has failed.
bool has_passed_fence(Device& device, uint64_t number);

}  // namespace usm::cuda
