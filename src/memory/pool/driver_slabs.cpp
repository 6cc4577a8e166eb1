#include "memory/pool/driver_slabs.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace usm {

DriverSlabs::DriverSlabs(Context& context, Device& device, usmem_kind kind)
    : context_(context),
      device_(device),
      kind_(kind),
      guards_size_(kind == USMEM_KIND_SHARED && device.number("guards_shared_size").value_or(0)) {}

Address DriverSlabs::allocate(size_t size) {
  if (guards_size_) {
    // Shared memory that has not been touched yet does not count against the free memory.
    const size_t capacity = device_.traits().memory_size;
    const size_t room = std::min(static_cast<size_t>(device_.number("free_memory").value_or(0)),
                                 capacity - std::min(capacity, held_));
    if (size > room) {
      fail(USMEM_ERROR_OUT_OF_MEMORY, "the device has ", describe_bytes(room),
           " free, and more shared memory than that can hang it");
    }
  }
  Address address{};
  context_.backend().call(&usmem_backend::allocate, context_.handle(), device_.handle(), kind_,
                          size, &address);
  address.kind = kind_;
  held_ += size;
  return address;
}

void DriverSlabs::free(const Address& slab, size_t size) {
  held_ -= size;
  context_.backend().call(&usmem_backend::free, context_.handle(), device_.handle(), &slab, size);
}

}  // namespace usm
