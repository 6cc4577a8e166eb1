// Between the C interface's handles and the runtime's objects. The Python module uses it too.
#pragma once

#include <usmem/usmem.h>

#include <new>

#include "memory/file.hpp"

struct usmem_event_s final : usm::RefCounted {
  explicit usmem_event_s(usm::Event held) : event(std::move(held)) {}
  usm::Event event;
};

struct usmem_array_s final : usm::RefCounted {
  explicit usmem_array_s(usm::Array held) : array(std::move(held)) {}
  usm::Array array;
};

namespace usm::capi {

static_assert(sizeof(Memory) <= sizeof(usmem_memory));
static_assert(std::alignment_of_v<Memory> <= alignof(void*));

// An argument that must not be null. Take outputs this way before doing anything.
template <class T>
T& need(T* pointer, const char* name) {
  if (pointer == nullptr) fail(USMEM_ERROR_INVALID_VALUE, "'", name, "' is null");
  return *pointer;
}

template <class T>
std::span<const T> list_of(const T* values, size_t count, const char* name) {
  if (count != 0) need(values, name);
  return {values, count};
}

// Each of these gives null for null.
inline Device* unwrap(usmem_device device) { return reinterpret_cast<Device*>(device); }
inline Context* unwrap(usmem_context context) { return reinterpret_cast<Context*>(context); }
inline Queue* unwrap(usmem_queue queue) { return reinterpret_cast<Queue*>(queue); }
inline usmem_device wrap(Device* device) { return reinterpret_cast<usmem_device>(device); }
inline usmem_context wrap(Context* context) { return reinterpret_cast<usmem_context>(context); }
inline usmem_queue wrap(Queue* queue) { return reinterpret_cast<usmem_queue>(queue); }

inline Device& get(usmem_device device, const char* name = "device") {
  return need(unwrap(device), name);
}
inline Context& get(usmem_context context) { return need(unwrap(context), "context"); }
inline Queue& get(usmem_queue queue) { return need(unwrap(queue), "queue"); }
inline const Event& get(usmem_event event, const char* name = "event") {
  return need(event, name).event;
}
// These three take a region of a file too.
inline const Array& get_to_view(usmem_array array, const char* name = "array") {
  return need(array, name).array;
}
inline const Array& get_source(usmem_array array, const char* name = "array") {
  const Array& held = get_to_view(array, name);
  if (is_in_file(held)) check_file_source(held);
  return held;
}
inline const Array& get_destination(usmem_array array, const char* name = "dst") {
  const Array& held = get_to_view(array, name);
  if (is_in_file(held)) file_of(held.memory).opened()->check_writing();
  return held;
}
inline const Array& get(usmem_array array, const char* name = "array") {
  const Array& held = get_to_view(array, name);
  if (is_in_file(held)) {
    fail(USMEM_ERROR_INVALID_VALUE, "'", name,
         "' is a region of a file, which has no memory; read it with usmem_array_clone first");
  }
  return held;
}
// A usmem_memory holds a Memory, which may be moved as bytes and is null when they are zero.
inline const Memory& get(const usmem_memory* memory, const char* name = "memory") {
  const auto& held = reinterpret_cast<const Memory&>(need(memory, name));
  if (!held.allocation) fail(USMEM_ERROR_INVALID_VALUE, "'", name, "' is null or was released");
  return held;
}

inline void put(usmem_memory& out, Memory memory) { new (&out) Memory(std::move(memory)); }
inline usmem_array wrap(Array array) { return new usmem_array_s(std::move(array)); }
// An event's output may be null.
inline void put(usmem_event* out, Event event) {
  if (out != nullptr) *out = new usmem_event_s(std::move(event));
}

}  // namespace usm::capi
