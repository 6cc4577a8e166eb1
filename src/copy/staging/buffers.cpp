#include "copy/staging/buffers.hpp"

#include <mutex>

#include "copy/device/copy_kernels.hpp"
#include "copy/device/rows.hpp"
#include "device/discovery.hpp"
#include "order/reaper.hpp"

namespace usm {

StagingBuffer::StagingBuffer(Staging& staging) : staging_(staging) {
  const Context& context = staging.context;
  timeline_ = make_ref<Timeline>(
      open_handle(context.backend(), USMEM_BE_QUEUE, &usmem_backend::open_queue, context.handle(),
                  staging.device.handle(), uint32_t{USMEM_QUEUE_IN_ORDER}),
      context.handle());
  const DeviceTraits& traits = staging.device.traits();
  const bool pinned = traits.wants_staging && traits.has_kind[USMEM_KIND_HOST];
  try {
    host_ = staging.allocate(pinned ? USMEM_KIND_HOST : USMEM_KIND_UNKNOWN);
  } catch (const Error& error) {
    if (!pinned || error.status() != USMEM_ERROR_OUT_OF_MEMORY) throw;
    host_ = staging.allocate(USMEM_KIND_UNKNOWN);  // Slower, but the copy is made.
  }
}

StagingBuffer::~StagingBuffer() {
  staging_.free(host_);
  if (scratch_.kind != USMEM_KIND_UNKNOWN) staging_.free(scratch_);
}

const Address* StagingBuffer::scratch() {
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

void StagingBuffer::submit(const Box& box, Side device_side) {
  const bool uploads = device_side == &Axis::dst_stride;
  const auto& [device, packing] = box.on(device_side);
  const bool converts = box.move->is_converted_by(uploads ? Converter::sink : Converter::source);
  // A download may hold the source's repeats once.
  const CopyShape moved =
      without_repeats(with_packed({box.shape.axes, box.move->element_on_host(device_side)},
                                  other_side(device_side), packing),
                      &Axis::dst_stride);
  const Backend& backend = timeline_->backend();
  Handle queue = timeline_->queue();
  const Address host = be::advance(host_, box.start);
  if (!converts) {
    const CopyPlan plan = plan_copy(moved);
    if (plan.method == CopyMethod::run || scratch() == nullptr) {
      const Address staged = be::advance(host, packing.offset);
      copy_by_rows(backend, queue, plan, uploads ? device : staged, uploads ? staged : device);
      return;
    }
  }
  const Address dense = be::advance(scratch_, box.start);
  const Address staged = be::advance(dense, packing.offset);
  CopyKernels& kernels = copy_kernels_of(staging_.context, staging_.device);
  if (uploads) backend.call(&usmem_backend::copy, queue, &dense, &host, packing.bytes, 0U);
  const Address& dst = uploads ? device : staged;
  const Address& src = uploads ? staged : device;
  if (converts) {
    kernels.convert(queue, box.walk.over(moved.axes), box.move->converting->conversion, dst, src);
  } else {
    kernels.launch(queue, moved, dst, src);
  }
  if (!uploads) backend.call(&usmem_backend::copy, queue, &host, &dense, packing.bytes, 0U);
}

void StagingBuffer::start(const Load& load, Side device_side) {
  // Counted first, so that finish() covers whatever was queued before a failure.
  timeline_->count_submission();
  for (const Box& box : load.boxes) submit(box, device_side);
  timeline_->record_marker();
}

void StagingBuffer::finish() { timeline_->wait(timeline_->submitted()); }

Staging& staging_of(Context& context, Device& device) {
  return context.part<Staging>(device, 0,
                               [&] { return std::make_unique<Staging>(context, device); });
}

// A driver's free may wait for the whole device.
void Staging::retire(RefCounted& remains) noexcept {
  release_when([] { return true; }, Owner(Ref(remains)));
}

size_t Staging::leased_buffers() {
  const std::lock_guard guard(lock_);
  return leased_;
}

bool Staging::has_kernels() const { return copy_kernels_of(context, device).available(); }

bool Staging::can_convert(const Conversion& conversion) const {
  return copy_kernels_of(context, device).can_convert(conversion);
}

Address Staging::allocate(usmem_kind kind) {
  const bool ordinary = kind == USMEM_KIND_UNKNOWN;
  Device& home = ordinary ? host_device() : device;
  Address buffer{};
  home.backend().call(&usmem_backend::allocate,
                      (ordinary ? home.default_context() : context).handle(), home.handle(),
                      ordinary ? USMEM_KIND_HOST : kind, staging_buffer_bytes, &buffer);
  buffer.kind = kind;
  bytes_ += staging_buffer_bytes;
  return buffer;
}

void Staging::free(Address buffer) noexcept {
  const bool ordinary = buffer.kind == USMEM_KIND_UNKNOWN;
  report_if_fails("freeing a staging buffer", [&] {
    Device& home = ordinary ? host_device() : device;
    if (!home.backend().can_release()) return;
    home.backend().call(&usmem_backend::free,
                        (ordinary ? home.default_context() : context).handle(), home.handle(),
                        &buffer, staging_buffer_bytes);
  });
}

BufferLease::BufferLease(Staging& staging, size_t least, size_t wanted) : staging_(staging) {
  // In the child of a fork, what the parent's threads had leased never comes back.
  staging.context.backend().check_usable();
  buffers_.reserve(std::max(least, wanted));
  std::unique_lock guard(staging.lock_);
  while (most_staging_buffers - staging.leased_ < least) {
    const uint32_t seen = staging.returns_.rings();
    guard.unlock();
    staging.returns_.sleep_until_after(seen);
    guard.lock();
  }
  staging.idle_.reserve(most_staging_buffers);
  buffers_.resize(std::max(least, std::min(wanted, (most_staging_buffers - staging.leased_) / 3)));
  staging.leased_ += buffers_.size();
  for (auto& buffer : buffers_) {
    if (staging.idle_.empty()) break;
    buffer = std::move(staging.idle_.back());
    staging.idle_.pop_back();
  }
}

BufferLease::~BufferLease() {
  {
    const std::lock_guard guard(staging_.lock_);
    staging_.leased_ -= buffers_.size();
    for (auto buffer = buffers_.rbegin(); buffer != buffers_.rend(); ++buffer) {
      if (*buffer) staging_.idle_.push_back(std::move(*buffer));
    }
  }
  staging_.returns_.ring();
}

StagingBuffer& BufferLease::operator[](size_t index) {
  if (!buffers_[index]) buffers_[index] = std::make_unique<StagingBuffer>(staging_);
  return *buffers_[index];
}

void BufferLease::abandon_work() noexcept {
  for (const auto& buffer : buffers_) {
    // A wait can fail before the work has ended, for want of a marker.
    for (int attempt = 0; buffer && attempt < 2; ++attempt) {
      try {
        buffer->finish();
      } catch (const std::exception&) {
        continue;  // The transfer's first error is the one to report.
      }
    }
  }
}

}  // namespace usm
