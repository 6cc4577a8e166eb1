// wrap<T> and unwrap<T>: between a reference and the sycl:: object at that address. Neither copies,
// nor changes who owns it. They are for SYCL devices only, since no other has such objects.
#pragma once

#include <sycl/sycl.hpp>

#include "dpctl_sycl_types.h"

namespace dpctl::syclinterface {

template <class Object>
struct reference_for;

#define USMEM_DPCTL_REFERENCE(Reference, ...) \
  template <>                                 \
  struct reference_for<__VA_ARGS__> {         \
    using type = Reference;                   \
  }
USMEM_DPCTL_REFERENCE(DPCTLSyclDeviceRef, sycl::device);
USMEM_DPCTL_REFERENCE(DPCTLSyclContextRef, sycl::context);
USMEM_DPCTL_REFERENCE(DPCTLSyclQueueRef, sycl::queue);
USMEM_DPCTL_REFERENCE(DPCTLSyclEventRef, sycl::event);
USMEM_DPCTL_REFERENCE(DPCTLSyclKernelBundleRef,
                      sycl::kernel_bundle<sycl::bundle_state::executable>);
USMEM_DPCTL_REFERENCE(DPCTLSyclKernelRef, sycl::kernel);
USMEM_DPCTL_REFERENCE(DPCTLSyclUSMRef, void);
#undef USMEM_DPCTL_REFERENCE

template <class Object>
Object* unwrap(typename reference_for<Object>::type reference) {
  return reinterpret_cast<Object*>(reference);
}

template <class Object>
typename reference_for<Object>::type wrap(const Object* object) {
  return reinterpret_cast<typename reference_for<Object>::type>(const_cast<Object*>(object));
}

}  // namespace dpctl::syclinterface
