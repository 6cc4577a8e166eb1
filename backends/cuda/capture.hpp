// Other libraries' graph captures. <usmem/backend.h> explains each operation.
#pragma once

#include "cuda/device.hpp"

namespace usm::cuda {

// These two need the stream's context current.
bool is_capturing(NativeStream stream);
// For work that must run now: captured, it would run later and any number of times.
void refuse_capture(NativeStream stream);

// The queue that this thread has passed to admit_to_capture(), if any.
Handle queue_admitted_to_capture();

void find_capture(Handle queue, void* native, uint64_t* id);
void keep_with_capture(Handle queue, void (*release)(void*), void* data);
void admit_to_capture(Handle queue);
void order_in_capture(Handle queue, Handle earlier);
void shield_captures(int32_t on);

}  // namespace usm::cuda
