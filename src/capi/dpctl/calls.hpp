// Between dpctl's references and the objects of <usmem/usmem.hpp>, and dpctl's way of failing.
#pragma once

#include <dpctl_sycl_interface.h>

#include <type_traits>
#include <usmem/usmem.hpp>

#include "base/blocking.hpp"
#include "capi/handles.hpp"
#include "exchange/dpctl/references.hpp"

namespace usm::dpctl {

// Call inside a catch block. `has_result` is whether the caller can tell of the failure.
void report_dpctl_failure(const char* function, bool has_result) noexcept;

// A failure gives null, zero or false. A wait goes on after Ctrl-C, which it could not report.
template <class Body>
auto or_null(Body body, const char* function = __builtin_FUNCTION()) {
  using Result = decltype(body());
  try {
    const Uninterruptible uninterruptible;
    return body();
  } catch (const std::exception&) {
    report_dpctl_failure(function, !std::is_void_v<Result>);
    return Result();
  }
}

inline usmem::Device object(DPCTLSyclDeviceRef device) {
  return usmem::Device(capi::wrap(resolve<USMEM_BE_DEVICE>(device)));
}
inline usmem::Context object(DPCTLSyclContextRef context) {
  return usmem::Context::take(capi::wrap(resolve<USMEM_BE_CONTEXT>(context).leak()));
}
inline usmem::Queue object(DPCTLSyclQueueRef queue) {
  return usmem::Queue::take(capi::wrap(resolve<USMEM_BE_QUEUE>(queue).leak()));
}
inline usmem::Event object(DPCTLSyclEventRef event) {
  usmem_event handle = nullptr;
  capi::put(&handle, resolve<USMEM_BE_EVENT>(event).event);
  return usmem::Event::take(handle);
}

// Each of these is the caller's to delete.
inline DPCTLSyclDeviceRef given(usmem::Device device) {
  return static_cast<DPCTLSyclDeviceRef>(give(&capi::get(device.get())));
}
inline DPCTLSyclContextRef given(const usmem::Context& context) {
  return static_cast<DPCTLSyclContextRef>(give(Ref<Context>(capi::get(context.get()))));
}
inline DPCTLSyclQueueRef given(const usmem::Queue& queue) {
  return static_cast<DPCTLSyclQueueRef>(give(Ref<Queue>(capi::get(queue.get()))));
}
inline DPCTLSyclEventRef given(const usmem::Event& event, const usmem::Queue& queue) {
  const Platform& platform = capi::get(queue.get()).device().platform();
  return static_cast<DPCTLSyclEventRef>(give(PlacedEvent{capi::get(event.get()), &platform}));
}
const char* given(const std::string& text);

}  // namespace usm::dpctl
