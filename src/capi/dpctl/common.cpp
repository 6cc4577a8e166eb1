// What all types of reference have in common, strings, and the report of a failure.
#include <algorithm>
#include <cstdlib>
#include <string_view>

#include "capi/dpctl/calls.hpp"

using namespace usm::dpctl;

void usm::dpctl::report_dpctl_failure(const char* function, bool has_result) noexcept {
  const auto report = [&](usmem_status status, const std::exception& error) {
    const char* verbosity = std::getenv("DPCTL_VERBOSITY");
    const bool is_asked = verbosity != nullptr && std::string_view(verbosity) != "none";
    const bool is_fault = status == USMEM_ERROR_DRIVER || status == USMEM_ERROR_DEVICE_LOST ||
                          status == USMEM_ERROR_FORKED || status == USMEM_ERROR_INTERNAL;
    if (is_asked || is_fault || !has_result) report_failure(concat("running ", function), error);
  };
  try {
    throw;
  } catch (const Error& error) {
    report(error.status(), error);
  } catch (const usmem::Error& error) {
    report(error.status(), error);
  } catch (const std::exception& error) {
    report(USMEM_ERROR_INTERNAL, error);
  }
}

const char* usm::dpctl::given(const std::string& text) {
  char* copy = new char[text.size() + 1];
  std::copy_n(text.c_str(), text.size() + 1, copy);
  return copy;
}

void DPCTLCString_Delete(const char* text) { delete[] text; }

const char* DPCTLService_GetDPCPPVersion() {
  return or_null([] { return given("0.0.0"); });
}

#define USM_COPY_AND_DELETE(Name, type)                                     \
  DPCTLSycl##Name##Ref DPCTL##Name##_Copy(DPCTLSycl##Name##Ref reference) { \
    return static_cast<DPCTLSycl##Name##Ref>(                               \
        or_null([&] { return give(resolve(type, reference)); }));           \
  }                                                                         \
  void DPCTL##Name##_Delete(DPCTLSycl##Name##Ref reference) {               \
    or_null([&] { drop(type, reference); });                                \
  }

// A sycl:: object of the caller's own has another address than ours for the same thing.
#define USM_COMPARE(Name, type)                                                       \
  bool DPCTL##Name##_AreEq(DPCTLSycl##Name##Ref first, DPCTLSycl##Name##Ref second) { \
    return or_null([&] { return resolve<type>(first) == resolve<type>(second); });    \
  }

USM_COPY_AND_DELETE(Platform, platform_type)
USM_COPY_AND_DELETE(Device, USMEM_BE_DEVICE)
USM_COPY_AND_DELETE(Context, USMEM_BE_CONTEXT)
USM_COPY_AND_DELETE(Queue, USMEM_BE_QUEUE)
USM_COPY_AND_DELETE(Event, USMEM_BE_EVENT)
USM_COPY_AND_DELETE(KernelBundle, USMEM_BE_PROGRAM)
USM_COPY_AND_DELETE(Kernel, USMEM_BE_KERNEL)
USM_COMPARE(Platform, platform_type)
USM_COMPARE(Device, USMEM_BE_DEVICE)
USM_COMPARE(Context, USMEM_BE_CONTEXT)
USM_COMPARE(Queue, USMEM_BE_QUEUE)
