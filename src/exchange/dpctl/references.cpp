#include "exchange/dpctl/references.hpp"

#include <algorithm>
#include <array>
#include <memory>
#include <mutex>
#include <optional>
#include <unordered_map>

#include "device/discovery.hpp"
#include "memory/import.hpp"
#include "roster.hpp"

namespace usm::dpctl {
namespace {

bool is_sycl(const Backend& backend) {
  return std::ranges::any_of(known_backends, [&](const BackendFacts& facts) {
    return facts.api == USMEM_API_SYCL && backend.name() == facts.name;
  });
}

struct BackendObject {
  const Backend& backend;
  Handle handle;
};

struct BackendObjectOf {
  BackendObject operator()(Platform* platform) const { return {*platform->backend, platform}; }
  BackendObject operator()(const PlacedEvent& placed) const {
    const Marker* marker = placed.event.marker();
    const Platform& home = placed.home();
    // Complete work has no handle, so an address that is the platform's alone stands for it.
    return {*home.backend, marker ? marker->handle() : const_cast<int64_t*>(&home.id)};
  }
  template <class Pointer>
  BackendObject operator()(const Pointer& object) const {
    return {object->backend(), object->handle()};
  }
};

bool has_sycl_event(const PlacedEvent& placed) {
  return placed.event.marker() != nullptr && is_sycl(placed.event.marker()->backend());
}

void* address_of(const Referent& object) {
  void* native = sycl_object_of(object);
  return native ? native : std::visit(BackendObjectOf{}, object).handle;
}

// The objects that references keep alive.
class ReferenceTable {
 public:
  enum Holder : uint8_t { caller, loan };

  void* hold(Referent object, Holder holder) {
    void* reference = address_of(object);
    // One sycl::event stands for all complete work, so it cannot have this work's times.
    auto* placed = std::get_if<PlacedEvent>(&object);
    if (placed && is_sycl(*placed->home().backend) && !has_sycl_event(*placed)) placed->event = {};
    const std::lock_guard guard(lock_);
    ++entries_.try_emplace(reference, Entry{object}).first->second.counts[holder];
    return reference;
  }

  bool release(void* reference, Holder holder) {
    decltype(entries_)::node_type last;  // destroyed after the lock is released
    const std::lock_guard guard(lock_);
    const auto found = entries_.find(reference);
    if (found == entries_.end() || found->second.counts[holder] == 0) return false;
    auto& counts = found->second.counts;
    --counts[holder];
    if (counts[caller] + counts[loan] == 0) last = entries_.extract(found);
    return true;
  }

  std::optional<Referent> find(void* reference) {
    const std::lock_guard guard(lock_);
    const auto found = entries_.find(reference);
    return found == entries_.end() ? std::nullopt : std::optional(found->second.object);
  }

 private:
  struct Entry {
    Referent object;
    std::array<size_t, 2> counts{};  // by holder
  };

  ShortLock lock_;
  std::unordered_map<void*, Entry> entries_;
};

// Nothing for an address that is not one of our live references.
std::optional<Referent> find_referent(int32_t type, void* reference) {
  std::optional<Referent> found = immortal<ReferenceTable>().find(reference);
  if (!found) {
    if (Ref<Queue> queue = Queue::find(reference)) found = std::move(queue);
    if (Ref<Context> context = Context::find(reference)) found = std::move(context);
  }
  if (found && static_cast<int32_t>(found->index()) != type) {
    fail(USMEM_ERROR_INVALID_TYPE, "expected the reference of a ", type_name(type), ", but ",
         reference, " is that of a ", type_name(static_cast<int32_t>(found->index())));
  }
  return found;
}

const Backend& backend_of_foreign(int32_t type, void* reference) {
  try {
    if (type != platform_type) return backend_for(USMEM_API_SYCL);
  } catch (const Error& error) {
    fail(USMEM_ERROR_INVALID_VALUE, reference, " is not a live reference to a ", type_name(type),
         ", and cannot be taken for a sycl:: object, since ", error.what());
  }
  fail(USMEM_ERROR_INVALID_VALUE, reference, " is not from DPCTLPlatform_GetPlatforms");
}

Referent adopt_foreign(int32_t type, void* native) {
  backend_of_foreign(type, native);
  switch (type) {
    case USMEM_BE_DEVICE:
      return &adopt_device(USMEM_API_SYCL, native);
    case USMEM_BE_CONTEXT:
      return Context::adopt(USMEM_API_SYCL, native);
    case USMEM_BE_QUEUE:
      return Queue::adopt(USMEM_API_SYCL, native);
    case USMEM_BE_EVENT:
      return PlacedEvent{Event::adopt(USMEM_API_SYCL, native)};
    case USMEM_BE_PROGRAM:
      return make_ref<Program>(adopt_handle(type, USMEM_API_SYCL, native, nullptr));
    default:
      return Kernel::adopt(USMEM_API_SYCL, native);
  }
}

struct SyclAllocation {
  Ref<Context> context;
  Device* device;
  Address address;
  size_t size;

  static void free(void* held) noexcept {
    const std::unique_ptr<SyclAllocation> self(static_cast<SyclAllocation*>(held));
    const Backend& backend = self->context->backend();
    if (!backend.can_release()) return;
    report_if_fails("freeing memory of sycl::malloc", [&] {
      backend.call(&usmem_backend::free, self->context->handle(), self->device->handle(),
                   &self->address, self->size);
    });
  }
};

}  // namespace

const Platform& PlacedEvent::home() const {
  if (platform) return *platform;
  if (const Marker* marker = event.marker()) {
    for (const Platform* listed : all_platforms()) {
      if (listed->backend == &marker->backend()) return *listed;
    }
  }
  return default_device().platform();
}

const char* type_name(int32_t type) {
  constexpr std::array names{"platform",   "device",        "context", "queue",
                             "SYCL event", "kernel bundle", "kernel"};
  return names.at(type);
}

void* sycl_object_of(const Referent& object) {
  const auto type = static_cast<int32_t>(object.index());
  auto [backend, handle] = std::visit(BackendObjectOf{}, object);
  if (type == platform_type || !is_sycl(backend)) return nullptr;
  if (const auto* placed = std::get_if<PlacedEvent>(&object); placed && !has_sycl_event(*placed)) {
    placed->event.wait();
    handle = nullptr;
  }
  try {
    const auto* queue = std::get_if<Ref<Queue>>(&object);
    return queue ? (*queue)->share_native(USMEM_API_SYCL)
                 : backend.native(type, handle, USMEM_API_SYCL);
  } catch (const Error& error) {
    // An older plug-in has no kernels to give, and none gives anything beside another runtime.
    if (error.status() != USMEM_ERROR_UNSUPPORTED) throw;
    return nullptr;
  }
}

void* borrow(const Referent& object) {
  // Platforms and devices never go, so their loans never end. The others have tables of their own.
  if (object.index() > USMEM_BE_DEVICE) return address_of(object);
  return immortal<ReferenceTable>().hold(object, ReferenceTable::loan);
}

Loan::~Loan() {
  if (void* held = reference_.load(std::memory_order_acquire)) {
    immortal<ReferenceTable>().release(held, ReferenceTable::loan);
  }
}

void* Loan::of(const Referent& object) {
  void* earlier = reference_.load(std::memory_order_acquire);
  if (earlier != nullptr) return earlier;
  void* lent = immortal<ReferenceTable>().hold(object, ReferenceTable::loan);
  if (reference_.compare_exchange_strong(earlier, lent)) return lent;
  immortal<ReferenceTable>().release(lent, ReferenceTable::loan);
  return earlier;
}

void* give(const Referent& object) {
  if (object.index() <= USMEM_BE_DEVICE) return borrow(object);
  return immortal<ReferenceTable>().hold(object, ReferenceTable::caller);
}

void drop(int32_t type, void* reference) {
  if (reference == nullptr) return;
  if (!find_referent(type, reference)) {
    const Backend& backend = backend_of_foreign(type, reference);
    return backend.call(&usmem_backend::delete_native, type, USMEM_API_SYCL, reference);
  }
  if (type > USMEM_BE_DEVICE &&
      !immortal<ReferenceTable>().release(reference, ReferenceTable::caller)) {
    fail(USMEM_ERROR_INVALID_VALUE, "this reference to a ", type_name(type),
         " is borrowed, or was deleted already; delete only what a DPCTL function gave");
  }
}

Referent resolve(int32_t type, void* reference) {
  if (reference == nullptr) {
    fail(USMEM_ERROR_INVALID_TYPE, "expected the reference of a ", type_name(type), ", not null");
  }
  std::optional<Referent> found = find_referent(type, reference);
  return found ? *std::move(found) : adopt_foreign(type, reference);
}

uint32_t queue_properties(int dpctl_bits) {
  constexpr int profiling = 1;
  constexpr int in_order = 2;
  if ((dpctl_bits & ~(profiling | in_order)) != 0) {
    fail(USMEM_ERROR_INVALID_VALUE, "a queue's properties are ", dpctl_bits,
         "; use DPCTL_ENABLE_PROFILING and DPCTL_IN_ORDER");
  }
  return (dpctl_bits & profiling ? USMEM_QUEUE_PROFILING : 0) |
         (dpctl_bits & in_order ? USMEM_QUEUE_IN_ORDER : 0);
}

Owner own_sycl_allocation(Context& context, void* pointer) {
  const PointerInfo info = query_pointer(context, pointer);
  if (!is_sycl(context.backend()) || info.kind == USMEM_KIND_UNKNOWN || info.allocation ||
      (info.base != nullptr && info.base != pointer)) {
    fail(USMEM_ERROR_INVALID_VALUE, "cannot take ", pointer,
         " over: it was freed already, or is not from a DPCTL allocation function, "
         "usmem_malloc or sycl::malloc in this context");
  }
  return {new SyclAllocation{context, info.device, {pointer, 0, pointer, info.kind}, info.size},
          SyclAllocation::free};
}

}  // namespace usm::dpctl
