// Checks a copy's arguments, and gives it NumPy's meaning: broadcasting, overlap, byte order.
#include "transfer/copy.hpp"

#include <algorithm>
#include <cstring>

#include "base/blocking.hpp"
#include "core/discovery.hpp"
#include "core/submission.hpp"
#include "trace/hooks.hpp"
#include "transfer/recorded.hpp"
#include "transfer/routes.hpp"

namespace usm {
namespace {

Operand operand_of(const Array& array) { return {&array.memory, array.address()}; }

Operand operand_of(const Bytes& bytes) {
  if (bytes.memory) return {bytes.memory, bytes.memory->address()};
  return {nullptr, {bytes.host, 0, bytes.host, USMEM_KIND_UNKNOWN}};
}

void check_writable(const Memory& dst) {
  if (dst.readonly) fail(USMEM_ERROR_INVALID_VALUE, "the destination is read-only");
}

void check_destination(const Array& dst) {
  check_writable(dst.memory);
  if (overlaps_itself(dst.layout)) {
    fail(USMEM_ERROR_INVALID_VALUE, "the destination overlaps itself: with shape ",
         to_string(dst.layout.shape), " and byte strides ", to_string(dst.layout.strides),
         ", several elements share their bytes");
  }
}

void check_holds(const Bytes& side, size_t size, const char* role) {
  if (side.memory && size > side.memory->nbytes) {
    fail(USMEM_ERROR_INVALID_VALUE, "cannot copy ", size, " bytes: the ", role, " has only ",
         side.memory->nbytes);
  }
  if (!side.memory && !side.host && size != 0) {
    fail(USMEM_ERROR_INVALID_VALUE, "cannot copy ", size, " bytes: the ", role, " is null");
  }
}

// How far `to` lies beyond `from`; nothing if they are in different buffers.
std::optional<int64_t> distance_between(const Address& from, const Address& to) {
  if (from.pointer && to.pointer) {
    return reinterpret_cast<intptr_t>(to.pointer) - reinterpret_cast<intptr_t>(from.pointer);
  }
  if (from.base != to.base) return std::nullopt;
  return static_cast<int64_t>(to.offset - from.offset);
}

bool ranges_meet(const Address& one, Extent first, const Address& other, Extent second) {
  const auto distance = distance_between(one, other);
  return distance && first.begin < *distance + second.end && *distance + second.begin < first.end;
}

Event nothing_to_do(const Operand& dst, const Operand& src, const Schedule& schedule) {
  return route_copy({{{0, 1, 1}}, 1}, dst, src, schedule);
}

// Where the source waits while an overlapping destination is written.
Memory allocate_beside(const Operand& operand, size_t size) {
  if (operand.is_on_host()) return allocate(host_device().default_queue(), USMEM_KIND_HOST, size);
  return allocate(*operand.memory->queue, USMEM_KIND_DEVICE, size);
}

Event move_bytes(const Operand& dst, const Operand& src, size_t size, const Schedule& schedule) {
  const auto length = static_cast<int64_t>(size);
  const bool on_host = schedule.wait && dst.is_on_host() && src.is_on_host();
  if (on_host && length < least_blocking_bytes && size != 0) {
    wait_for_host_copy(dst, src, schedule.queue);
    std::memmove(dst.address.pointer, src.address.pointer, size);
    return {};
  }
  const CopyShape shape{{{length, 1, 1}}, 1};
  if (!ranges_meet(dst.address, {0, length}, src.address, {0, length})) {
    return route_copy(shape, dst, src, schedule);
  }
  if (distance_between(dst.address, src.address) == 0) return nothing_to_do(dst, src, schedule);
  if (!on_host) {
    const Memory aside = allocate_beside(dst, size);
    const Operand between{&aside, aside.address()};
    const Event saved = route_copy(shape, between, src, schedule);
    return route_copy(shape, dst, between, {schedule.queue, {&saved, 1}, schedule.wait});
  }
  const Blocking blocking;
  wait_for_host_copy(dst, src, schedule.queue);
  std::memmove(dst.address.pointer, src.address.pointer, size);
  return {};
}

CopyShape shape_of(const Layout& dst, const Dims& src_strides) {
  CopyShape shape{{}, dst.itemsize};
  for (size_t axis = 0; axis < dst.rank(); ++axis) {
    shape.axes.push_back({dst.shape[axis], dst.strides[axis], src_strides[axis]});
  }
  return shape;
}

// Walks each element's bytes backwards in the source, from the returned offset.
int64_t reverse_bytes(CopyShape& shape, DType dtype) {
  const int64_t unit = dtype.swap_unit();
  shape.axes.push_back({shape.itemsize / unit, unit, unit});
  shape.axes.push_back({unit, 1, -1});
  shape.itemsize = 1;
  return unit - 1;
}

Event copy_arrays(const Array& dst, const Array& src, const Schedule& schedule) {
  if (dst.dtype.scalar != src.dtype.scalar) {
    fail(USMEM_ERROR_INVALID_TYPE, "cannot copy ", scalar_name(src.dtype.scalar), " into ",
         scalar_name(dst.dtype.scalar),
         ": usmem moves data and does not convert it; cast it first");
  }
  const Operand to = operand_of(dst);
  Operand from = operand_of(src);
  const bool same_order = dst.dtype == src.dtype;
  if (same_order && dst.layout.shape == src.layout.shape && is_c_contiguous(dst.layout) &&
      is_c_contiguous(src.layout)) {
    check_writable(dst.memory);
    return move_bytes(to, from, dst.layout.nbytes(), schedule);
  }

  check_destination(dst);
  const Dims src_strides = broadcast_strides(src.layout, dst.layout.shape);
  if (dst.layout.count() == 0) return nothing_to_do(to, from, schedule);
  if (ranges_meet(to.address, extent_of(dst.layout), from.address, extent_of(src.layout))) {
    if (same_order && src_strides == dst.layout.strides &&
        distance_between(to.address, from.address) == 0) {
      return nothing_to_do(to, from, schedule);
    }
    const Layout dense = dense_like(src.layout, Order::keep);
    const Array aside{allocate_beside(to, dense.nbytes()), 0, dense, src.dtype};
    const Event saved = copy_arrays(aside, src, schedule);
    return copy_arrays(dst, aside, {schedule.queue, {&saved, 1}, schedule.wait});
  }
  CopyShape shape = shape_of(dst.layout, src_strides);
  if (!same_order) from.address = be::advance(from.address, reverse_bytes(shape, dst.dtype));
  return route_copy(shape, to, from, schedule);
}

Event copy_recorded(const Array& dst, const Array& src, const Schedule& schedule) {
  if (!trace::is_recording()) [[likely]] {
    return copy_arrays(dst, src, schedule);
  }
  const Operand from = operand_of(src);
  return record_transfer(operand_of(dst), &from, dst.layout.nbytes(), schedule,
                         [&] { return copy_arrays(dst, src, schedule); });
}

Event fill_checked_bytes(const Memory& dst, uint8_t value, const Schedule& schedule) {
  check_writable(dst);
  if (!trace::is_recording()) [[likely]] {
    return route_fill(dst, value, schedule);
  }
  return record_transfer(operand_of(Bytes(dst)), nullptr, dst.nbytes, schedule,
                         [&] { return route_fill(dst, value, schedule); });
}

Event copy_checked_bytes(const Bytes& dst, const Bytes& src, size_t size,
                         const Schedule& schedule) {
  check_holds(dst, size, "destination");
  check_holds(src, size, "source");
  if (dst.memory) check_writable(*dst.memory);
  const Operand to = operand_of(dst);
  const Operand from = operand_of(src);
  if (!trace::is_recording()) [[likely]] {
    return move_bytes(to, from, size, schedule);
  }
  return record_transfer(to, &from, size, schedule,
                         [&] { return move_bytes(to, from, size, schedule); });
}

template <class... Extra, class... Args>
void give_hint(Queue& queue, const Memory& memory,
               usmem_status (*usmem_backend::*hint)(Handle, const Address*, size_t, Extra...),
               Args... extra) {
  if (&memory.allocation->context() != &queue.context()) {
    fail(USMEM_ERROR_INVALID_VALUE, "the memory belongs to another context than the queue on ",
         queue.device().label());
  }
  if (!queue.backend().has(hint) || memory.kind() != USMEM_KIND_SHARED || memory.nbytes == 0)
    return;
  const Blocking blocking;
  Submission work(queue);
  work.use(*memory.allocation, Access::read);
  work.begin();
  const Address address = memory.address();
  queue.backend().call(hint, queue.handle(), &address, memory.nbytes, extra...);
  work.wait();
}

}  // namespace

void copy(const Array& dst, const Array& src, Queue* queue) {
  copy_recorded(dst, src, {queue, {}, true});
}

Event copy_async(const Array& dst, const Array& src, Queue* queue, std::span<const Event> depends) {
  return copy_recorded(dst, src, {queue, depends, false});
}

void fill(const Array& dst, const void* element) {
  check_destination(dst);
  if (dst.layout.count() == 0) return;
  // Copied, in case it lies in the destination.
  std::array<uint8_t, 16> value{};
  const auto end =
      std::copy_n(static_cast<const uint8_t*>(element), dst.layout.itemsize, value.begin());
  if (is_dense(dst.layout) && std::equal(value.begin() + 1, end, value.begin())) {
    const Extent extent = extent_of(dst.layout);
    fill_bytes(dst.memory.slice(dst.offset + extent.begin, extent.size()), value[0]);
    return;
  }
  const Schedule now{nullptr, {}, true};
  const auto broadcast = [&] {
    return route_copy(shape_of(dst.layout, Dims(dst.layout.rank())), operand_of(dst),
                      operand_of(Bytes(value.data())), now);
  };
  if (trace::is_recording()) {
    record_transfer(operand_of(dst), nullptr, dst.layout.nbytes(), now, broadcast);
  } else {
    broadcast();
  }
}

Array clone(const Array& src, Queue& queue, usmem_kind kind, Order order) {
  Array dst = allocate_array(queue, kind, dense_like(src.layout, order), {src.dtype.scalar});
  copy(dst, src);
  return dst;
}

void copy_bytes(Bytes dst, Bytes src, size_t size, Queue* queue) {
  copy_checked_bytes(dst, src, size, {queue, {}, true});
}

Event copy_bytes_async(const Memory& dst, const Memory& src, size_t size, Queue* queue,
                       std::span<const Event> depends) {
  return copy_checked_bytes(dst, src, size, {queue, depends, false});
}

void fill_bytes(const Memory& dst, uint8_t value, Queue* queue) {
  fill_checked_bytes(dst, value, {queue, {}, true});
}

Event fill_bytes_async(const Memory& dst, uint8_t value, Queue* queue,
                       std::span<const Event> depends) {
  return fill_checked_bytes(dst, value, {queue, depends, false});
}

void prefetch(Queue& queue, const Memory& memory) {
  give_hint(queue, memory, &usmem_backend::prefetch);
}

void advise(Queue& queue, const Memory& memory, int32_t advice) {
  give_hint(queue, memory, &usmem_backend::advise, advice);
}

}  // namespace usm
