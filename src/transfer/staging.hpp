// The buffers through which one device's memory meets pageable memory and other contexts.
#pragma once

#include "core/context.hpp"
#include "core/timeline.hpp"
#include "transfer/chunks.hpp"
#include "transfer/store_choice.hpp"

namespace usm {

inline constexpr int max_lanes = 12;
inline constexpr int64_t lane_buffer_bytes = int64_t{3} << 20;

class Staging;

// One thread's share: a queue of its own, so that lanes overlap; two host buffers, so that the
// thread fills one while the device drains the other; and device scratch for changes of layout.
class Lane {
 public:
  explicit Lane(Staging& staging);
  ~Lane();

  // Moves on to the next `bytes` of the buffer. A device is half as fast on memory that a core
  // still holds in its own cache, so small chunks walk through the whole buffer before any part is
  // reused.
  void claim(int buffer, int64_t bytes);
  // The claimed part. Waits until the device has finished with the buffer.
  char* host_buffer(int buffer);
  // Each starts the move between a host buffer and the device memory at `device`.
  void upload(int buffer, const CopyShape& shape, const Packing& packing, const Address& device);
  void download(int buffer, const CopyShape& shape, const Packing& packing, const Address& device);
  void finish();

 private:
  struct Window {
    int64_t start = 0;
    int64_t end = 0;
  };

  Address host_address(int buffer);
  const Address* scratch();
  void move(int buffer, Side packed, const CopyShape& shape, const Packing& packing,
            const Address& device);

  Staging& staging_;
  Ref<Timeline> timeline_;
  std::array<Address, 2> host_{};
  std::array<Window, 2> windows_{};
  std::array<uint64_t, 2> busy_until_{};
  Address scratch_{};
};

// Everything is made at first use. Lock it for as long as its lanes are in use.
class Staging {
 public:
  Staging(Context& context, Device& device) : context(context), device(device) {}

  Context& context;
  Device& device;
  LongLock lock;
  std::atomic<size_t> bytes{0};
  StoreChoice upload_stores;

  Lane& lane(int index);
  bool has_kernels() const;
  // A buffer of lane_buffer_bytes; kind USMEM_KIND_UNKNOWN gives ordinary pages.
  Address allocate(usmem_kind kind);
  void free(Address buffer) noexcept;

 private:
  std::array<std::unique_ptr<Lane>, max_lanes> lanes_;
};

}  // namespace usm
