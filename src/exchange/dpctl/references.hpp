// dpctl's opaque references, such as DPCTLSyclQueueRef, for the runtime's objects.
//
// Extensions cast a reference to a pointer to a sycl:: object, and pass objects of their own as
// references. So on a SYCL device a reference is that object's address, and an address that we did
// not hand out is taken for one. Elsewhere it is the back end's handle.
#pragma once

#include <atomic>
#include <variant>

#include "program/program.hpp"

namespace usm::dpctl {

struct PlacedEvent {
  Event event;
  const Platform* platform = nullptr;  // null for an event that no queue of ours made

  const Platform& home() const;
};

// In the order of the USMEM_BE_ types, so that index() is one.
using Referent = std::variant<Platform*, Device*, Ref<Context>, Ref<Queue>, PlacedEvent,
                              Ref<Program>, Ref<Kernel>>;
inline constexpr int32_t platform_type = USMEM_BE_BACKEND;

// "queue" and so on.
const char* type_name(int32_t type);

// Null unless the object is of a SYCL device. From then on, waits for a queue cover others' work.
// Work that the host did on such a device's behalf has no sycl::event, so it is waited for and a
// complete one stands for it.
void* sycl_object_of(const Referent& object);

// The reference of a platform, a device, a context or a queue, valid while that object lives.
void* borrow(const Referent& object);

// The reference of an event, a program or a kernel, valid while this lives.
class Loan {
 public:
  Loan() = default;
  Loan(const Loan& /*other*/) {}
  Loan& operator=(const Loan&) = delete;
  ~Loan();

  // Takes the same object each time.
  void* of(const Referent& object);

 private:
  std::atomic<void*> reference_{nullptr};
};

// A reference that keeps its object alive until drop() gets it.
void* give(const Referent& object);
// Deletes a sycl:: object of the caller's own. Null does nothing. Throws for a borrowed reference.
void drop(int32_t type, void* reference);

// Throws USMEM_ERROR_INVALID_TYPE for null, or for a reference of another type.
Referent resolve(int32_t type, void* reference);
template <int32_t Type>
auto resolve(void* reference) {
  return std::get<Type>(resolve(Type, reference));
}

// USMEM_QUEUE_ bits for a DPCTLQueuePropertyType, whose bits are others.
uint32_t queue_properties(int dpctl_bits);

// Takes over what sycl::malloc gave in this context. Throws for any other address.
Owner own_sycl_allocation(Context& context, void* pointer);

}  // namespace usm::dpctl
