// GPUs, their primary contexts, and our logical contexts over those.
#pragma once

#include <usmem/backend.h>

#include <atomic>
#include <mutex>
#include <vector>

#include "base/ref.hpp"
#include "cuda/driver.hpp"

namespace usm::cuda {

using Handle = usmem_be_handle;

class Device {
 public:
  explicit Device(int ordinal);

  int ordinal() const { return ordinal_; }
  int id() const { return id_; }
  int attribute(int which) const;
  // 90 for compute capability 9.0.
  int architecture() const;

  // Retained at first use, because a context costs about 500 MiB of the card. Never released.
  NativeContext primary() {
    NativeContext context = known_primary();
    return context ? context : retain_primary();
  }
  NativeContext known_primary() const { return primary_.load(std::memory_order_acquire); }
  // Whether the primary context was reset after we retained it. It may be in use again since.
  bool was_reset();

 private:
  NativeContext retain_primary();

  int ordinal_;
  int id_ = 0;
  std::atomic<NativeContext> primary_{nullptr};
  // A reset keeps the context's handle, but frees this byte, and no allocation gets its id again.
  DevicePointer witness_ = 0;
  unsigned long long witness_id_ = 0;
  std::atomic<bool> was_reset_{false};
  std::mutex retaining_;
};

void list_devices();
const std::vector<Device*>& devices();
Device& device_at(int64_t ordinal);
// Throws unless the context is a primary one.
Device& device_of_context(NativeContext context);
// The device of the thread's current context, else the first, as in the CUDA runtime.
Device& current_device();
// The answer to the back end's key "loss".
std::string describe_reset();

// Lets this thread allocate, free and wait without breaking another library's graph capture.
class RelaxedCapture {
 public:
  RelaxedCapture() noexcept { driver.cuThreadExchangeStreamCaptureMode(&mode_); }
  ~RelaxedCapture() { driver.cuThreadExchangeStreamCaptureMode(&mode_); }
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;

 private:
  int mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

// Makes a context current for a scope, and then puts the caller's back.
class Current {
 public:
  explicit Current(NativeContext context);
  explicit Current(Device& device) : Current(device.primary()) {}
  ~Current();
  Current(const Current&) = delete;
  Current& operator=(const Current&) = delete;

 private:
  RelaxedCapture relaxed_;
  bool pushed_ = false;
};

// Every context runs on the primaries. One that is not the default owns only what it allocated.
class Context final : public RefCounted {
 public:
  explicit Context(std::vector<Device*> members) : devices(std::move(members)) {}
  const std::vector<Device*> devices;
};

Context& default_context();

template <class Object>
Object& as(Handle handle) {
  return *static_cast<Object*>(handle);
}

void open_context(const Handle* members, size_t count, uint32_t flags, Handle* out);
void peer(Handle device, Handle other, int32_t action, int32_t* answer);

usmem_be_value query_device(Device& device, std::string_view key);
usmem_be_value device_list_value(const std::vector<Device*>& list);
[[noreturn]] void fail_unanswered(const char* object, std::string_view key);

}  // namespace usm::cuda
