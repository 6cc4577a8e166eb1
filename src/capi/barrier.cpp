#include "capi/barrier.hpp"

#include <cerrno>

#include "device/discovery.hpp"
#include "memory/import.hpp"

namespace usm::capi {
namespace {

thread_local std::string failure_text;
thread_local const char* failure_message = "";

usmem_status keep_failure(usmem_status status, const char* function, const char* what) noexcept {
  try {
    failure_text = concat(function, ": ", what);
    failure_message = failure_text.c_str();
  } catch (const std::bad_alloc&) {
    failure_message = "there is no memory left for the message";
  }
  return status;
}

}  // namespace

usmem_status status_of_failure(const char* function) noexcept {
  try {
    throw;
  } catch (const FileError& error) {
    keep_failure(error.status(), function, error.what());
    errno = error.number();
    return error.status();
  } catch (const Error& error) {
    return keep_failure(error.status(), function, error.what());
  } catch (const std::bad_alloc&) {
    return keep_failure(USMEM_ERROR_OUT_OF_MEMORY, function, "out of host memory");
  } catch (const std::exception& error) {
    return keep_failure(USMEM_ERROR_INTERNAL, function, error.what());
  }
}

usmem_api checked_api(usmem_api api) {
  if (api < USMEM_API_CUDA || api > USMEM_API_SYCL) {
    fail(USMEM_ERROR_INVALID_VALUE, "'api' is ", api,
         "; use USMEM_API_CUDA, USMEM_API_OPENCL or USMEM_API_SYCL");
  }
  return api;
}

std::vector<Event> events_of(const usmem_event* depends, size_t count) {
  std::vector<Event> events;
  for (usmem_event event : list_of(depends, count, "depends")) {
    events.push_back(get(event, "an event of depends"));
  }
  return events;
}

Queue& queue_for_result(usmem_queue queue, const Array& first) {
  if (queue != nullptr) return get(queue);
  return is_in_file(first) ? default_queue_of(default_device()) : first.queue();
}

void hand_over(const Memory& memory, usmem_queue consumer) {
  if (consumer != nullptr) {
    export_to_queue(memory, get(consumer));
  } else {
    export_to_host(memory);
  }
}

Memory view_of(usmem_queue queue, void* pointer, size_t size, bool readonly, Owner owner) {
  if (size != 0) need(static_cast<char*>(pointer), "pointer");
  if (size > PTRDIFF_MAX || size > UINTPTR_MAX - reinterpret_cast<uintptr_t>(pointer)) {
    fail(USMEM_ERROR_INVALID_VALUE, size, " bytes at ", pointer, " leave the address space");
  }
  if (queue == nullptr) return view_host(pointer, size, readonly, std::move(owner));
  return view_pointer(get(queue), pointer, size, readonly, std::move(owner));
}

}  // namespace usm::capi

int32_t usmem_abi_version() { return USMEM_ABI_VERSION; }
const char* usmem_version() { return USMEM_VERSION_TEXT; }
const char* usmem_last_error() { return usm::capi::failure_message; }

const char* usmem_status_name(usmem_status status) {
  switch (status) {
#define USMEM_NAME_CASE(name) \
  case name:                  \
    return #name;
    USMEM_NAME_CASE(USMEM_OK)
    USMEM_NAME_CASE(USMEM_ERROR_INVALID_VALUE)
    USMEM_NAME_CASE(USMEM_ERROR_INVALID_TYPE)
    USMEM_NAME_CASE(USMEM_ERROR_OUT_OF_BOUNDS)
    USMEM_NAME_CASE(USMEM_ERROR_OUT_OF_MEMORY)
    USMEM_NAME_CASE(USMEM_ERROR_UNSUPPORTED)
    USMEM_NAME_CASE(USMEM_ERROR_NO_DEVICE)
    USMEM_NAME_CASE(USMEM_ERROR_DRIVER)
    USMEM_NAME_CASE(USMEM_ERROR_DEVICE_LOST)
    USMEM_NAME_CASE(USMEM_ERROR_BUILD)
    USMEM_NAME_CASE(USMEM_ERROR_KERNEL_RANGE)
    USMEM_NAME_CASE(USMEM_ERROR_KERNEL_LAUNCH)
    USMEM_NAME_CASE(USMEM_ERROR_EXCHANGE)
    USMEM_NAME_CASE(USMEM_ERROR_FORKED)
    USMEM_NAME_CASE(USMEM_ERROR_INTERRUPTED)
    USMEM_NAME_CASE(USMEM_ERROR_INTERNAL)
    USMEM_NAME_CASE(USMEM_ERROR_FILE)
    USMEM_NAME_CASE(USMEM_ERROR_FILE_FORMAT)
#undef USMEM_NAME_CASE
    default:
      return "not a usmem status";
  }
}
