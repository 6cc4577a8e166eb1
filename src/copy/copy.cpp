// Checks a copy's arguments, gives it NumPy's meaning, and makes a request of it.
#include "copy/copy.hpp"

#include <algorithm>
#include <cstring>

#include "base/blocking.hpp"
#include "copy/captured.hpp"
#include "copy/cast_options.hpp"
#include "copy/execution.hpp"
#include "copy/host/host_copy.hpp"
#include "copy/overlap.hpp"
#include "copy/profile_hook.hpp"
#include "copy/staging/buffers.hpp"
#include "device/discovery.hpp"
#include "layout/axes.hpp"
#include "memory/import.hpp"
#include "order/submission.hpp"

namespace usm {
namespace {

End end_of(const Array& array) { return End::in(array.memory, array.offset, array.dtype); }

End end_of(const Bytes& bytes) {
  return bytes.memory ? End::in(*bytes.memory) : End::borrowed(bytes.host);
}

void check_writable(const Memory& dst) {
  if (dst.readonly) fail(USMEM_ERROR_INVALID_VALUE, "the destination is read-only");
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

CopyShape run_of(size_t size) { return {{{static_cast<int64_t>(size), 1, 1}}, 1}; }

CopyShape shape_of(const Layout& dst, const Dims& src_strides) {
  CopyShape shape{{}, dst.itemsize};
  for (size_t axis = 0; axis < dst.rank(); ++axis) {
    shape.axes.push_back({dst.shape[axis], dst.strides[axis], src_strides[axis]});
  }
  return shape;
}

bool is_run(const Item& item) {
  const Axes& axes = item.shape.axes;
  return item.shape.itemsize == 1 && axes.size() == 1 && axes[0].dst_stride == 1 &&
         axes[0].src_stride == 1;
}

// Whether a copy is between host ends, follows nothing that is pending, and would be done before
// it could be routed. Null memory is borrowed.
bool is_done_at_once(const Memory* dst, const Memory* src, int64_t bytes,
                     const Schedule& schedule) {
  const auto is_quiet = [](const Queue& queue) { return queue.is_idle() && !queue.is_shared(); };
  const auto is_ready = [&](const Memory* memory) {
    if (memory == nullptr) return true;
    const Allocation& allocation = *memory->allocation;
    allocation.context().backend().check_usable();
    return is_best_reached_by_host(allocation) && !allocation.may_be_pending() &&
           (schedule.queue || is_quiet(*memory->queue));
  };
  if (!schedule.wait || bytes == 0 || bytes >= least_blocking_bytes) return false;
  if (!is_ready(dst) || !is_ready(src)) return false;
  if (schedule.queue) return is_quiet(*schedule.queue);
  const auto is_ours = [](const Memory* memory) {
    return memory && !memory->allocation->is_pageable();
  };
  return is_ours(dst) || is_ours(src) || is_quiet(default_queue_of(host_device()));
}

// As if all of the source were read before any of the destination is written.
Event copy_item(const Request& request) {
  const Item& item = request.items[0];
  const Schedule& schedule = request.schedule;
  if (item.src.kind == EndKind::constant) return carry_out(request);
  if (!may_overlap(request)) {
    const int64_t bytes = count_of(item.shape.axes) * item.shape.itemsize;
    if (request.conversion || !is_done_at_once(item.dst.memory, item.src.memory, bytes, schedule)) {
      return carry_out(request);
    }
    host_copy(plan_plain_copy(item), item.dst.address.pointer, item.src.address.pointer);
    return {};
  }
  if (changes_nothing(request)) {
    const Item empty{item.dst, item.src, run_of(0)};
    return carry_out({{&empty, 1}, schedule});
  }
  const bool is_on_host = item.dst.kind == EndKind::host && item.src.kind == EndKind::host;
  const bool is_plain = !request.conversion && item.dst.dtype == item.src.dtype;
  if (!schedule.wait || !is_on_host || !is_plain || !is_run(item)) {
    return carry_out_from_aside(request);
  }
  // memmove needs no memory aside.
  const Blocking blocking;
  wait_until_host_may_copy(request);
  std::memmove(item.dst.address.pointer, item.src.address.pointer, item.shape.axes[0].extent);
  return {};
}

Event copy_recorded(const Item& item, const Schedule& schedule,
                    trace::Action action = trace::Action::copy,
                    const RequestedConversion* conversion = nullptr) {
  const Request request{{&item, 1}, schedule, conversion};
  if (const Ref<Queue> queue = capturing_queue_for(request.items, schedule.queue)) [[unlikely]] {
    return capture_items(request.items, *queue, schedule.depends,
                         [&](std::span<Item> items, const Schedule& captured) {
                           return copy_item({items, captured, conversion});
                         });
  }
  if (!trace::is_recording()) [[likely]] {
    return copy_item(request);
  }
  return record_transfer(request, action, [&] { return copy_item(request); });
}

Event copy_arrays(const Array& dst, const Array& src, const Schedule& schedule) {
  if (dst.dtype.scalar != src.dtype.scalar) {
    check_cast(dst.dtype.scalar, src.dtype.scalar, Casting::no);
  }
  if (dst.dtype == src.dtype && dst.layout.shape == src.layout.shape &&
      is_c_contiguous(dst.layout) && is_c_contiguous(src.layout)) {
    check_writable(dst.memory);
    return copy_recorded({end_of(dst), end_of(src), run_of(dst.layout.nbytes())}, schedule);
  }
  check_destination(dst);
  const Dims src_strides = broadcast_strides(src.layout, dst.layout.shape);
  return copy_recorded({end_of(dst), end_of(src), shape_of(dst.layout, src_strides)}, schedule);
}

Event convert_checked(const Array& dst, const Array& src, const CheckedCast& cast,
                      const Schedule& schedule) {
  const Item item{end_of(dst),
                  end_of(src),
                  shape_of(dst.layout, broadcast_strides(src.layout, dst.layout.shape)),
                  {cast.varying_axis}};
  return copy_recorded(item, schedule, trace::Action::copy, &cast.conversion);
}

Event convert_arrays(const Array& dst, const Array& src, const CastOptions& options,
                     const Schedule& schedule) {
  if (options.asks_nothing()) return copy_arrays(dst, src, schedule);
  check_destination(dst);
  return convert_checked(dst, src, checked_cast(dst.dtype, src.dtype, dst.layout.shape, options),
                         schedule);
}

Event fill_checked_bytes(const Memory& dst, uint8_t value, const Schedule& schedule) {
  check_writable(dst);
  return copy_recorded({End::in(dst), End::constant(value), run_of(dst.nbytes)}, schedule,
                       trace::Action::fill);
}

Event copy_checked_bytes(const Bytes& dst, const Bytes& src, size_t size,
                         const Schedule& schedule) {
  check_holds(dst, size, "destination");
  check_holds(src, size, "source");
  if (dst.memory) check_writable(*dst.memory);
  // Even making the request would cost more than such a run.
  if (!trace::is_recording() &&
      is_done_at_once(dst.memory, src.memory, static_cast<int64_t>(size), schedule)) {
    std::memmove(dst.memory ? dst.memory->pointer() : dst.host,
                 src.memory ? src.memory->pointer() : src.host, size);
    return {};
  }
  return copy_recorded({end_of(dst), end_of(src), run_of(size)}, schedule);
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

void check_destination(const Array& dst) {
  check_writable(dst.memory);
  if (overlaps_itself(dst.layout)) {
    fail(USMEM_ERROR_INVALID_VALUE, "the destination overlaps itself: with shape ",
         to_string(dst.layout.shape), " and byte strides ", to_string(dst.layout.strides),
         ", several elements share their bytes");
  }
}

void copy(const Array& dst, const Array& src, Queue* queue) {
  copy_arrays(dst, src, {queue, {}, true});
}

Event copy_async(const Array& dst, const Array& src, Queue* queue, std::span<const Event> depends) {
  return copy_arrays(dst, src, {queue, depends, false});
}

void convert(const Array& dst, const Array& src, const CastOptions& options, Queue* queue) {
  convert_arrays(dst, src, options, {queue, {}, true});
}

Event convert_async(const Array& dst, const Array& src, const CastOptions& options, Queue* queue,
                    std::span<const Event> depends) {
  return convert_arrays(dst, src, options, {queue, depends, false});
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
  if (const Ref<Queue> queue = capturing_queue_for(dst.memory, nullptr)) [[unlikely]] {
    const Array one{view_host(value.data(), value.size(), true, {}), 0,
                    dense_layout({}, dst.layout.itemsize), dst.dtype};
    return copy(dst, constant_for_capture(one, *queue), queue.get());
  }
  const Item item{end_of(dst), End::borrowed(value.data(), dst.dtype),
                  shape_of(dst.layout, Dims(dst.layout.rank()))};
  copy_recorded(item, {nullptr, {}, true}, trace::Action::fill);
}

Array clone(const Array& src, Queue& queue, usmem_kind kind, Order order) {
  Array dst = allocate_array(queue, kind, dense_like(src.layout, order), {src.dtype.scalar});
  copy(dst, src);
  return dst;
}

Array clone_as(const Array& src, DType dtype, CastOptions options, Queue& queue, usmem_kind kind,
               Order order) {
  options.casting = Casting::unsafe;
  const CheckedCast cast = checked_cast(dtype, src.dtype, src.layout.shape, options);
  Array dst = allocate_array(queue, kind, dense_like(src.layout, order, dtype.itemsize()), dtype);
  convert_checked(dst, src, cast, {nullptr, {}, true});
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

static_assert(most_staging_buffers * 2 * staging_buffer_bytes < max_staging_bytes);

size_t staging_bytes(Queue& queue) { return staging_of(queue.context(), queue.device()).bytes(); }

}  // namespace usm
