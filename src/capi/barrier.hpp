// Keeps exceptions from crossing the C interface, and checks the arguments that many calls share.
#pragma once

#include "capi/handles.hpp"

namespace usm::capi {

// Call inside a catch block. Keeps the message for usmem_last_error().
[[gnu::cold]] usmem_status status_of_failure(const char* function) noexcept;

// The default argument names the C function that calls this.
template <class Body>
usmem_status barrier(Body&& body, const char* function = __builtin_FUNCTION()) {
  try {
    body();
    return USMEM_OK;
  } catch (const std::exception&) {
    return status_of_failure(function);
  }
}

inline usmem_kind checked_kind(usmem_kind kind) {
  if (kind < USMEM_KIND_DEVICE || kind > USMEM_KIND_HOST) {
    fail(USMEM_ERROR_INVALID_VALUE, "'kind' is ", kind,
         "; use USMEM_KIND_DEVICE, USMEM_KIND_SHARED or USMEM_KIND_HOST");
  }
  return kind;
}

usmem_api checked_api(usmem_api api);
std::vector<Event> events_of(const usmem_event* depends, size_t count);

// Orders `consumer`, or the host if that is null, behind the work pending on the memory.
void hand_over(const Memory& memory, usmem_queue consumer);
// Memory of the queue's context, or ordinary host memory if that is null.
Memory view_of(usmem_queue queue, void* pointer, size_t size, bool readonly, Owner owner);

// Where a new array goes: to `queue` if it is given, else beside `first`, or to the default device.
Queue& queue_for_result(usmem_queue queue, const Array& first);

inline void retain(RefCounted* object) {
  if (object != nullptr) object->retain();
}
inline void release(RefCounted* object) {
  if (object != nullptr) object->release();
}

}  // namespace usm::capi
