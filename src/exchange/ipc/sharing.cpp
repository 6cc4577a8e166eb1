#include "exchange/ipc/sharing.hpp"

#include "base/blocking.hpp"
#include "device/discovery.hpp"
#include "exchange/ipc/handover.hpp"

namespace usm {
namespace {

std::string sharing_id(const Device& device) {
  return device.backend().text(USMEM_BE_DEVICE, device.handle(), "sharing_id").value_or("");
}

// Processes may number their devices differently.
Device& device_of_handle(const ShareHandle& handle) {
  if (handle.backend == host_device().backend().name()) return host_device();
  const Backend& backend = backend_named(handle.backend);
  for (Handle listed : backend.handles(USMEM_BE_BACKEND, nullptr, "devices")) {
    Device& device = device_of(backend, listed);
    if (sharing_id(device) == handle.device) return device;
  }
  fail(USMEM_ERROR_NO_DEVICE, "this share handle's memory is on the ", handle.backend, " device ",
       handle.device, ", which this process does not see; make it visible to both processes");
}

std::string share_view(const Array& array, bool is_array) {
  const Memory& memory = array.memory;
  const Ref<Segment> segment = Segment::holding(memory);
  if (!segment) {
    const Device& device = memory.allocation->device();
    check_can_share(device, memory.kind());
    fail(USMEM_ERROR_INVALID_VALUE, "cannot share this ", kind_name(memory.kind()), " memory of ",
         device.label(),
         ", which is private to the process; allocate it with shareable=True, as in "
         "usmem.empty(shape, dtype, shareable=True), or in C with usmem_allocate_shareable");
  }
  const Extent extent = extent_of(array.layout);
  // An empty array's offset need not lie within its memory.
  const int64_t start = extent.size() == 0
                            ? 0
                            : static_cast<char*>(array.address().pointer) + extent.begin -
                                  static_cast<char*>(segment->address().pointer);
  const Memory spanned =
      Memory{segment, memory.queue, 0, segment->size()}.slice(start, extent.size());
  wait_for_access(memory, Access::write);
  return issue_share_handle({.segment = segment->id(),
                             .size = segment->size(),
                             .mapped_size = segment->mapped_size(),
                             .backend = segment->device().backend().name(),
                             .device = sharing_id(segment->device()),
                             .kind = segment->kind(),
                             .is_array = is_array,
                             .readonly = memory.readonly,
                             .start = spanned.offset,
                             .dtype = array.dtype,
                             .layout = array.layout});
}

}  // namespace

Memory allocate_shareable(Queue& queue, usmem_kind kind, size_t nbytes, int64_t alignment) {
  checked_alignment(alignment);
  return {Segment::create(queue, kind, nbytes), queue, 0, nbytes};
}

Array allocate_shareable(Queue& queue, usmem_kind kind, Layout layout, DType dtype) {
  Memory memory = allocate_shareable(queue, kind, static_cast<size_t>(layout.nbytes()));
  return {std::move(memory), 0, std::move(layout), dtype};
}

std::string share(const Array& array) { return share_view(array, true); }

std::string share(const Memory& memory) {
  return share_view({memory, 0, dense_layout({static_cast<int64_t>(memory.nbytes)}, 1), {}}, false);
}

Opened open_shared(std::string_view bytes) {
  const ShareHandle handle = parse_share_handle(bytes);
  Ref<Segment> segment = own_segment(handle, bytes);
  if (!segment) {
    Descriptor descriptor = request_descriptor(handle, bytes);
    Device& device = device_of_handle(handle);
    const Blocking blocking;
    segment = Segment::open(device, handle, std::move(descriptor));
  }
  segment->context().backend().check_usable();
  const Memory whole{segment, Queue::for_device(segment->context(), segment->device()), 0,
                     segment->size(), handle.readonly};
  const Extent extent = extent_of(handle.layout);
  return {{whole.slice(handle.start, extent.size()), -extent.begin, handle.layout, handle.dtype},
          handle.is_array};
}

}  // namespace usm
