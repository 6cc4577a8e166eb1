// The CUDA back end's table, and the operations that take any type of object.
#include "cuda/capture.hpp"
#include "cuda/compiler.hpp"
#include "cuda/event.hpp"
#include "cuda/memory.hpp"
#include "cuda/program.hpp"
#include "cuda/shareable.hpp"
#include "roster.hpp"

namespace usm::cuda {
namespace {

void start() {
  load_driver();
  list_devices();
}

usmem_be_value query_object(int32_t type, Handle object, std::string_view key) {
  if (type == USMEM_BE_DEVICE) return query_device(as<Device>(object), key);
  if (type == USMEM_BE_QUEUE) return query_queue(as<Queue>(object), key);
  if (type == USMEM_BE_KERNEL) return as<Kernel>(object).query(key);
  if (type == USMEM_BE_BACKEND && key == "devices") return device_list_value(devices());
  if (type == USMEM_BE_BACKEND && key == "loss") return be::text_value(describe_reset());
  if (type == USMEM_BE_BACKEND && key == "failures_last") return be::number_value(1);
  if (type == USMEM_BE_BACKEND && key == "notes") {
    return be::text_value(concat("driver for ", driver_version_text(), "; ", compiler_notes()));
  }
  if (type == USMEM_BE_CONTEXT && key == "devices") {
    return device_list_value(as<Context>(object).devices);
  }
  if (type == USMEM_BE_EVENT && key == "times") {
    const auto [submitted, completed] = as<Event>(object).times();
    return be::numbers_value({submitted, completed, completed});
  }
  if (type == USMEM_BE_PROGRAM && key == "binary") {
    return be::text_value(as<Program>(object).image());
  }
  fail_unanswered("object", key);
}

void query(int32_t type, Handle object, const char* key, usmem_be_value* out) {
  *out = query_object(type, object, key);
}

void release(int32_t type, Handle object) {
  if (type == USMEM_BE_CONTEXT) as<Context>(object).release();
  if (type == USMEM_BE_QUEUE) as<Queue>(object).release();
  if (type == USMEM_BE_EVENT) as<Event>(object).release();
  if (type == USMEM_BE_PROGRAM) as<Program>(object).release();
  if (type == USMEM_BE_KERNEL) as<Kernel>(object).release();
}

void require_cuda_api(usmem_api api) {
  if (api != USMEM_API_CUDA) {
    fail(USMEM_ERROR_UNSUPPORTED, "an object of the CUDA back end has only a CUDA handle");
  }
}

void* native_handle(int32_t type, Handle object) {
  switch (type) {
    case USMEM_BE_DEVICE:
      return reinterpret_cast<void*>(intptr_t{as<Device>(object).ordinal()});
    case USMEM_BE_CONTEXT:
      return as<Context>(object).devices.front()->primary();
    case USMEM_BE_QUEUE:
      return as<Queue>(object).stream();
    case USMEM_BE_EVENT:
      return as<Event>(object).share_native();
    case USMEM_BE_PROGRAM:
      return as<Program>(object).native();
    case USMEM_BE_KERNEL:
      return as<Kernel>(object).native();
    default:
      fail(USMEM_ERROR_UNSUPPORTED, "CUDA has no handle for objects of type ", type);
  }
}

void native(int32_t type, Handle object, usmem_api api, void** out) {
  require_cuda_api(api);
  *out = native_handle(type, object);
}

Handle adopt_handle(int32_t type, void* handle, Device* device) {
  switch (type) {
    case USMEM_BE_DEVICE:
      return &device_at(reinterpret_cast<intptr_t>(handle));
    case USMEM_BE_CONTEXT:
      check_foreign_handle(handle, "context");
      device_of_context(static_cast<NativeContext>(handle));
      return &default_context();
    case USMEM_BE_QUEUE:
      return Queue::adopt(reinterpret_cast<uintptr_t>(handle), device).leak();
    case USMEM_BE_EVENT:
      return Event::adopt(static_cast<NativeEvent>(handle)).leak();
    default:
      fail(USMEM_ERROR_UNSUPPORTED, "only CUDA devices, contexts, streams and events are adopted");
  }
}

void adopt(int32_t type, usmem_api api, void* handle, Handle device, Handle* out) {
  require_cuda_api(api);
  *out = adopt_handle(type, handle, static_cast<Device*>(device));
}

constexpr usmem_backend table = {
    .size = sizeof(usmem_backend),
    .last_error = be::last_error,
    .start = be::entry<start>,
    .query = be::entry<query>,
    .release = be::entry<release>,
    .open_context = be::entry<open_context>,
    .open_queue = be::entry<open_queue>,
    .allocate = be::entry<allocate>,
    .free = be::entry<free_allocation>,
    .query_pointer = be::entry<query_pointer>,
    .copy = be::entry<copy>,
    .fill = be::entry<fill>,
    .record = be::entry<record>,
    .wait = be::entry<wait>,
    .order_after = be::entry<order_after>,
    .native = be::entry<native>,
    .adopt = be::entry<adopt>,
    .record_device = be::entry<record_device>,
    .copy_rows = be::entry<copy_rows>,
    .prefetch = be::entry<prefetch>,
    .advise = be::entry<advise>,
    .peer = be::entry<peer>,
    .build = be::entry<build>,
    .open_kernel = be::entry<open_kernel>,
    .launch = be::entry<launch>,
    .allocate_shareable = be::entry<allocate_shareable>,
    .map_shareable = be::entry<map_shareable>,
    .unmap_shareable = be::entry<unmap_shareable>,
    .find_capture = be::entry<find_capture>,
    .keep_with_capture = be::entry<keep_with_capture>,
    .admit_to_capture = be::entry<admit_to_capture>,
    .order_in_capture = be::entry<order_in_capture>,
    .shield_captures = be::entry<shield_captures>,
};

}  // namespace
}  // namespace usm::cuda

const usmem_backend& usm::cuda_table() { return cuda::table; }
