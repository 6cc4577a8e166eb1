#include "transfer/staging.hpp"

#include "core/discovery.hpp"
#include "layout/axes.hpp"
#include "transfer/copy.hpp"
#include "transfer/copy_kernels.hpp"
#include "transfer/rows.hpp"

namespace usm {

static_assert(max_lanes * lane_buffer_bytes * 3 <= max_staging_bytes);

Lane::Lane(Staging& staging) : staging_(staging) {
  const Context& context = staging.context;
  timeline_ = make_ref<Timeline>(
      open_handle(context.backend(), USMEM_BE_QUEUE, &usmem_backend::open_queue, context.handle(),
                  staging.device.handle(), uint32_t{USMEM_QUEUE_IN_ORDER}),
      context.handle());
}

Lane::~Lane() {
  for (const Address& buffer : {host_[0], host_[1], scratch_}) {
    if (buffer.base || buffer.pointer) staging_.free(buffer);
  }
}

void Lane::claim(int buffer, int64_t bytes) {
  constexpr int64_t page = 4096;
  const int64_t next = round_up(windows_[buffer].end, page);
  const int64_t start = next + bytes <= lane_buffer_bytes ? next : 0;
  windows_[buffer] = {start, start + bytes};
}

Address Lane::host_address(int buffer) {
  if (host_[buffer].pointer == nullptr) {
    const DeviceTraits& traits = staging_.device.traits();
    const bool pinned = traits.wants_staging && traits.has_kind[USMEM_KIND_HOST];
    try {
      host_[buffer] = staging_.allocate(pinned ? USMEM_KIND_HOST : USMEM_KIND_UNKNOWN);
    } catch (const Error& error) {
      if (!pinned || error.status() != USMEM_ERROR_OUT_OF_MEMORY) throw;
      host_[buffer] = staging_.allocate(USMEM_KIND_UNKNOWN);  // Slower, but the copy is made.
    }
  }
  return be::advance(host_[buffer], windows_[buffer].start);
}

char* Lane::host_buffer(int buffer) {
  timeline_->wait(busy_until_[buffer]);
  return static_cast<char*>(host_address(buffer).pointer);
}

// Null without kernels, or on a device that is full, where pitched copies still do the work.
const Address* Lane::scratch() {
  if (scratch_.kind != USMEM_KIND_UNKNOWN) return &scratch_;
  if (!staging_.has_kernels()) return nullptr;
  try {
    scratch_ = staging_.allocate(USMEM_KIND_DEVICE);
  } catch (const Error& error) {
    if (error.status() != USMEM_ERROR_OUT_OF_MEMORY) throw;
    return nullptr;
  }
  return &scratch_;
}

void Lane::move(int buffer, Side packed, const CopyShape& shape, const Packing& packing,
                const Address& device) {
  const bool uploads = packed == &Axis::src_stride;
  const Backend& backend = timeline_->backend();
  Handle queue = timeline_->queue();
  const Address host = host_address(buffer);
  const CopyShape moved = with_packed(shape, packed, packing);
  const CopyPlan plan = plan_copy(moved);
  const Address* dense = plan.method == CopyMethod::run ? nullptr : scratch();

  // Counted first, so that finish() covers whatever was queued before a failure.
  timeline_->count_submission();
  if (dense == nullptr) {
    const Address staged = be::advance(host, packing.offset);
    copy_by_rows(backend, queue, plan, uploads ? device : staged, uploads ? staged : device);
  } else {
    CopyKernels& kernels = staging_.context.copy_kernels(staging_.device);
    const Address staged = be::advance(*dense, packing.offset);
    if (uploads) backend.call(&usmem_backend::copy, queue, dense, &host, packing.bytes, 0U);
    kernels.launch(queue, moved, uploads ? device : staged, uploads ? staged : device);
    if (!uploads) backend.call(&usmem_backend::copy, queue, &host, dense, packing.bytes, 0U);
  }
  busy_until_[buffer] = timeline_->mark().second;
}

void Lane::upload(int buffer, const CopyShape& shape, const Packing& packing,
                  const Address& device) {
  move(buffer, &Axis::src_stride, shape, packing, device);
}

void Lane::download(int buffer, const CopyShape& shape, const Packing& packing,
                    const Address& device) {
  // The source's repeats are held once, so those axes are not walked.
  CopyShape distinct = shape;
  for (Axis& axis : distinct.axes) {
    if (axis.src_stride == 0) axis.extent = 1;
  }
  move(buffer, &Axis::dst_stride, distinct, packing, device);
}

void Lane::finish() { timeline_->wait(timeline_->submitted()); }

Lane& Staging::lane(int index) {
  if (!lanes_[index]) lanes_[index] = std::make_unique<Lane>(*this);
  return *lanes_[index];
}

bool Staging::has_kernels() const { return context.copy_kernels(device).available(); }

Address Staging::allocate(usmem_kind kind) {
  const bool ordinary = kind == USMEM_KIND_UNKNOWN;
  Device& home = ordinary ? host_device() : device;
  Address buffer{};
  home.backend().call(&usmem_backend::allocate,
                      (ordinary ? home.default_context() : context).handle(), home.handle(),
                      ordinary ? USMEM_KIND_HOST : kind, lane_buffer_bytes, &buffer);
  buffer.kind = kind;
  bytes += lane_buffer_bytes;
  return buffer;
}

void Staging::free(Address buffer) noexcept {
  const bool ordinary = buffer.kind == USMEM_KIND_UNKNOWN;
  report_if_fails("freeing a staging buffer", [&] {
    Device& home = ordinary ? host_device() : device;
    if (!home.backend().can_release()) return;
    home.backend().call(&usmem_backend::free,
                        (ordinary ? home.default_context() : context).handle(), home.handle(),
                        &buffer, lane_buffer_bytes);
  });
}

size_t staging_bytes(Queue& queue) { return queue.context().staging(queue.device()).bytes.load(); }

}  // namespace usm
