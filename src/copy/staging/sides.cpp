#include "copy/staging/sides.hpp"

namespace usm {

Sides::Sides(Staging* sink, Staging* source, size_t wanted_slots) : slots_(wanted_slots) {
  if (sink == source) {
    sink_buffers_.emplace(*sink, 2, 2 * wanted_slots);
    slots_ = sink_buffers_->size() / 2;
    device_sink_.emplace(&Axis::dst_stride, *sink_buffers_, 0);
    device_source_.emplace(&Axis::src_stride, *sink_buffers_, slots_);
    return;
  }
  const auto lease = [&](Side side) {
    const bool is_sink = side == &Axis::dst_stride;
    Staging* staging = is_sink ? sink : source;
    if (staging == nullptr) return;
    BufferLease& buffers = (is_sink ? sink_buffers_ : source_buffers_).emplace(*staging, 1, slots_);
    (is_sink ? device_sink_ : device_source_).emplace(side, buffers, 0);
    slots_ = buffers.size();
  };
  // In address order, so that copies in opposite directions cannot wait for each other.
  const Side first = std::less<>()(sink, source) ? &Axis::dst_stride : &Axis::src_stride;
  lease(first);
  lease(other_side(first));
}

bool Sides::has_scratch(Side side) {
  DeviceSide& device = side == &Axis::dst_stride ? *device_sink_ : *device_source_;
  for (size_t slot = 0; slot < slots_; ++slot) {
    if (!device.has_scratch(slot)) return false;
  }
  return true;
}

void Sides::abandon_work() noexcept {
  if (source_buffers_) source_buffers_->abandon_work();
  if (sink_buffers_) sink_buffers_->abandon_work();
}

}  // namespace usm
