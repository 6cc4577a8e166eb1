// Learns that all of a card's work so far has ended, whichever library submitted it.
//
// cuCtxRecordEvent and cuCtxSynchronize invalidate every graph capture under way, and no call tells
// whether there is one. Unloading a module waits for the card too, leaves captures whole, and lets
// other threads submit meanwhile. So a thread of ours unloads an empty module for each fence.
// Loading one holds up those threads until the card is idle, so many are loaded at a time.
//
// CUDA does not promise that wait, so the first fence tests it. Where it is missing, the thread
// frees a byte, which also waits, but holds up every other thread's launches.
#pragma once

#include "cuda/device.hpp"

namespace usm::cuda {

// Loads the first modules, once. Call it before there is memory to fence.
void prepare_fences(Device& device);
// Returns the fence's number, which is never 0.
uint64_t start_fence(Device& device);
// Fences are spaced out, unless somebody waits for one.
void hurry_fence(Device& device, uint64_t number);
// Throws if the card has failed.
bool has_passed_fence(Device& device, uint64_t number);
// True of the drivers on which a fence is not known to let other threads submit.
bool fences_may_stall();

}  // namespace usm::cuda
