// Streams.
#pragma once

#include <compare>

#include "cuda/capture.hpp"

namespace usm::cuda {

// The default streams name no device, and the per-thread one no thread.
struct StreamKey {
  uintptr_t stream = 0;
  int ordinal = -1;
  uint64_t thread = 0;
  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 takes the implicit "< 0" for a pointer
  auto operator<=>(const StreamKey&) const = default;
};

// CUDA lets only a thread itself name its default stream, and the runtime uses a queue from any
// thread. So that queue is a stream of our own, which the owning thread ties to its default
// stream, in both directions, whenever it uses the queue.
class Queue final : public RefCounted {
 public:
  static Ref<Queue> create(Context& context, Device& device, uint32_t properties);
  // `device` may be null.
  static Ref<Queue> adopt(uintptr_t stream, Device* device);

  Context& context() const { return *context_; }
  Device& device() const { return device_; }
  uint32_t properties() const { return properties_; }
  NativeStream stream() const { return stream_; }
  bool is_legacy() const { return key_.stream == legacy_stream; }
  // The stream that another library of this thread knows the queue by, and may capture.
  NativeStream callers_stream() const {
    return is_tied_to_caller() ? reinterpret_cast<NativeStream>(per_thread_stream) : stream_;
  }

  // Calls work(stream) with the device's context current. Refuses a stream under capture.
  template <class Work>
  void submit(const Work& work) {
    const Current current(device_);
    refuse_capture(stream_);
    const bool tied = is_tied_to_caller();
    if (tied) tie(reinterpret_cast<NativeStream>(per_thread_stream), stream_);
    work(stream_);
    if (tied) tie(stream_, reinterpret_cast<NativeStream>(per_thread_stream));
  }

  // The same for work that a graph can hold, which is captured if the runtime has admitted it.
  template <class Work>
  void submit_or_capture(const Work& work) {
    if (!is_admitted()) return submit(work);
    const Current current(device_);
    work(callers_stream());
  }
  bool is_admitted() const { return queue_admitted_to_capture() == this; }

 private:
  Queue(Context& context, Device& device, uint32_t properties, StreamKey key);
  ~Queue() override;

  static Ref<Queue> adopt_new(StreamKey key, Device* device);
  void create_stream();
  bool is_tied_to_caller() const;
  void tie(NativeStream first, NativeStream then);

  Ref<Context> context_;
  Device& device_;
  uint32_t properties_;
  StreamKey key_;
  NativeStream stream_;
  bool owns_stream_ = false;
};

void open_queue(Handle context, Handle device, uint32_t flags, Handle* out);
usmem_be_value query_queue(Queue& queue, std::string_view key);

}  // namespace usm::cuda
