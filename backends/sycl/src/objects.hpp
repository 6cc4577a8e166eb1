// What the plug-in's handles point to.
#pragma once

#include <memory>
#include <mutex>
#include <sycl/sycl.hpp>
#include <unordered_map>
#include <usmem/backend.hpp>

#include "opencl/api.hpp"

namespace usm::sycl_be {

using Handle = usmem_be_handle;
using Address = usmem_be_address;

// Gives each SYCL object one handle, and counts the references that the table has handed out.
// An Object has the member `native`.
template <class Object>
class Registry {
 public:
  using Native = decltype(Object::native);

  // A new reference. `make` runs only if the object has no handle yet.
  template <class Make>
  static std::shared_ptr<Object> open(const Native& native, Make make) {
    State& all = state();
    {
      const std::lock_guard lock(all.mutex);
      if (const auto found = all.entries.find(native); found != all.entries.end()) {
        ++found->second.references;
        return found->second.object;
      }
    }
    // Outside the lock, since it calls the runtime and opens the object's parents.
    const std::shared_ptr<Object> made = make();
    const std::lock_guard lock(all.mutex);
    Entry& entry = all.entries.try_emplace(native, Entry{made}).first->second;
    ++entry.references;
    return entry.object;
  }

  // Returns the object if that was the last reference.
  static std::shared_ptr<Object> release(Handle handle) {
    State& all = state();
    const std::lock_guard lock(all.mutex);
    const auto found = all.entries.find(static_cast<Object*>(handle)->native);
    if (--found->second.references != 0) return nullptr;
    std::shared_ptr<Object> last = std::move(found->second.object);
    all.entries.erase(found);
    return last;
  }

 private:
  struct Entry {
    std::shared_ptr<Object> object;
    size_t references = 0;
  };
  struct State {
    std::mutex mutex;
    std::unordered_map<Native, Entry> entries;
  };
  // Never destroyed: SYCL objects must not be released while the runtime shuts down.
  static State& state() {
    static State* const instance = new State;
    return *instance;
  }
};

struct Device {
  sycl::device native;
  opencl::cl_device_id opencl_id;  // null unless OpenCL is beneath
  bool is_cpu;
  opencl::UsmApi opencl_usm;  // unbound unless OpenCL is beneath, with unified shared memory
};

struct Context {
  sycl::context native;
  std::vector<Device*> devices;
  opencl::cl_context opencl_context = nullptr;  // where OpenCL is beneath; borrowed from `native`
};

// What the runtime reports after the call that submitted the work has returned.
class AsyncErrors {
 public:
  AsyncErrors() = default;
  AsyncErrors(const AsyncErrors&) = delete;
  AsyncErrors& operator=(const AsyncErrors&) = delete;
  // Prints those that no wait has raised.
  ~AsyncErrors();

  void add(const sycl::exception_list& errors);
  void raise();

 private:
  std::mutex mutex_;
  std::string text_;
};

struct Queue {
  sycl::queue native;
  uint32_t properties;  // as they were asked for
  bool in_order;
  // Null for an adopted queue, whose handler is its maker's.
  std::shared_ptr<AsyncErrors> errors;
  // Set if its context has several devices, between which copies need care.
  std::shared_ptr<Context> wide_context;
  bool was_used = false;  // it is out of order, and we have submitted to it
};

struct Event {
  sycl::event native;
  std::shared_ptr<AsyncErrors> errors;  // null unless it was recorded on a queue that we made
};

template <class Object>
Object& as(Handle handle) {
  return *static_cast<Object*>(handle);
}

// Runs calls of the runtime, and says in a failure's message what they were for.
template <class Call>
decltype(auto) checked(const char* what, Call call, usmem_status status = USMEM_ERROR_DRIVER) {
  try {
    return call();
  } catch (const sycl::exception& error) {
    if (error.code() == sycl::errc::memory_allocation) status = USMEM_ERROR_OUT_OF_MEMORY;
    if (error.code() == sycl::errc::feature_not_supported) status = USMEM_ERROR_UNSUPPORTED;
    if (error.code() == sycl::errc::nd_range) status = USMEM_ERROR_KERNEL_RANGE;
    fail(status, "SYCL could not ", what, ": ", error.what());
  }
}

[[noreturn]] inline void fail_unknown_key(const char* object, std::string_view key) {
  fail(USMEM_ERROR_UNSUPPORTED, "a SYCL ", object, " has no property '", key, "'");
}

}  // namespace usm::sycl_be
