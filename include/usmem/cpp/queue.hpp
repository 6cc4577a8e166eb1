/// @file
/// @defgroup cpp_queue usmem/cpp/queue.hpp
/// Devices, contexts, events and queues.
#pragma once

#include <usmem/cpp/handle.hpp>
#include <vector>

namespace usmem {

/// @addtogroup cpp_queue
/// @{

/// A device. It is a plain value, since devices live as long as the process.
class Device {
 public:
  /// Makes a null device, which stands for the default one where a parameter allows it.
  Device() = default;

  /// Wraps a C handle.
  /// @param raw The handle, which may be null.
  explicit Device(usmem_device raw) noexcept : raw_(raw) {}

  /// Finds a device by a filter string.
  /// @param filter Such as "cuda:gpu:0" or "gpu,builtin".
  /// @throws Error `USMEM_ERROR_NO_DEVICE`: No device matches, or the filter cannot be read.
  explicit Device(const std::string& filter)
      : raw_(detail::call<usmem_device>(usmem_device_select, filter.c_str())) {}

  /// Finds the default device.
  /// @return The device.
  /// @throws Error `USMEM_ERROR_NO_DEVICE`: No back end has a device.
  static Device get_default() {
    return Device(detail::call<usmem_device>(usmem_device_select, nullptr));
  }

  /// Lists the devices of every back end that works.
  /// @return The devices.
  /// @throws Error If usmem_get_devices() fails.
  static std::vector<Device> all() { return list(usmem_get_devices); }

  /// Finds the device for a native handle.
  /// @param api Whose handle it is.
  /// @param native The handle. For CUDA it is the device's ordinal, cast to a pointer.
  /// @return The device.
  /// @throws Error `USMEM_ERROR_NO_DEVICE`: The API's back end is off.
  static Device adopt(usmem_api api, void* native) {
    return Device(detail::call<usmem_device>(usmem_device_adopt, api, native));
  }

  /// Reads the device's name.
  /// @return The name, as its driver gives it.
  /// @throws Error If usmem_device_text() fails.
  std::string name() const { return text("name"); }

  /// Gives the filter string that selects this device.
  /// @return Such as "cuda:gpu:0".
  /// @throws Error `USMEM_ERROR_INVALID_TYPE`: It is a sub-device.
  std::string filter_string() const { return text("filter_string"); }

  /// Reads a property of a device that is text.
  /// @param key The name of a property of Python's `Device`, such as "name" or "filter_string".
  /// @return The text.
  /// @throws Error `USMEM_ERROR_INVALID_TYPE`: The property is not text.
  /// @throws Error `USMEM_ERROR_UNSUPPORTED`: The back end does not know the property.
  std::string text(const char* key) const {
    return detail::call<const char*>(usmem_device_text, raw_, key);
  }

  /// Reads a property of a device that is one number, or a boolean.
  /// @param key The name of a property of Python's `Device`, such as "global_mem_size" or
  ///   "has_aspect_fp64".
  /// @return The number.
  /// @throws Error `USMEM_ERROR_INVALID_TYPE`: The property is text, or a list.
  /// @throws Error `USMEM_ERROR_UNSUPPORTED`: The back end does not know the property.
  int64_t number(const char* key) const {
    return detail::call<int64_t>(usmem_device_number, raw_, key);
  }

  /// Reads a property of a device that is a list of numbers.
  /// @param key The name of a property of Python's `Device`, such as "sub_group_sizes".
  /// @return The numbers.
  /// @throws Error `USMEM_ERROR_INVALID_TYPE`: The property is text.
  /// @throws Error `USMEM_ERROR_UNSUPPORTED`: The back end does not know the property.
  std::vector<int64_t> numbers(const char* key) const {
    const int64_t* values = nullptr;
    const auto count = detail::call<size_t>(usmem_device_numbers, raw_, key, &values);
    return {values, values + count};
  }

  /// Divides a device into sub-devices.
  /// @param how A `USMEM_SPLIT_` constant.
  /// @param values The numbers that `how` describes.
  /// @return The sub-devices.
  /// @throws Error `USMEM_ERROR_UNSUPPORTED`: The device cannot be split.
  std::vector<Device> split(int32_t how, const std::vector<int64_t>& values) const {
    return list(usmem_device_split, raw_, how, values.data(), values.size());
  }

  /// Finds the device that a sub-device was split from.
  /// @return The parent, or null if the device is no sub-device.
  /// @throws Error If usmem_device_parent() fails.
  Device parent() const { return Device(detail::call<usmem_device>(usmem_device_parent, raw_)); }

  /// Asks whether a device can reach another's device memory.
  /// @param peer The device that has the memory.
  /// @return Whether it can.
  /// @throws Error `USMEM_ERROR_INVALID_VALUE`: The two devices are the same.
  bool can_access_peer(Device peer) const {
    return detail::call<int32_t>(usmem_device_can_access_peer, raw_, peer.raw_) != 0;
  }

  /// Lets a device reach another's device memory, or ends that.
  /// @param peer The device that has the memory.
  /// @param enabled Whether to allow access.
  /// @throws Error `USMEM_ERROR_INVALID_VALUE`: The two devices are the same.
  /// @throws Error `USMEM_ERROR_UNSUPPORTED`: The devices have no peer access.
  void set_peer_access(Device peer, bool enabled) const {
    check(usmem_device_set_peer_access(raw_, peer.raw_, enabled));
  }

  /// Gets a device's native handle.
  /// @param api Whose handle it is.
  /// @return The handle, borrowed.
  /// @throws Error `USMEM_ERROR_UNSUPPORTED`: The device is not of this API.
  void* native(usmem_api api) const { return detail::call<void*>(usmem_device_native, raw_, api); }

  /// Gives the C handle.
  /// @return The handle.
  usmem_device get() const noexcept { return raw_; }

  /// Asks whether there is a device.
  /// @return False for a null device.
  explicit operator bool() const noexcept { return raw_ != nullptr; }

  /// Compares devices.
  /// @param other Another device.
  /// @return Whether they are the same.
  bool operator==(const Device& other) const = default;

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

/// @cond
namespace detail {

template <class Object>
auto raw_handles(const std::vector<Object>& objects) {
  std::vector<decltype(objects[0].get())> handles;
  handles.reserve(objects.size());
  for (const Object& object : objects) handles.push_back(object.get());
  return handles;
}

}  // namespace detail
/// @endcond

/// Devices that can use each other's memory.
class Context
    : public detail::Handle<Context, usmem_context, usmem_context_retain, usmem_context_release> {
 public:
  /// Makes a null context.
  Context() = default;

  /// Gets a device's default context.
  /// @param device The device, or null for the default one.
  /// @return The context.
  /// @throws Error If usmem_context_default() fails.
  static Context get_default(Device device = {}) {
    return take(detail::call<usmem_context>(usmem_context_default, device.get()));
  }

  /// Makes a new context, which has pools of its own.
  /// @param devices Its devices.
  /// @return The context.
  /// @throws Error `USMEM_ERROR_INVALID_VALUE`: There are no devices, or they are of different
  ///   platforms.
  static Context create(const std::vector<Device>& devices) {
    const auto handles = detail::raw_handles(devices);
    return take(detail::call<usmem_context>(usmem_context_create, handles.data(), handles.size()));
  }

  /// Makes a context from a native handle.
  /// @param api Whose handle it is.
  /// @param native The handle.
  /// @param device The device, for a handle that names none. It may be null.
  /// @return The context.
  /// @throws Error `USMEM_ERROR_NO_DEVICE`: The API's back end is off.
  static Context adopt(usmem_api api, void* native, Device device = {}) {
    return take(detail::call<usmem_context>(usmem_context_adopt, api, native, device.get()));
  }

  /// Lists a context's devices.
  /// @return The devices.
  /// @throws Error If usmem_context_devices() fails.
  std::vector<Device> devices() const { return Device::list(usmem_context_devices, get()); }

  /// Finds what memory an address is in.
  /// @param pointer Any address. One that the context does not own is no error.
  /// @return The description.
  /// @throws Error If usmem_pointer_describe() fails.
  usmem_pointer_info describe(const void* pointer) const {
    return detail::call<usmem_pointer_info>(usmem_pointer_describe, get(), pointer);
  }

  /// Gets a context's native handle.
  /// @param api Whose handle it is.
  /// @return The handle, borrowed.
  /// @throws Error `USMEM_ERROR_UNSUPPORTED`: The context is not of this API.
  void* native(usmem_api api) const {
    return detail::call<void*>(usmem_context_native, get(), api);
  }
};

/// Stands for work on a queue, and completes when that work does.
class Event : public detail::Handle<Event, usmem_event, usmem_event_retain, usmem_event_release> {
 public:
  /// Nanoseconds on the device's clock.
  struct Times {
    int64_t submitted;  ///< When the work was submitted.
    int64_t started;    ///< When it began.
    int64_t ended;      ///< When it ended.
  };

  /// Makes an event from a native handle.
  /// @param api Whose handle it is.
  /// @param native The handle.
  /// @param device The device, for a handle that names none. It may be null.
  /// @return The event.
  /// @throws Error `USMEM_ERROR_NO_DEVICE`: The API's back end is off.
  static Event adopt(usmem_api api, void* native, Device device = {}) {
    return take(detail::call<usmem_event>(usmem_event_adopt, api, native, device.get()));
  }

  /// Waits until an event is complete.
  /// @throws Error `USMEM_ERROR_DRIVER`: Its work failed.
  void wait() const { check(usmem_event_wait(get())); }

  /// Asks whether an event is complete, without waiting.
  /// @return Whether it is.
  /// @throws Error If usmem_event_is_complete() fails.
  bool is_complete() const { return detail::call<int32_t>(usmem_event_is_complete, get()) != 0; }

  /// Waits for an event, and gives its times in nanoseconds on the device's clock.
  /// @return The times.
  /// @throws Error `USMEM_ERROR_UNSUPPORTED`: Its queue was made without `USMEM_QUEUE_PROFILING`.
  Times times() const {
    Times times{};
    check(usmem_event_times(get(), &times.submitted, &times.started, &times.ended));
    return times;
  }

  /// Gets an event's native handle.
  /// @param api Whose handle it is.
  /// @return The handle, borrowed. It is null if the work was complete when its call returned.
  /// @throws Error `USMEM_ERROR_UNSUPPORTED`: The event is not of this API.
  void* native(usmem_api api) const { return detail::call<void*>(usmem_event_native, get(), api); }
};

/// Events that some work must wait for.
using Events = std::vector<Event>;

/// @cond
namespace detail {

// Calls a C function whose last parameters are its dependencies and its event.
template <class Function, class... Args>
Event submit(const Events& depends, Function function, Args... args) {
  const auto handles = raw_handles(depends);
  return Event::take(call<usmem_event>(function, args..., handles.data(), handles.size()));
}

}  // namespace detail
/// @endcond

/// Runs work on one device, in the order of submission.
class Queue : public detail::Handle<Queue, usmem_queue, usmem_queue_retain, usmem_queue_release> {
 public:
  /// Makes a null queue. For a real one, use get_default() or create().
  Queue() = default;

  /// Gets a device's default queue, which is the same on every call.
  /// @param device The device, or null for the default one.
  /// @return The queue.
  /// @throws Error If usmem_queue_default() fails.
  static Queue get_default(Device device = {}) {
    return take(detail::call<usmem_queue>(usmem_queue_default, device.get()));
  }

  /// Makes a new queue in a device's default context.
  /// @param device The device, or null for the default one.
  /// @param properties `USMEM_QUEUE_` bits, or 0.
  /// @return The queue.
  /// @throws Error `USMEM_ERROR_INVALID_VALUE`: A bit is unknown.
  static Queue create(Device device = {}, uint32_t properties = 0) {
    return create(Context(), device, properties);
  }

  /// Makes a new queue.
  /// @param context The context, or null for the device's default one.
  /// @param device The device, or null for the context's first. With no context either, it is the
  ///   default device.
  /// @param properties `USMEM_QUEUE_` bits, or 0.
  /// @return The queue.
  /// @throws Error `USMEM_ERROR_INVALID_VALUE`: The device is not in the context, or a bit is
  ///   unknown.
  static Queue create(const Context& context, Device device = {}, uint32_t properties = 0) {
    return take(
        detail::call<usmem_queue>(usmem_queue_create, context.get(), device.get(), properties));
  }

  /// Makes a queue from a native handle.
  /// @param api Whose handle it is.
  /// @param native The handle. For CUDA, null is the default stream.
  /// @param device The device, for a handle that names none, such as CUDA's default streams. It may
  ///   be null.
  /// @return The queue.
  /// @throws Error `USMEM_ERROR_NO_DEVICE`: The API's back end is off.
  static Queue adopt(usmem_api api, void* native, Device device = {}) {
    return take(detail::call<usmem_queue>(usmem_queue_adopt, api, native, device.get()));
  }

  /// Gets a queue's device.
  /// @return The device.
  /// @throws Error If usmem_queue_device() fails.
  Device device() const { return Device(detail::call<usmem_device>(usmem_queue_device, get())); }

  /// Gets a queue's context.
  /// @return The context.
  /// @throws Error If usmem_queue_context() fails.
  Context context() const {
    return Context::share(detail::call<usmem_context>(usmem_queue_context, get()));
  }

  /// Gets the properties that a queue was made with.
  /// @return Its `USMEM_QUEUE_` bits.
  /// @throws Error If usmem_queue_properties() fails.
  uint32_t properties() const { return detail::call<uint32_t>(usmem_queue_properties, get()); }

  /// Waits for all the work that has been submitted to a queue.
  /// @throws Error `USMEM_ERROR_DRIVER`: The work failed.
  void wait() const { check(usmem_queue_wait(get())); }

  /// Holds a queue's later work back until some events are complete. It does not wait.
  /// @param depends Events to complete first, of any back end.
  /// @return An event for the barrier and all the work before it.
  /// @throws Error If usmem_queue_barrier() fails.
  Event barrier(const Events& depends = {}) const {
    return detail::submit(depends, usmem_queue_barrier, get());
  }

  /// Copies bytes between two addresses, and waits. Each is in memory of the queue's context, or in
  /// ordinary host memory.
  /// @param dst The destination.
  /// @param src The source.
  /// @param size How many bytes to copy.
  /// @throws Error `USMEM_ERROR_INVALID_VALUE`: A range leaves its allocation.
  void memcpy(void* dst, const void* src, size_t size) const {
    check(usmem_memcpy(get(), dst, src, size));
  }

  /// Starts memcpy(), and does not wait. Keep ordinary host memory alive until the copy is
  /// complete.
  /// @param dst The destination.
  /// @param src The source.
  /// @param size How many bytes to copy.
  /// @param depends Events to complete first, of any back end.
  /// @return An event for the work.
  /// @throws Error `USMEM_ERROR_INVALID_VALUE`: A range leaves its allocation.
  Event memcpy_async(void* dst, const void* src, size_t size, const Events& depends = {}) const {
    return detail::submit(depends, usmem_memcpy_async, get(), dst, src, size);
  }

  /// Gets a queue's native handle. From then on, a wait for the queue also covers the work that
  /// other code submits to it.
  /// @param api Whose handle it is.
  /// @return The handle, borrowed.
  /// @throws Error `USMEM_ERROR_UNSUPPORTED`: The queue is not of this API.
  void* native(usmem_api api) const { return detail::call<void*>(usmem_queue_native, get(), api); }
};

/// @}

}  // namespace usmem
