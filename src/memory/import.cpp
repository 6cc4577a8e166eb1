#include "memory/import.hpp"

#include <mutex>

#include "base/range_index.hpp"
#include "device/discovery.hpp"
#include "memory/records/registry.hpp"
#include "order/reaper.hpp"

namespace usm {
namespace {

// Viewed host memory that the SYCL interface has named. Unlike slabs, these ranges may overlap.
struct PublishedViews {
  ShortLock lock;
  RangeIndex ranges;
};

class ForeignAllocation final : public Allocation, public RangeIndex::Node {
 public:
  ForeignAllocation(Context& context, Device& device, const Address& address, size_t size,
                    Allocation* parent, Owner owner)
      : Allocation(1), owner_(std::move(owner)) {
    address_ = address;
    size_ = size;
    context_ = context;
    device_ = &device;
    if (parent) set_parent(*parent);
    foreign_ = true;
    expose();
  }

  void publish() {
    auto& published = immortal<PublishedViews>();
    const std::lock_guard guard(published.lock);
    const auto start = reinterpret_cast<uintptr_t>(address_.pointer);
    published.ranges.insert(*this, start, start + size_);
    is_published_ = true;
  }

 private:
  void dispose() noexcept override {
    if (is_published_) {
      auto& published = immortal<PublishedViews>();
      const std::lock_guard guard(published.lock);
      published.ranges.remove(*this);
    }
    if (!has_uses()) {
      delete this;
      return;
    }
    Owner self(this, [](void* view) { delete static_cast<ForeignAllocation*>(view); });
    std::vector<Ticket> tickets = unfinished_uses(Access::write);
    if (!tickets.empty()) release_after(std::move(tickets), std::move(self));
  }

  Owner owner_;
  bool is_published_ = false;
};

bool holds_range(const void* base, size_t size, const void* pointer, size_t nbytes) {
  const size_t offset = reinterpret_cast<uintptr_t>(pointer) - reinterpret_cast<uintptr_t>(base);
  return offset <= size && nbytes <= size - offset;
}

// Of the views that hold the pointer, the one that reaches furthest beyond it.
Ref<Allocation> find_published(const char* pointer) {
  auto& published = immortal<PublishedViews>();
  const std::lock_guard guard(published.lock);
  while (auto* node = published.ranges.furthest_from(reinterpret_cast<uintptr_t>(pointer))) {
    auto* view = static_cast<ForeignAllocation*>(node);
    if (view->try_retain()) return Ref<Allocation>::adopt(view);
    published.ranges.remove(*view);  // another thread is disposing of it
  }
  return nullptr;
}

Address address_within(const Allocation& allocation, const void* pointer) {
  const Address& start = allocation.address();
  return be::advance(start, static_cast<const char*>(pointer) - static_cast<char*>(start.pointer));
}

[[noreturn]] void fail_overrun(const void* base, size_t size, usmem_kind kind, const Device& device,
                               const void* pointer, size_t nbytes) {
  fail(USMEM_ERROR_INVALID_VALUE, "cannot view ", nbytes, " bytes at offset ",
       static_cast<const char*>(pointer) - static_cast<const char*>(base), " of a ", size, "-byte ",
       kind_name(kind), " allocation on ", device.label(), "; check 'shape' and 'strides'");
}

Memory foreign_view(Queue& queue, Device& device, const Address& address, size_t nbytes,
                    bool readonly, Allocation* parent, Owner owner) {
  return {make_ref<ForeignAllocation>(queue.context(), device, address, nbytes, parent,
                                      std::move(owner)),
          queue, 0, nbytes, readonly};
}

}  // namespace

Ref<Allocation> find_allocation(const void* pointer) { return find_range(pointer).allocation; }

PointerInfo query_pointer(Context& context, const void* pointer) {
  context.backend().check_usable();
  RangeHit hit = find_range(pointer);
  if (!hit.in_range && context.devices()[0]->traits().runs_on_host) {
    hit.allocation = find_published(static_cast<const char*>(pointer));
  }
  if (hit.allocation && &hit.allocation->context() == &context) {
    Allocation& found = *hit.allocation;
    return {found.kind(), &found.device(), static_cast<char*>(found.address().pointer),
            found.size(), std::move(hit.allocation)};
  }
  if (hit.in_range || pointer == nullptr) return {};

  usmem_be_pointer_info info{};
  context.backend().call(&usmem_backend::query_pointer, context.handle(), pointer, &info);
  if (info.kind == USMEM_KIND_UNKNOWN) return {};
  Device* device = info.device ? &device_of(context.backend(), info.device) : context.devices()[0];
  return {info.kind, device, static_cast<char*>(info.base), info.size};
}

Memory view_host(void* pointer, size_t nbytes, bool readonly, Owner owner) {
  Ref<Allocation> parent = find_allocation(pointer);
  if (parent && !holds_range(parent->address().pointer, parent->size(), pointer, nbytes)) {
    // An address just past an allocation may be a stranger's.
    if (holds_range(parent->address().pointer, parent->size(), pointer, 1)) {
      fail_overrun(parent->address().pointer, parent->size(), parent->kind(), parent->device(),
                   pointer, nbytes);
    }
    parent = nullptr;
  }
  Device& host = host_device();
  if (parent && &parent->device() == &host) {
    const Address address = address_within(*parent, pointer);
    const Ref<Queue> queue = Queue::for_device(parent->context(), host);
    return foreign_view(*queue, host, address, nbytes, readonly, parent.get(), std::move(owner));
  }
  return foreign_view(default_queue_of(host), host, {pointer, 0, pointer, USMEM_KIND_UNKNOWN},
                      nbytes, readonly, parent.get(), std::move(owner));
}

Memory view_pointer(Queue& queue, void* pointer, size_t nbytes, bool readonly, Owner owner) {
  PointerInfo info = query_pointer(queue.context(), pointer);
  if (info.kind == USMEM_KIND_UNKNOWN) {
    fail(USMEM_ERROR_INVALID_VALUE, "the address ", pointer,
         " in 'data' is not live memory of this context on ", queue.device().label(),
         "; it was freed, or belongs to another context");
  }
  if (info.base && !holds_range(info.base, info.size, pointer, nbytes)) {
    fail_overrun(info.base, info.size, info.kind, *info.device, pointer, nbytes);
  }
  const Address address = info.allocation ? address_within(*info.allocation, pointer)
                                          : Address{pointer, 0, pointer, info.kind};
  return foreign_view(queue, *info.device, address, nbytes, readonly, info.allocation.get(),
                      std::move(owner));
}

Memory view_address(Queue& queue, const Address& address, size_t nbytes, bool readonly,
                    Owner owner) {
  return foreign_view(queue, queue.device(), address, nbytes, readonly, nullptr, std::move(owner));
}

Memory view_from_device(const Memory& pinned, Queue& queue) {
  Address address = pinned.address();
  address.kind = USMEM_KIND_SHARED;
  return foreign_view(queue, queue.device(), address, pinned.nbytes, pinned.readonly,
                      pinned.allocation.get(), Owner(pinned.allocation));
}

void note_producer_work(const Memory& memory) {
  if (!memory.queue->device().traits().runs_on_host) {
    memory.allocation->set_outside_queue(*memory.queue);
  }
}

void publish_address(const Memory& memory) {
  Allocation& allocation = *memory.allocation;
  if (allocation.is_foreign() && allocation.device().traits().runs_on_host) {
    static_cast<ForeignAllocation&>(allocation).publish();
  }
}

}  // namespace usm
