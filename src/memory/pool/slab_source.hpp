// Where a pool gets the memory that it cuts up.
#pragma once

#include "device/backend.hpp"

namespace usm {

// The pool calls allocate() and free() from one thread at a time.
class SlabSource {
 public:
  virtual ~SlabSource() = default;

  // Aligned as the device's allocations are. USMEM_ERROR_OUT_OF_MEMORY makes the pool make room and
  // ask again.
  virtual Address allocate(size_t size) = 0;
  // No work is pending on the slab. The pool forgets it even if this throws.
  virtual void free(const Address& slab, size_t size) = 0;
  // Asking for too much does harm, so a large slab should have no room to spare.
  virtual bool is_scarce() const = 0;
};

}  // namespace usm
