#include "transfer/routes.hpp"

#include <optional>

#include "base/blocking.hpp"
#include "core/discovery.hpp"
#include "core/host_task.hpp"
#include "core/submission.hpp"
#include "hostcopy/host_copy.hpp"
#include "transfer/copy_kernels.hpp"
#include "transfer/pipeline.hpp"
#include "transfer/rows.hpp"

namespace usm {
namespace {

// A driver stages less pageable memory than this as fast as our lanes could start.
constexpr int64_t least_staged_bytes = int64_t{1} << 20;
// A driver's own wait cannot be interrupted, so it gets no more than this at a time.
constexpr int64_t most_waited_bytes = int64_t{256} << 20;
// Without kernels, shorter rows than this move faster through the host.
constexpr int64_t least_pitched_row_bytes = 256;

bool is_in_context_of(const Operand& operand, const Queue& queue) {
  return operand.memory && !operand.memory->allocation->is_pageable() &&
         &operand.memory->allocation->context() == &queue.context();
}

bool is_on_device_of(const Operand& operand, const Queue& queue) {
  return is_in_context_of(operand, queue) && operand.memory->kind() != USMEM_KIND_HOST &&
         &operand.memory->allocation->device() == &queue.device();
}

// Work that was asked of one queue and must run on another keeps its place in the first.
Event on_behalf_of(const Schedule& schedule, Queue& runner,
                   FunctionRef<Event(const Schedule&)> work) {
  Queue* asked = schedule.queue;
  if (asked == nullptr || asked == &runner) return work({&runner, schedule.depends, schedule.wait});
  const Event before = asked->barrier(schedule.depends);
  Event done = work({&runner, {&before, 1}, schedule.wait});
  asked->order_after(done);
  return done;
}

void use_operands(Submission& work, const Operand& dst, const Operand& src) {
  if (dst.memory) work.use(*dst.memory->allocation, Access::write);
  if (src.memory) work.use(*src.memory->allocation, Access::read);
}

Event finish(Submission& work, const Schedule& schedule) {
  if (!schedule.wait) return work.event();
  work.wait();
  return {};
}

// To a queue, host memory of another context is as any other pageable memory.
Address address_for(const Operand& operand, const Queue& queue, int64_t offset) {
  const Address address = be::advance(operand.address, offset);
  if (is_in_context_of(operand, queue)) return address;
  return {address.pointer, 0, address.pointer, USMEM_KIND_UNKNOWN};
}

Event copy_run(const CopyPlan& plan, const Operand& dst, const Operand& src,
               const Schedule& schedule) {
  Queue& queue = *schedule.queue;
  const int64_t size = plan.nbytes();
  const auto submit = [&](int64_t start, int64_t length, uint32_t flags) {
    const Address to = address_for(dst, queue, plan.dst_offset + start);
    const Address from = address_for(src, queue, plan.src_offset + start);
    queue.backend().call(&usmem_backend::copy, queue.handle(), &to, &from, length, flags);
  };
  Submission work(queue, schedule.depends);
  use_operands(work, dst, src);
  // Nothing may keep pageable memory in place once a call that waits has thrown.
  const bool borrows =
      dst.address.kind == USMEM_KIND_UNKNOWN || src.address.kind == USMEM_KIND_UNKNOWN;
  if (!schedule.wait || (size > most_waited_bytes && !borrows)) {
    work.begin();
    submit(0, size, 0);
    return finish(work, schedule);
  }
  queue.timeline().wait(queue.timeline().submitted());
  work.begin();
  for (int64_t start = 0; start < size; start += most_waited_bytes) {
    if (start != 0) check_interrupt();
    submit(start, std::min(most_waited_bytes, size - start), USMEM_BE_WAIT);
  }
  work.completed();
  return {};
}

Event copy_on_device(const Operand& dst, const Operand& src, const Schedule& schedule,
                     FunctionRef<void()> submit) {
  Submission work(*schedule.queue, schedule.depends);
  use_operands(work, dst, src);
  work.begin();
  submit();
  return finish(work, schedule);
}

PipeEnd pipe_end(const Operand& operand) {
  if (operand.is_on_host()) return {nullptr, operand.address};
  const Allocation& allocation = *operand.memory->allocation;
  return {&allocation.context().staging(allocation.device()), operand.address};
}

Event copy_with_threads(const CopyPlan& plan, const Operand& dst, const Operand& src,
                        const Schedule& schedule) {
  Queue& queue = *schedule.queue;
  const auto job = [plan, to = pipe_end(dst), from = pipe_end(src)] { pipe_copy(plan, to, from); };
  const bool runs_on_host = queue.device().traits().runs_on_host;
  // What another library submits to a shared queue could overtake a copy made on its behalf.
  if (schedule.wait || (queue.is_shared() && !runs_on_host)) {
    for (const Event& event : schedule.depends) event.wait();
    wait_for_host_copy(dst, src, &queue);
    if (schedule.wait) {
      job();
      return {};
    }
    return copy_on_device(dst, src, {&queue, {}, false}, job);
  }

  Queue& worker = runs_on_host ? queue : queue.helper();
  worker.order_after(Stamp{queue.timeline(), queue.timeline().submitted()});
  Submission work(worker, schedule.depends);
  use_operands(work, dst, src);
  const bool inline_is_sooner = plan.nbytes() < least_blocking_bytes && dst.is_on_host() &&
                                src.is_on_host() &&
                                worker.timeline().poll(worker.timeline().submitted());
  work.begin();
  if (inline_is_sooner) {
    job();
  } else {
    submit_host_task(worker, job);
  }
  return work.event();
}

bool driver_takes_run(int64_t size, const Operand& dst, const Operand& src,
                      const Schedule& schedule) {
  const Queue& queue = *schedule.queue;
  const DeviceTraits& traits = queue.device().traits();
  if (dst.is_on_host() && src.is_on_host()) return traits.runs_on_host && !schedule.wait;
  const auto is_reachable = [&](const Operand& operand) {
    return is_in_context_of(operand, queue) ||
           (operand.is_on_host() && (!traits.wants_staging || size < least_staged_bytes));
  };
  return is_reachable(dst) && is_reachable(src);
}

// On a processor behind a driver, our own threads copy sooner and faster than the driver's.
bool is_within_host_reach(const Operand& operand) {
  if (operand.is_on_host()) return true;
  // Another library's buffer has no pointer, even where our own memory has.
  return operand.address.pointer != nullptr &&
         operand.memory->allocation->device().traits().has_only_host_memory;
}

Event copy_on_queue(const CopyShape& shape, const CopyPlan& plan, const Operand& dst,
                    const Operand& src, const Schedule& schedule) {
  Queue& queue = *schedule.queue;
  if (plan.method == CopyMethod::nothing) {
    return schedule.wait ? Event() : queue.barrier(schedule.depends);
  }
  const bool on_host = dst.is_on_host() && src.is_on_host();
  std::optional<Blocking> blocking;
  if (!on_host || plan.nbytes() >= least_blocking_bytes) blocking.emplace();

  if (schedule.wait && !on_host && is_within_host_reach(dst) && is_within_host_reach(src)) {
    for (const Event& event : schedule.depends) event.wait();
    wait_for_host_copy(dst, src, &queue);
    pipe_copy(plan, {nullptr, dst.address}, {nullptr, src.address});
    return {};
  }
  if (plan.method == CopyMethod::run && driver_takes_run(plan.nbytes(), dst, src, schedule)) {
    return copy_run(plan, dst, src, schedule);
  }
  if (!on_host && is_on_device_of(dst, queue) && is_on_device_of(src, queue)) {
    CopyKernels& kernels = queue.context().copy_kernels(queue.device());
    if (kernels.available()) {
      return copy_on_device(dst, src, schedule, [&] {
        kernels.launch(queue.handle(), shape, dst.address, src.address);
      });
    }
    if (plan.method == CopyMethod::rows &&
        plan.axes.back().extent * plan.element >= least_pitched_row_bytes) {
      return copy_on_device(dst, src, schedule, [&] {
        copy_by_rows(queue.backend(), queue.handle(), plan, dst.address, src.address);
      });
    }
  }
  return copy_with_threads(plan, dst, src, schedule);
}

Event fill_on_queue(const Operand& dst, uint8_t value, const Schedule& schedule) {
  Queue& queue = *schedule.queue;
  const auto size = static_cast<int64_t>(dst.memory->nbytes);
  if (size == 0) return schedule.wait ? Event() : queue.barrier(schedule.depends);
  std::optional<Blocking> blocking;
  if (!dst.is_on_host() || size >= least_blocking_bytes) blocking.emplace();

  const Operand none{nullptr, {}};
  if (!schedule.wait || !dst.is_on_host()) {
    return copy_on_device(dst, none, schedule, [&] {
      queue.backend().call(&usmem_backend::fill, queue.handle(), &dst.address, value, size);
    });
  }
  for (const Event& event : schedule.depends) event.wait();
  wait_for_host_copy(dst, none, &queue);
  constexpr int64_t piece = 4 * most_waited_bytes;
  for (int64_t start = 0; start < size; start += piece) {
    if (start != 0) check_interrupt();
    host_fill_bytes(static_cast<char*>(dst.address.pointer) + start, value,
                    std::min(piece, size - start));
  }
  return {};
}

}  // namespace

Queue& queue_to_run_on(const Operand& dst, const Operand& src, Queue* asked) {
  const auto suits = [&](const Operand& operand) {
    return !operand.is_on_host() && is_on_device_of(operand, *asked);
  };
  if (asked && (suits(dst) || suits(src))) return *asked;
  for (const Operand* operand : {&dst, &src}) {
    if (!operand->is_on_host()) return *operand->memory->queue;
  }
  if (asked) return *asked;
  for (const Operand* operand : {&dst, &src}) {
    if (operand->address.kind != USMEM_KIND_UNKNOWN) return *operand->memory->queue;
  }
  return host_device().default_queue();
}

void wait_for_host_copy(const Operand& dst, const Operand& src, Queue* queue) {
  Queue& runner = queue_to_run_on(dst, src, queue);
  for (Queue* earlier : {&runner, queue == &runner ? nullptr : queue}) {
    if (earlier && (!earlier->is_idle() || earlier->is_shared())) earlier->wait();
  }
  if (dst.memory) wait_for_access(*dst.memory, Access::write);
  if (src.memory) wait_for_access(*src.memory, Access::read);
}

Event route_copy(const CopyShape& shape, const Operand& dst, const Operand& src,
                 const Schedule& schedule) {
  const CopyPlan plan = plan_copy(shape);
  return on_behalf_of(schedule, queue_to_run_on(dst, src, schedule.queue),
                      [&](const Schedule& on) { return copy_on_queue(shape, plan, dst, src, on); });
}

Event route_fill(const Memory& dst, uint8_t value, const Schedule& schedule) {
  const Operand operand{&dst, dst.address()};
  Queue* asked = schedule.queue;
  const bool reaches = asked && (asked->device().traits().runs_on_host
                                     ? dst.allocation->device().traits().runs_on_host
                                     : is_in_context_of(operand, *asked) &&
                                           &dst.allocation->device() == &asked->device());
  return on_behalf_of(schedule, reaches ? *asked : *dst.queue,
                      [&](const Schedule& on) { return fill_on_queue(operand, value, on); });
}

}  // namespace usm
