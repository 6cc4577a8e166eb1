#include "copy/index_list.hpp"

#include "base/blocking.hpp"
#include "copy/copy.hpp"
#include "copy/device/indexed.hpp"
#include "copy/execution.hpp"
#include "copy/facts.hpp"
#include "copy/host/index_scans.hpp"
#include "device/discovery.hpp"
#include "order/submission.hpp"

namespace usm {
namespace {

// Fewer come to the host sooner than a kernel and its answer could.
constexpr int64_t least_device_checked_bytes = int64_t{128} << 10;

// A buffer that has no pointer may begin at any address.
bool is_readable_in_place(const Array& indices) {
  const void* pointer = indices.address().pointer;
  return is_c_contiguous(indices.layout) && !indices.dtype.swapped && pointer != nullptr &&
         reinterpret_cast<uintptr_t>(pointer) % indices.layout.itemsize == 0;
}

Array indices_for_host(const Array& indices) {
  return clone(indices, default_queue_of(host_device()), USMEM_KIND_HOST, Order::c);
}

Indices scanned(const Array& indices) {
  return {indices.address().pointer, indices.layout.count(), indices.dtype.scalar};
}

[[noreturn]] void refuse_index(const Array& indices, int64_t position, int64_t extent,
                               size_t axis) {
  const std::string value = with_index_type(indices.dtype.scalar, [&]<class Index>(Index) {
    return std::to_string(static_cast<const Index*>(indices.address().pointer)[position]);
  });
  std::string place;
  for (size_t level = indices.layout.rank(); level-- > 0;) {
    place = concat(level == 0 ? "" : ", ", position % indices.layout.shape[level], place);
    position /= indices.layout.shape[level];
  }
  fail(USMEM_ERROR_OUT_OF_BOUNDS, "index ", value, " is out of bounds for axis ", axis,
       " with size ", extent, place.empty() ? "" : concat("; it is indices[", place, "]"));
}

}  // namespace

IndexList::IndexList(const Array& indices, bool will_be_overwritten) {
  const bool is_kept = !will_be_overwritten && is_readable_in_place(indices);
  if (End::in(indices.memory).kind == EndKind::device) {
    on_device_ = is_kept ? indices : clone(indices, indices.queue(), USMEM_KIND_DEVICE, Order::c);
  } else if (is_kept) {
    const Memory& memory = indices.memory;
    if (!memory.allocation->is_pageable()) wait_for_queued_work(*memory.queue);
    wait_for_access(memory, Access::read);
    on_host_ = indices;
  } else {
    on_host_ = indices_for_host(indices);
  }
}

const Array& IndexList::on_host() {
  if (!on_host_) on_host_ = indices_for_host(*on_device_);
  return *on_host_;
}

const Array& IndexList::on_device_of(Queue& queue) {
  if (!on_device_ || !is_on_device_of(End::in(on_device_->memory), queue)) {
    on_device_ = clone(any(), queue, USMEM_KIND_DEVICE, Order::c);
  }
  return *on_device_;
}

bool IndexList::are_all_inside_on_device(int64_t extent) const {
  const Array& indices = *on_device_;
  Queue& queue = indices.queue();
  CopyKernels& kernels = copy_kernels_of(queue.context(), queue.device());
  if (!is_on_device_of(End::in(indices.memory), queue) || !kernels.available()) return false;
  const Memory flag = allocate(queue, USMEM_KIND_DEVICE, 1);
  const Address address = flag.address();
  const Blocking blocking;
  {
    Submission work(queue);
    work.use(*flag.allocation, Access::write);
    work.use(*indices.memory.allocation, Access::read);
    work.begin();
    queue.backend().call(&usmem_backend::fill, queue.handle(), &address, uint8_t{0}, size_t{1});
    launch_index_check(kernels, queue.backend(), queue.handle(),
                       {.type = type(), .extent = extent, .spacing_bits = 1}, indices.address(),
                       indices.layout.count(), address);
  }
  uint8_t is_outside = 0;
  const Item answer{End::borrowed(&is_outside), End::in(flag), {}};
  carry_out({{&answer, 1}, {nullptr, {}, true}});
  return is_outside == 0;
}

void IndexList::check(int64_t extent, size_t axis, bool stays_on_device) {
  if (!on_host_ && stays_on_device && on_device_->layout.nbytes() >= least_device_checked_bytes &&
      are_all_inside_on_device(extent)) {
    return;
  }
  const Array& indices = on_host();
  if (const auto position = find_index_outside(scanned(indices), extent)) {
    refuse_index(indices, *position, extent, axis);
  }
}

void IndexList::keep_last_of_repeats(int64_t extent) {
  const Array& indices = on_host();
  std::optional<Array> kept;
  mark_overwritten_indices(scanned(indices), extent, [&] {
    kept = allocate_array(default_queue_of(host_device()), USMEM_KIND_HOST,
                          dense_layout(shape(), sizeof(int64_t)), {Scalar::int64});
    wait_for_access(kept->memory, Access::write);
    return static_cast<int64_t*>(kept->address().pointer);
  });
  if (!kept) return;
  on_host_ = std::move(kept);
  on_device_.reset();
}

IndexList IndexList::part(size_t axis, int64_t first, int64_t count) const {
  IndexList part = *this;
  for (std::optional<Array>* copy : {&part.on_host_, &part.on_device_}) {
    if (!*copy) continue;
    Array& indices = **copy;
    indices.offset += first * indices.layout.strides[axis];
    indices.layout.shape[axis] = count;
  }
  return part;
}

}  // namespace usm
