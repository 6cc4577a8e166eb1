// The address ranges that we hand out, in order, for raw pointers to be looked up in.
#pragma once

#include "memory/records/allocation.hpp"

namespace usm {

class AddressRange {
 public:
  // The live allocation at this offset into the range, if any. Runs under the registry's lock.
  virtual Ref<Allocation> allocation_at(size_t offset) = 0;

 protected:
  ~AddressRange() = default;
};

// Ranges do not overlap. Hold no ShortLock that allocation_at takes.
void register_range(const void* start, size_t size, AddressRange& range);
void unregister_range(const void* start) noexcept;

struct RangeHit {
  bool in_range = false;
  Ref<Allocation> allocation;  // null in a free part of the range
};
RangeHit find_range(const void* pointer);

}  // namespace usm
