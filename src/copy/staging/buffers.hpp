// The buffers through which one device's memory meets pageable memory and other contexts.
#pragma once

#include "base/doorbell.hpp"
#include "copy/staging/device_steps.hpp"
#include "copy/staging/store_choice.hpp"
#include "device/context.hpp"
#include "order/timeline.hpp"

namespace usm {

inline constexpr int64_t staging_buffer_bytes = int64_t{2} << 20;
inline constexpr size_t most_staging_buffers = 30;

class Staging;

// Host memory for one load, with a queue of its own, so that loads overlap and fail apart, and with
// device scratch for changes of layout and type.
class StagingBuffer {
 public:
  explicit StagingBuffer(Staging& staging);
  ~StagingBuffer();

  char* data() const { return static_cast<char*>(host_.pointer); }
  // Starts moving the load between this buffer and the device memory on that side of its boxes.
  void start(const Load& load, Side device_side);
  void finish();
  // Null without kernels, or on a device that is full. A box that the device converts needs it.
  const Address* scratch();

 private:
  // Between the host memory and the scratch.
  void cross(int64_t start, int64_t end, bool uploads);
  void submit(const DeviceStep& step, bool uploads);
  void submit_together(std::span<const DeviceStep> steps, bool uploads);

  Staging& staging_;
  Ref<Timeline> timeline_;
  Address host_{};
  Address scratch_{};
};

// Everything is made at first use.
class Staging final : public ContextPart {
 public:
  Staging(Context& context, Device& device) : context(context), device(device) {}

  Context& context;
  Device& device;
  StoreChoice upload_stores;

  // Host and device bytes held now.
  size_t bytes() const { return bytes_.load(); }
  size_t leased_buffers();
  bool has_kernels() const;
  bool can_convert(const Conversion& conversion) const;

 private:
  friend class StagingBuffer;
  friend class BufferLease;

  void retire(RefCounted& remains) noexcept override;

  // Kind USMEM_KIND_UNKNOWN gives ordinary pages.
  Address allocate(usmem_kind kind);
  void free(Address buffer) noexcept;

  std::atomic<size_t> bytes_{0};
  ShortLock lock_;
  Doorbell returns_;
  size_t leased_ = 0;
  std::vector<std::unique_ptr<StagingBuffer>> idle_;  // the latest used, and so the warmest, last
};

Staging& staging_of(Context& context, Device& device);

// Some of a device's buffers, for one transfer alone.
class BufferLease {
 public:
  // Takes fewer than `wanted` as buffers run short, so that later transfers still find some.
  // Waits only until there are `least`.
  BufferLease(Staging& staging, size_t least, size_t wanted);
  ~BufferLease();
  BufferLease(const BufferLease&) = delete;
  BufferLease& operator=(const BufferLease&) = delete;

  size_t size() const { return buffers_.size(); }
  // Makes the buffer if it is new. One thread at a time for each index.
  StagingBuffer& operator[](size_t index);
  // After a failure: nothing may stay queued on memory that the caller is about to get back.
  void abandon_work() noexcept;

 private:
  Staging& staging_;
  std::vector<std::unique_ptr<StagingBuffer>> buffers_;
};

}  // namespace usm
