#include "exchange/ipc/segment.hpp"

#include "base/blocking.hpp"
#include "base/text.hpp"
#include "base/weak_table.hpp"
#include "memory/import.hpp"
#include "memory/pool/pool.hpp"
#include "memory/records/profile_hooks.hpp"
#include "order/reaper.hpp"
#include "order/submission.hpp"
#include "os/random.hpp"

namespace usm {
namespace {

WeakTable<Segment>& live_segments() { return immortal<WeakTable<Segment>>(); }
const void* segment_key(uint64_t id) { return reinterpret_cast<const void*>(id); }

}  // namespace

void check_can_share(const Device& device, usmem_kind kind) {
  const std::string key = concat("shares_", kind_name(kind));
  if (device.number(key.c_str()).value_or(0) != 0) return;
  fail(USMEM_ERROR_UNSUPPORTED, "the ", device.backend().name(), " back end cannot share ",
       kind_name(kind), " memory of ", device.label(),
       " between processes; allocate with shareable=True on the built-in CPU (queue='builtin') "
       "or as device memory on CUDA, or pickle it");
}

Segment::Segment(Context& context, Device& device, uint64_t id, const Address& address, size_t size,
                 size_t mapped_size, Descriptor descriptor)
    : Allocation(1), id_(id), mapped_size_(mapped_size), descriptor_(std::move(descriptor)) {
  address_ = address;
  size_ = size;
  context_ = context;
  device_ = &device;
  register_range(address.pointer, mapped_size, *this);
}

Segment::~Segment() {
  unregister_range(address_.pointer);
  if (!context_->backend().can_release()) return;
  report_if_fails("releasing shareable memory", [&] {
    context_->backend().call(&usmem_backend::unmap_shareable, device_->handle(), &address_,
                             mapped_size_);
  });
}

Ref<Segment> Segment::create(Queue& queue, usmem_kind kind, size_t size) {
  Device& device = queue.device();
  check_can_share(device, kind);
  std::optional<Blocking> blocking(std::in_place);
  const uint64_t id = random_word();
  Address address{};
  size_t mapped_size = 0;
  int32_t descriptor = -1;
  for (bool trimmed = false; descriptor < 0; trimmed = true) {
    try {
      if (size > device.traits().max_allocation) {
        fail(USMEM_ERROR_OUT_OF_MEMORY, "the largest allocation that the device allows is ",
             describe_bytes(device.traits().max_allocation));
      }
      queue.backend().call(&usmem_backend::allocate_shareable, device.handle(), kind,
                           std::max<size_t>(size, 1), &address, &mapped_size, &descriptor);
    } catch (const Error& error) {
      if (error.status() != USMEM_ERROR_OUT_OF_MEMORY) throw;
      if (trimmed) {
        fail(USMEM_ERROR_OUT_OF_MEMORY, "cannot allocate ", describe_bytes(size), " of shareable ",
             kind_name(kind), " memory on ", device.label(), ": ", error.what());
      }
      queue.wait();
      trim_pools_of(device);
    }
  }
  const auto segment = Ref<Segment>::adopt(
      new Segment(queue.context(), device, id, address, size, mapped_size, Descriptor(descriptor)));
  if (!device.traits().runs_on_host) {
    // A driver may hand out what this process freed earlier, which is not for others to see.
    Submission work(queue);
    work.use(*segment, Access::write);
    work.begin();
    queue.backend().call(&usmem_backend::fill, queue.handle(), &address, 0, mapped_size);
  }
  blocking.reset();  // so that a profile finds the Python call site
  segment->created_here_ = true;
  trace::note_reserved(segment.get(), device, kind, mapped_size);
  trace::note_allocation(*segment, queue);
  return live_segments().enter(segment_key(id), segment);
}

Ref<Segment> Segment::open(Device& device, const ShareHandle& handle, Descriptor descriptor) {
  if (Ref<Segment> known = find(handle.segment)) return known;
  check_can_share(device, handle.kind);
  Context& context = device.default_context();
  Address address{};
  device.backend().call(&usmem_backend::map_shareable, device.handle(), handle.kind,
                        descriptor.get(), handle.mapped_size, &address);
  const auto segment =
      Ref<Segment>::adopt(new Segment(context, device, handle.segment, address, handle.size,
                                      handle.mapped_size, std::move(descriptor)));
  return live_segments().enter(segment_key(handle.segment), segment);
}

Ref<Segment> Segment::find(uint64_t id) { return live_segments().find(segment_key(id)); }

Ref<Segment> Segment::holding(const Memory& memory) {
  Ref<Allocation> found = memory.allocation;
  // It may have come back as another library's view.
  if (found->is_foreign()) found = find_allocation(memory.pointer());
  auto* segment = dynamic_cast<Segment*>(found.get());
  return segment ? Ref<Segment>(*segment) : nullptr;
}

Ref<Allocation> Segment::allocation_at(size_t offset) {
  return offset <= size_ && try_retain() ? Ref<Allocation>::adopt(this) : nullptr;
}

void Segment::dispose() noexcept {
  live_segments().remove(segment_key(id_), this);
  if (created_here_) {
    trace::note_free(*this, 0);
    trace::note_reserved(this, *device_, kind(), 0);
  }
  Owner self(this, [](void* segment) { delete static_cast<Segment*>(segment); });
  const Backend& backend = context_->backend();
  if (backend.is_inherited()) return;
  if (is_exposed() && backend.can_release() && backend.has(&usmem_backend::record_device)) {
    // Other libraries' work has no count, so only a marker behind the whole device covers it.
    const auto whole_device = make_ref<Timeline>(backend, context_->handle(), device_->handle());
    release_after({{whole_device, whole_device->count_submission()}}, std::move(self));
  } else if (std::vector<Ticket> tickets = unfinished_uses(Access::write); !tickets.empty()) {
    release_after(std::move(tickets), std::move(self));
  }
}

}  // namespace usm
