// A copy as a value, and the one function that carries it out.
#pragma once

#include "copy/end_kind.hpp"
#include "layout/converting.hpp"
#include "layout/dtype.hpp"
#include "layout/plan.hpp"
#include "memory/file.hpp"

namespace usm {

class RowIndices;

inline bool is_best_reached_by_host(const Allocation& allocation) {
  if (is_in_file(allocation)) return false;
  const Device& device = allocation.device();
  return allocation.kind() == USMEM_KIND_HOST || device.traits().runs_on_host ||
         (allocation.kind() == USMEM_KIND_SHARED && device.type() == DeviceType::cpu);
}

// Where one side of an item has its element zero, and the type of its elements.
struct End {
  static End in(const Memory& memory, int64_t offset = 0, DType dtype = {}) {
    const EndKind kind = is_best_reached_by_host(*memory.allocation) ? EndKind::host
                         : is_in_file(*memory.allocation)            ? EndKind::file
                                                                     : EndKind::device;
    return {kind, dtype, 0, &memory, be::advance(memory.address(), offset)};
  }
  // Only for a request that waits, since nothing keeps this memory in place.
  static End borrowed(const void* pointer, DType dtype = {}) {
    void* start = const_cast<void*>(pointer);
    return {EndKind::host, dtype, 0, nullptr, {start, 0, start, USMEM_KIND_UNKNOWN}};
  }
  // The source of a fill, which is a request's only item, and writes one run of bytes.
  static End constant(uint8_t byte) { return {EndKind::constant, {}, byte, nullptr, {}}; }

  EndKind kind;
  DType dtype;
  uint8_t byte;
  const Memory* memory;  // null unless made by in()
  Address address;
  RowIndices* rows = nullptr;  // with these, its strides are apparent: see layout/indexing.hpp
};

// The two types may differ in byte order. Only a request with a conversion changes more.
struct Item {
  End dst;
  End src;
  CopyShape shape;  // with the destination's item size
  CoefficientWalk walk = {};

  int64_t source_itemsize() const {
    return dst.dtype.scalar == src.dtype.scalar ? shape.itemsize : src.dtype.itemsize();
  }
};

// What is done to the elements of every item, between that item's own two types.
struct RequestedConversion {
  bool saturate = false;
  std::shared_ptr<const Coefficients> coefficients;  // null without scale and bias
};

struct Schedule {
  Queue* queue;  // null for the ends' own
  std::span<const Event> depends;
  bool wait;
};

// The items are checked, and no destination shares bytes with a source or another destination.
struct Request {
  std::span<const Item> items;
  Schedule schedule;
  const RequestedConversion* conversion = nullptr;

  // False where moving the item's bytes gives the same result.
  bool converts(const Item& item) const;
};

// For an item that changes at most the byte order.
CopyPlan plan_plain_copy(const Item& item);

// Orders the items behind the work that they conflict with, and moves them. With `wait`, the event
// is a complete one.
Event carry_out(const Request& request);

// The queue that does the work: the one asked for, unless it cannot reach the ends' device.
Queue& queue_to_run_on(const Request& request);
// Waits for the queues, and for the work that the items conflict with; not for `depends`.
void wait_until_host_may_copy(const Request& request);

}  // namespace usm
