// Exception classes that no one status stands for.
#pragma once

#include "support/common.hpp"

namespace usm::py {

// Both an UnsupportedError and an AttributeError, so that hasattr() and getattr() work.
PyObject* unavailable_error();

// What a LenderExhausted becomes. The lender sets it before it lends.
void set_lender_exhausted_error(nb::handle type);

enum class Creating : uint8_t { sub_device, context, queue };
PyObject* creation_error(Creating what);

// Runs `body`. A failure that is not about memory, a fork or Ctrl-C becomes the creation error.
template <class Body>
auto creating(Creating what, Body&& body) {
  try {
    return body();
  } catch (const Error& error) {
    const usmem_status status = error.status();
    if (status == USMEM_ERROR_OUT_OF_MEMORY || status == USMEM_ERROR_FORKED ||
        status == USMEM_ERROR_INTERRUPTED) {
      throw;
    }
    raise(creation_error(what), error.what());
  }
}

}  // namespace usm::py
