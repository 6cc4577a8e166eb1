// One side of a copy, as a kernel's argument.
#pragma once

#include "copy/device/launch.hpp"
#include "device/backend.hpp"
#include "layout/axes.hpp"

namespace usm {

// A buffer has no inner addresses, so it is passed whole, and a pointer is passed at the lowest
// byte that the kernel touches. The offset from there goes in the parameters.
struct KernelOperand {
  KernelOperand(const Backend& backend, const Address& address, const Axes& axes,
                int64_t Axis::*stride, int64_t itemsize) {
    const Extent reach = reach_of(axes, stride, itemsize);
    memory.offset = address.pointer ? -reach.begin : static_cast<int64_t>(address.offset);
    argument.type = USMEM_BE_ARG_MEMORY;
    argument.address = be::advance(address, -memory.offset);
    argument.size = static_cast<size_t>(memory.offset + reach.end);
    memory.address = reinterpret_cast<uintptr_t>(argument.address.pointer);
    if (address.pointer != nullptr) return;
    memory.possible_skew =
        backend.number(USMEM_BE_BUFFER, address.base, "host_address").value_or(0);
  }
  uint64_t first_element() const { return memory.address + static_cast<uint64_t>(memory.offset); }

  usmem_be_argument argument{};
  KernelMemory memory;
};

}  // namespace usm
