#include "copy/staging/buffers.hpp"

#include <mutex>

#include "copy/device/batch_tables.hpp"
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

void StagingBuffer::cross(int64_t start, int64_t end, bool uploads) {
  const Address host = be::advance(host_, start);
  const Address dense = be::advance(scratch_, start);
  timeline_->backend().call(&usmem_backend::copy, timeline_->queue(), uploads ? &dense : &host,
                            uploads ? &host : &dense, end - start, 0U);
}

void StagingBuffer::submit(const DeviceStep& step, bool uploads) {
  Handle queue = timeline_->queue();
  if (step.chain) {
    return step.for_each_run([&](const RunChain::Link& run) {
      const Address host = be::advance(host_, run.start);
      timeline_->backend().call(&usmem_backend::copy, queue, uploads ? &run.device : &host,
                                uploads ? &host : &run.device, run.bytes, 0U);
    });
  }
  if (!step.conversion) {
    const CopyPlan plan = plan_copy(step.shape);
    if ((plan.method == CopyMethod::run && !step.rows) || scratch() == nullptr) {
      const auto [dst, src] = step.ends(host_, uploads);
      if (step.rows)
        return copy_indexed_by_rows(timeline_->backend(), queue, *step.rows, step.shape, dst, src);
      return copy_by_rows(timeline_->backend(), queue, plan, dst, src);
    }
  }
  CopyKernels& kernels = copy_kernels_of(staging_.context, staging_.device);
  const auto [dst, src] = step.ends(scratch_, uploads);
  if (uploads) cross(step.start, step.end, true);
  if (step.rows) {
    launch_indexed(kernels, timeline_->backend(), queue, *step.rows, step.shape, step.conversion,
                   step.walk, dst, src);
  } else if (step.conversion) {
    kernels.convert(queue, step.walk.over(step.shape.axes), *step.conversion, dst, src);
  } else {
    kernels.launch(queue, step.shape, dst, src);
  }
  if (!uploads) cross(step.start, step.end, false);
}

// A driver call takes as long as the link needs for 200 kB, so the load crosses it in one piece.
void StagingBuffer::submit_together(std::span<const DeviceStep> steps, bool uploads) {
  if (uploads) cross(steps.front().start, steps.back().end, true);
  TabledCopies copies(copy_kernels_of(staging_.context, staging_.device), timeline_->backend(),
                      timeline_->queue());
  for (const DeviceStep& step : steps) {
    const auto [dst, src] = step.ends(scratch_, uploads);
    if (step.chain) {
      step.for_each_run([&](const RunChain::Link& run) {
        const Address packed = be::advance(scratch_, run.start);
        copies.add_run(run.bytes, uploads ? run.device : packed, uploads ? packed : run.device);
      });
    } else if (step.conversion) {
      copies.add(simplified(step.walk.over(step.shape.axes)), *step.conversion, dst, src);
    } else {
      copies.add(step.shape, dst, src);
    }
  }
  copies.finish();
  if (!uploads) cross(steps.front().start, steps.back().end, false);
}

void StagingBuffer::start(const Load& load, Side device_side) {
  // Counted first, so that finish() covers whatever was queued before a failure.
  timeline_->count_submission();
  const bool uploads = device_side == &Axis::dst_stride;
  const std::vector<DeviceStep> steps = device_steps(load, device_side);
  if (count_of_copies(steps) >= least_tabled_copies && !steps[0].rows && scratch() != nullptr) {
    submit_together(steps, uploads);
  } else {
    for (const DeviceStep& step : steps) submit(step, uploads);
  }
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
