// Memory by address.
#include "capi/dpctl/calls.hpp"

using namespace usm::dpctl;

namespace {

static_assert(int{DPCTL_USM_DEVICE} == USMEM_KIND_DEVICE &&
              int{DPCTL_USM_SHARED} == USMEM_KIND_SHARED && int{DPCTL_USM_HOST} == USMEM_KIND_HOST);

// As in SYCL, no bytes have no address.
DPCTLSyclUSMRef allocate_usm(DPCTLSyclQueueRef queue, usmem_kind kind, size_t size,
                             size_t alignment) {
  void* pointer = nullptr;
  if (size != 0) usmem::check(usmem_malloc(object(queue).get(), kind, size, alignment, &pointer));
  return static_cast<DPCTLSyclUSMRef>(pointer);
}

void free_usm(void* pointer, const usmem::Context& context) {
  if (usmem_free(pointer) == USMEM_OK) return;
  const usm::Owner freed = own_sycl_allocation(usm::capi::get(context.get()), pointer);
}

}  // namespace

#define USM_ALLOCATE(name, kind)                                                \
  DPCTLSyclUSMRef DPCTLmalloc_##name(size_t size, DPCTLSyclQueueRef queue) {    \
    return or_null([&] { return allocate_usm(queue, kind, size, 0); });         \
  }                                                                             \
  DPCTLSyclUSMRef DPCTLaligned_alloc_##name(size_t alignment, size_t size,      \
                                            DPCTLSyclQueueRef queue) {          \
    return or_null([&] { return allocate_usm(queue, kind, size, alignment); }); \
  }
USM_ALLOCATE(device, USMEM_KIND_DEVICE)
USM_ALLOCATE(shared, USMEM_KIND_SHARED)
USM_ALLOCATE(host, USMEM_KIND_HOST)

void DPCTLfree_with_queue(DPCTLSyclUSMRef pointer, DPCTLSyclQueueRef queue) {
  if (pointer != nullptr) or_null([&] { free_usm(pointer, object(queue).context()); });
}

void DPCTLfree_with_context(DPCTLSyclUSMRef pointer, DPCTLSyclContextRef context) {
  if (pointer != nullptr) or_null([&] { free_usm(pointer, object(context)); });
}

DPCTLSyclUSMType DPCTLUSM_GetPointerType(DPCTLSyclUSMRef pointer, DPCTLSyclContextRef context) {
  return static_cast<DPCTLSyclUSMType>(
      or_null([&] { return object(context).describe(pointer).kind; }));
}

DPCTLSyclDeviceRef DPCTLUSM_GetPointerDevice(DPCTLSyclUSMRef pointer, DPCTLSyclContextRef context) {
  return or_null([&] { return given(usmem::Device(object(context).describe(pointer).device)); });
}
