// Devices, contexts, events and queues. One that is default-constructed is null.
#pragma once

#include <usmem/cpp/handle.hpp>
#include <vector>

namespace usmem {

class Device {
 public:
  Device() = default;
  explicit Device(usmem_device raw) noexcept : raw_(raw) {}
  explicit Device(const std::string& filter)
      : raw_(detail::call<usmem_device>(usmem_device_select, filter.c_str())) {}
  static Device get_default() {
    return Device(detail::call<usmem_device>(usmem_device_select, nullptr));
  }
  static std::vector<Device> all() { return list(usmem_get_devices); }
  static Device adopt(usmem_api api, void* native) {
    return Device(detail::call<usmem_device>(usmem_device_adopt, api, native));
  }

  std::string name() const { return text("name"); }
  std::string filter_string() const { return text("filter_string"); }
  std::string text(const char* key) const {
    return detail::call<const char*>(usmem_device_text, raw_, key);
  }
  int64_t number(const char* key) const {
    return detail::call<int64_t>(usmem_device_number, raw_, key);
  }
  std::vector<int64_t> numbers(const char* key) const {
    const int64_t* values = nullptr;
    const auto count = detail::call<size_t>(usmem_device_numbers, raw_, key, &values);
    return {values, values + count};
  }

  std::vector<Device> split(int32_t how, const std::vector<int64_t>& values) const {
    return list(usmem_device_split, raw_, how, values.data(), values.size());
  }
  Device parent() const { return Device(detail::call<usmem_device>(usmem_device_parent, raw_)); }
  bool can_access_peer(Device peer) const {
    return detail::call<int32_t>(usmem_device_can_access_peer, raw_, peer.raw_) != 0;
  }
  void set_peer_access(Device peer, bool enabled) const {
    check(usmem_device_set_peer_access(raw_, peer.raw_, enabled));
  }

  void* native(usmem_api api) const { return detail::call<void*>(usmem_device_native, raw_, api); }
  usmem_device get() const noexcept { return raw_; }
  explicit operator bool() const noexcept { return raw_ != nullptr; }
  bool operator==(const Device&) const = default;

 private:
  friend class Context;

  template <class Function, class... Args>
  static std::vector<Device> list(Function function, Args... args) {
    const usmem_device* devices = nullptr;
    const auto count = detail::call<size_t>(function, args..., &devices);
    return std::vector<Device>(devices, devices + count);
  }

  usmem_device raw_ = nullptr;
};

namespace detail {

template <class Object>
auto raw_handles(const std::vector<Object>& objects) {
  std::vector<decltype(objects[0].get())> handles;
  handles.reserve(objects.size());
  for (const Object& object : objects) handles.push_back(object.get());
  return handles;
}

}  // namespace detail

class Context
    : public detail::Handle<Context, usmem_context, usmem_context_retain, usmem_context_release> {
 public:
  Context() = default;
  static Context get_default(Device device = {}) {
    return take(detail::call<usmem_context>(usmem_context_default, device.get()));
  }
  static Context create(const std::vector<Device>& devices) {
    const auto handles = detail::raw_handles(devices);
    return take(detail::call<usmem_context>(usmem_context_create, handles.data(), handles.size()));
  }
  static Context adopt(usmem_api api, void* native, Device device = {}) {
    return take(detail::call<usmem_context>(usmem_context_adopt, api, native, device.get()));
  }

  std::vector<Device> devices() const { return Device::list(usmem_context_devices, get()); }
  usmem_pointer_info describe(const void* pointer) const {
    return detail::call<usmem_pointer_info>(usmem_pointer_describe, get(), pointer);
  }
  void* native(usmem_api api) const {
    return detail::call<void*>(usmem_context_native, get(), api);
  }
};

class Event : public detail::Handle<Event, usmem_event, usmem_event_retain, usmem_event_release> {
 public:
  struct Times {
    int64_t submitted, started, ended;
  };

  static Event adopt(usmem_api api, void* native, Device device = {}) {
    return take(detail::call<usmem_event>(usmem_event_adopt, api, native, device.get()));
  }

  void wait() const { check(usmem_event_wait(get())); }
  bool is_complete() const { return detail::call<int32_t>(usmem_event_is_complete, get()) != 0; }
  Times times() const {
    Times times{};
    check(usmem_event_times(get(), &times.submitted, &times.started, &times.ended));
    return times;
  }
  void* native(usmem_api api) const { return detail::call<void*>(usmem_event_native, get(), api); }
};

using Events = std::vector<Event>;

namespace detail {

// Calls a C function whose last parameters are its dependencies and its event.
template <class Function, class... Args>
Event submit(const Events& depends, Function function, Args... args) {
  const auto handles = raw_handles(depends);
  return Event::take(call<usmem_event>(function, args..., handles.data(), handles.size()));
}

}  // namespace detail

class Queue : public detail::Handle<Queue, usmem_queue, usmem_queue_retain, usmem_queue_release> {
 public:
  Queue() = default;
  // The device's cached queue.
  static Queue get_default(Device device = {}) {
    return take(detail::call<usmem_queue>(usmem_queue_default, device.get()));
  }
  static Queue create(Device device = {}, uint32_t properties = 0) {
    return create(Context(), device, properties);
  }
  static Queue create(const Context& context, Device device = {}, uint32_t properties = 0) {
    return take(
        detail::call<usmem_queue>(usmem_queue_create, context.get(), device.get(), properties));
  }
  static Queue adopt(usmem_api api, void* native, Device device = {}) {
    return take(detail::call<usmem_queue>(usmem_queue_adopt, api, native, device.get()));
  }

  Device device() const { return Device(detail::call<usmem_device>(usmem_queue_device, get())); }
  Context context() const {
    return Context::share(detail::call<usmem_context>(usmem_queue_context, get()));
  }
  uint32_t properties() const { return detail::call<uint32_t>(usmem_queue_properties, get()); }

  void wait() const { check(usmem_queue_wait(get())); }
  Event barrier(const Events& depends = {}) const {
    return detail::submit(depends, usmem_queue_barrier, get());
  }
  void memcpy(void* dst, const void* src, size_t size) const {
    check(usmem_memcpy(get(), dst, src, size));
  }
  // Host memory must stay until the event completes. Throws if a range leaves its allocation.
  Event memcpy_async(void* dst, const void* src, size_t size, const Events& depends = {}) const {
    return detail::submit(depends, usmem_memcpy_async, get(), dst, src, size);
  }
  void* native(usmem_api api) const { return detail::call<void*>(usmem_queue_native, get(), api); }
};

}  // namespace usmem
