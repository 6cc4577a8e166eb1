// The source and the sink of a staged copy: how each meets the host threads between them.
#pragma once

#include "copy/staging/buffers.hpp"

namespace usm {

// A load occupies one slot. The source's step comes before the threads' copy, and the sink's after.
class StagedSide {
 public:
  virtual ~StagedSide() = default;

  // Starts this side's own step. False if it has none.
  virtual bool start(size_t slot, const Load& load) = 0;
  // Waits for a step that was started.
  virtual void finish(size_t slot) = 0;
  // Where host threads find the box's element zero.
  virtual char* element_zero(size_t slot, const Box& box) = 0;
  // Comes first for each load, on one thread.
  virtual void prepare(size_t slot) = 0;
};

// Host memory, which the threads read or write in place.
class HostSide final : public StagedSide {
 public:
  explicit HostSide(Side side) : side_(side) {}

  bool start(size_t, const Load&) override { return false; }
  void finish(size_t) override {}
  char* element_zero(size_t, const Box& box) override {
    return static_cast<char*>(box.on(side_).address.pointer);
  }
  void prepare(size_t) override {}

 private:
  Side side_;
};

// Device memory, which the threads meet in the leased buffers from `first` on.
class DeviceSide final : public StagedSide {
 public:
  DeviceSide(Side side, BufferLease& buffers, size_t first)
      : side_(side), buffers_(buffers), first_(first) {}

  bool start(size_t slot, const Load& load) override {
    buffer(slot).start(load, side_);
    return true;
  }
  void finish(size_t slot) override { buffer(slot).finish(); }
  char* element_zero(size_t slot, const Box& box) override {
    return buffer(slot).data() + box.start + box.on(side_).packing.offset;
  }
  // Only a transfer whose every wait failed can have left work on the buffer.
  void prepare(size_t slot) override { buffer(slot).finish(); }
  bool has_scratch(size_t slot) { return buffer(slot).scratch() != nullptr; }

 private:
  StagingBuffer& buffer(size_t slot) { return buffers_[first_ + slot]; }

  Side side_;
  BufferLease& buffers_;
  size_t first_;
};

// Both sides of one copy, and the buffers that they have leased.
class Sides {
 public:
  // A side with no staging is host memory. There may be fewer slots than are wanted.
  Sides(Staging* sink, Staging* source, size_t wanted_slots);

  size_t slots() const { return slots_; }
  StagedSide& sink() { return device_sink_ ? *device_sink_ : static_cast<StagedSide&>(host_sink_); }
  StagedSide& source() {
    return device_source_ ? *device_source_ : static_cast<StagedSide&>(host_source_);
  }
  // False if the device of that side is too full to give each slot scratch.
  bool has_scratch(Side side);
  void abandon_work() noexcept;

 private:
  size_t slots_;
  std::optional<BufferLease> sink_buffers_;
  std::optional<BufferLease> source_buffers_;
  std::optional<DeviceSide> device_sink_;
  std::optional<DeviceSide> device_source_;
  HostSide host_sink_{&Axis::dst_stride};
  HostSide host_source_{&Axis::src_stride};
};

}  // namespace usm
