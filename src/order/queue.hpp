// Runs work on one device of a context, in submission order.
#pragma once

#include "device/context.hpp"
#include "order/event.hpp"

namespace usm {

// One Queue for each back-end handle, so queues compare by address.
class Queue final : public RefCounted {
 public:
  // `properties` holds USMEM_QUEUE_ bits. Throws if the context does not cover the device.
  static Ref<Queue> create(Context& context, Device& device, uint32_t properties = 0);
  // `owner` keeps the native queue alive, and is released once it is no longer used.
  static Ref<Queue> adopt(usmem_api api, void* native, Device* device = nullptr, Owner owner = {});
  static Ref<Queue> wrap(OwnedHandle handle, Owner owner = {});
  // The live queue of a back end's handle, or null.
  static Ref<Queue> find(Handle handle);
  // The device's default queue if that is of this context, else a new one.
  static Ref<Queue> for_device(Context& context, Device& device);

  // The live queues of a context that other libraries may submit to.
  static std::vector<Ref<Queue>> shared_in(const Context& context);

  const Backend& backend() const { return context_->backend(); }
  Handle handle() const { return timeline_->queue(); }
  Context& context() const { return *context_; }
  Device& device() const { return device_; }
  uint32_t properties() const { return properties_; }
  Timeline& timeline() const { return *timeline_; }

  // Belongs to pool_of(), which remembers here the pool of each kind.
  std::array<std::atomic<ContextPart*>, 4> kept_pools{};

  // The native queue, for another library. From then on waits cover that library's work too.
  void* share_native(usmem_api api);
  void note_shared();
  bool is_shared() const { return shared_.load(std::memory_order_relaxed); }
  bool is_default() const { return device_.kept_queue.load(std::memory_order_relaxed) == this; }

  // The number of the graph capture that another library has under way on it, or 0.
  uint64_t capture() const { return is_shared() && !is_default() ? capture_of_native(nullptr) : 0; }
  // The same for a native queue of this one's device, which need not be adopted.
  uint64_t capture_of_native(void* native) const;

  // Waits for everything submitted so far.
  void wait();
  // An event behind everything submitted so far and behind `depends`, as is all later work.
  Event barrier(std::span<const Event> depends = {});
  // Holds later work back: on the device within a context, else by waiting on the host, as it also
  // does under capture.
  void order_after(const Event& event);
  void order_after(const Ticket& ticket);

  // Work that needs host threads runs on a built-in queue on this one's behalf. Later work on
  // this queue first waits for it, on the host.
  Queue& helper();
  Queue* helper_if_any() const { return helper_.load(std::memory_order_acquire); }
  void wait_for_helper();
  // Whether all that was submitted is known to be complete, without asking the driver.
  bool is_idle() const;

 private:
  explicit Queue(OwnedHandle handle);
  ~Queue() override;

  Ref<Context> context_;
  Device& device_;
  uint32_t properties_;
  Ref<Timeline> timeline_;
  std::atomic<bool> shared_{false};
  std::atomic<Queue*> helper_{nullptr};
};

namespace detail {
Queue& open_default_queue(Device& device);
}

// Made at first use, and never destroyed.
inline Queue& default_queue_of(Device& device) {
  RefCounted* queue = device.kept_queue.load(std::memory_order_acquire);
  return queue ? static_cast<Queue&>(*queue) : detail::open_default_queue(device);
}

}  // namespace usm
