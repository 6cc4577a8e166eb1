// The back-end table, and the operations that take any type of object.
#include "contexts.hpp"
#include "devices.hpp"
#include "memory.hpp"
#include "programs.hpp"
#include "queues.hpp"
#include "soname.hpp"

namespace usm::sycl_be {
namespace {

usmem_be_value answer(int32_t type, Handle object, std::string_view key) {
  switch (type) {
    case USMEM_BE_BACKEND:
      return query_backend(key);
    case USMEM_BE_DEVICE:
      return query_device(as<Device>(object), key);
    case USMEM_BE_CONTEXT:
      return query_context(as<Context>(object), key);
    case USMEM_BE_QUEUE:
      return query_queue(as<Queue>(object), key);
    case USMEM_BE_EVENT:
      return query_event(as<Event>(object), key);
    case USMEM_BE_PROGRAM:
      return query_program(object, key);
    case USMEM_BE_KERNEL:
      return query_kernel(object, key);
    default:
      fail_unknown_key("object", key);
  }
}

void query(int32_t type, Handle object, const char* key, usmem_be_value* out) {
  *out = checked("answer the query", [&] { return answer(type, object, key); });
}

void release(int32_t type, Handle object) {
  if (type == USMEM_BE_CONTEXT) Registry<Context>::release(object);
  if (type == USMEM_BE_QUEUE) release_queue(object);
  if (type == USMEM_BE_EVENT) Registry<Event>::release(object);
  if (type == USMEM_BE_PROGRAM) release_program(object);
  if (type == USMEM_BE_KERNEL) release_kernel(object);
}

void require_exchange(int32_t type, usmem_api api) {
  if (api != USMEM_API_SYCL || type < USMEM_BE_DEVICE || type > USMEM_BE_KERNEL) {
    fail(USMEM_ERROR_UNSUPPORTED,
         "the SYCL plug-in exchanges only SYCL devices, contexts, queues and events, with their "
         "kernels; to reach its devices through their own drivers, leave 'sycl' out of "
         "USMEM_BACKENDS");
  }
  // Another runtime may have been loaded since we started.
  require_one_runtime();
}

void native(int32_t type, Handle object, usmem_api api, void** out) {
  require_exchange(type, api);
  if (type == USMEM_BE_DEVICE) *out = &as<Device>(object).native;
  if (type == USMEM_BE_CONTEXT) *out = &as<Context>(object).native;
  if (type == USMEM_BE_QUEUE) *out = &as<Queue>(object).native;
  if (type == USMEM_BE_PROGRAM) *out = checked("bundle it", [&] { return native_program(object); });
  if (type == USMEM_BE_KERNEL) *out = native_kernel(object);
  if (type == USMEM_BE_EVENT) {
    // A null handle stands for work that was complete when its call returned.
    static auto* const complete = new sycl::event;
    *out = object ? &as<Event>(object).native : complete;
  }
}

void adopt(int32_t type, usmem_api api, void* theirs, Handle, Handle* out) {
  require_exchange(type, api);
  if (theirs == nullptr) fail(USMEM_ERROR_INVALID_VALUE, "cannot adopt a null SYCL object");
  checked("adopt the object", [&] {
    if (type == USMEM_BE_DEVICE) *out = device_of(as<sycl::device>(theirs));
    if (type == USMEM_BE_CONTEXT) *out = context_of(as<sycl::context>(theirs));
    if (type == USMEM_BE_QUEUE) *out = adopt_queue(as<sycl::queue>(theirs));
    if (type == USMEM_BE_EVENT) *out = event_of(as<sycl::event>(theirs));
    if (type == USMEM_BE_PROGRAM) *out = adopt_program(as<Bundle>(theirs));
    if (type == USMEM_BE_KERNEL) *out = adopt_kernel(as<sycl::kernel>(theirs));
  });
}

void delete_native(int32_t type, usmem_api api, void* theirs) {
  require_exchange(type, api);
  if (type == USMEM_BE_DEVICE) delete static_cast<sycl::device*>(theirs);
  if (type == USMEM_BE_CONTEXT) delete static_cast<sycl::context*>(theirs);
  if (type == USMEM_BE_QUEUE) delete static_cast<sycl::queue*>(theirs);
  if (type == USMEM_BE_EVENT) delete static_cast<sycl::event*>(theirs);
  if (type == USMEM_BE_PROGRAM) delete static_cast<Bundle*>(theirs);
  if (type == USMEM_BE_KERNEL) delete static_cast<sycl::kernel*>(theirs);
}

constexpr usmem_backend table{
    .size = sizeof(usmem_backend),
    .last_error = be::last_error,
    .start = be::entry<start>,
    .query = be::entry<query>,
    .release = be::entry<release>,
    .open_context = be::entry<open_context>,
    .open_queue = be::entry<open_queue>,
    .allocate = be::entry<allocate>,
    .free = be::entry<free_memory>,
    .query_pointer = be::entry<query_pointer>,
    .copy = be::entry<copy>,
    .fill = be::entry<fill>,
    .record = be::entry<record>,
    .wait = be::entry<wait>,
    .order_after = be::entry<order_after>,
    .native = be::entry<native>,
    .adopt = be::entry<adopt>,
    .copy_rows = be::entry<copy_rows>,
    .prefetch = be::entry<prefetch>,
    .advise = be::entry<advise>,
    .peer = be::entry<peer>,
    .split_device = be::entry<split_device>,
    .build = be::entry<build>,
    .open_kernel = be::entry<open_kernel>,
    .launch = be::entry<launch>,
    .delete_native = be::entry<delete_native>,
};

}  // namespace
}  // namespace usm::sycl_be

extern "C" [[gnu::visibility("default")]] const usmem_backend* usmem_sycl_table() {
  return &usm::sycl_be::table;
}
