#include "copy/index_list.hpp"

#include "base/blocking.hpp"
#include "copy/copy.hpp"
#include "copy/device/index_scans.hpp"
#include "copy/execution.hpp"
#include "copy/facts.hpp"
#include "copy/host/index_scans.hpp"
#include "device/discovery.hpp"
#include "layout/indexing.hpp"
#include "order/submission.hpp"

namespace usm {
namespace {

// The host scans fewer sooner than a kernel could, though they have to cross the link.
constexpr int64_t least_device_scanned_indices = 8 << 10;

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

void IndexList::expect_use_on(Queue& queue) {
  if (count() >= least_device_scanned_indices && count() <= IndexScans::most_indices &&
      !queue.device().traits().has_only_host_memory &&
      copy_kernels_of(queue.context(), queue.device()).available()) {
    scanner_ = &queue;
  }
}

void IndexList::scan_on_device(int64_t extent, std::initializer_list<const Memory*> written,
                               FunctionRef<void(const IndexScans&)> scan) {
  Queue& queue = *scanner_;
  const Array& indices = on_device_of(queue);
  const Blocking blocking;
  Submission work(queue);
  for (const Memory* memory : written) work.use(*memory->allocation, Access::write);
  work.use(*indices.memory.allocation, Access::read);
  work.begin();
  scan({copy_kernels_of(queue.context(), queue.device()), queue.backend(), queue.handle(),
        indices.address(), type(), count(), extent});
}

bool IndexList::are_all_inside_on_device(int64_t extent) {
  uint32_t is_outside = 0;
  const Memory flag = allocate(*scanner_, USMEM_KIND_DEVICE, sizeof is_outside);
  scan_on_device(extent, {&flag}, [&](const IndexScans& scans) { scans.check(flag.address()); });
  const Item answer{End::borrowed(&is_outside), End::in(flag), {{}, sizeof is_outside}};
  carry_out({{&answer, 1}, {nullptr, {}, true}});
  return is_outside == 0;
}

void IndexList::check(int64_t extent, size_t axis) {
  if (!on_host_ && scanner_ && are_all_inside_on_device(extent)) return;
  const Array& indices = on_host();
  if (const auto position = find_index_outside(scanned(indices), extent)) {
    refuse_index(indices, *position, extent, axis);
  }
}

void IndexList::keep_last_of_repeats(int64_t extent) {
  scanner_ ? keep_last_on_device(extent) : keep_last_on_host(extent);
}

void IndexList::keep_last_on_device(int64_t extent) {
  const Array kept = allocate_array(*scanner_, USMEM_KIND_DEVICE,
                                    dense_layout(shape(), sizeof(int64_t)), {Scalar::int64});
  const Memory scratch = allocate(*scanner_, USMEM_KIND_DEVICE, IndexScans::scratch_bytes(count()));
  scan_on_device(extent, {&kept.memory, &scratch}, [&](const IndexScans& scans) {
    scans.keep_last(kept.address(), scratch.address());
  });
  on_device_ = kept;
  on_host_.reset();
}

void IndexList::keep_last_on_host(int64_t extent) {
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
