#include "transfer/recorded.hpp"

#include <algorithm>

#include "trace/in_flight.hpp"
#include "trace/profile.hpp"

namespace usm {
namespace {

trace::Place recorded_place(const Operand& operand) {
  if (!operand.memory || operand.memory->allocation->is_pageable()) return {};
  return {&operand.memory->allocation->device(), operand.memory->kind()};
}

// The unfinished work that an asynchronous transfer will have to wait for, each with a marker.
std::vector<Stamp> work_before(const Operand& dst, const Operand& src, Queue& runner,
                               const Schedule& schedule) {
  std::vector<Stamp> before;
  const auto add = [&](const Stamp& stamp) {
    if (stamp.timeline) keep_latest(before, *stamp.timeline, stamp.count);
  };
  for (Queue* queue : {&runner, schedule.queue}) {
    if (queue == nullptr) continue;
    Timeline& own = queue->timeline();
    add({own, queue->is_shared() ? own.count_submission() : own.submitted()});
    if (Queue* helper = queue->helper_if_any()) {
      add({helper->timeline(), helper->timeline().submitted()});
    }
  }
  for (const Event& event : schedule.depends) add(event.stamp());
  for (const auto& [memory, access] :
       {std::pair(dst.memory, Access::write), {src.memory, Access::read}}) {
    if (memory)
      std::ranges::for_each(memory->allocation->predecessors(access, runner.timeline()), add);
  }
  std::erase_if(before, [](const Stamp& stamp) { return stamp.timeline->poll(stamp.count); });
  return before;
}

}  // namespace

Event record_transfer(const Operand& dst, const Operand* src, size_t size, const Schedule& schedule,
                      FunctionRef<Event()> work) {
  if (size == 0) return work();
  const Operand from = src ? *src : Operand{nullptr, {}};
  Queue& runner = queue_to_run_on(dst, from, schedule.queue);
  trace::Transfer transfer{.action = src ? trace::Action::copy : trace::Action::fill,
                           .blocks = schedule.wait,
                           .from = recorded_place(from),
                           .to = recorded_place(dst),
                           .bytes = static_cast<int64_t>(size),
                           .site = &trace::current_site(),
                           .queue_device = &runner.device(),
                           .queue = runner.timeline(),
                           .called = trace::now_ns()};
  if (!schedule.wait) {
    std::vector<Stamp> before = work_before(dst, from, runner, schedule);
    transfer.started = before.empty() ? trace::now_ns() : transfer.called;
    Event done = work();
    trace::follow_transfer(std::move(transfer), std::move(before), done.stamp());
    return done;
  }
  // The call would wait for earlier work anyway, and that time is not the transfer's.
  wait_for_host_copy(dst, from, schedule.queue);
  transfer.started = trace::now_ns();
  work();
  transfer.ended = trace::now_ns();
  trace::note_transfer(transfer);
  return {};
}

}  // namespace usm
