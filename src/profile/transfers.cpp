#include "profile/transfers.hpp"

#include <algorithm>

#include "layout/axes.hpp"
#include "profile/in_flight.hpp"
#include "profile/profile.hpp"

namespace usm {
namespace {

trace::Place recorded_place(const End& end) {
  if (end.kind == EndKind::file) return {.is_file = true};
  if (!end.memory || end.memory->allocation->is_pageable()) return {};
  return {&end.memory->allocation->device(), end.memory->kind()};
}

// The unfinished work that an asynchronous transfer will have to wait for, each with a marker.
std::vector<Ticket> work_before(const Request& request, Queue& runner) {
  const Schedule& schedule = request.schedule;
  std::vector<Ticket> before;
  const auto add = [&](const Ticket& ticket) {
    if (ticket.timeline) keep_latest(before, *ticket.timeline, ticket.count);
  };
  for (Queue* queue : {&runner, schedule.queue}) {
    if (queue == nullptr) continue;
    Timeline& own = queue->timeline();
    add({own, queue->is_shared() ? own.count_submission() : own.submitted()});
    if (Queue* helper = queue->helper_if_any()) {
      add({helper->timeline(), helper->timeline().submitted()});
    }
  }
  for (const Event& event : schedule.depends) add(event.ticket());
  const auto add_conflicts = [&](const End& end, Access access) {
    if (end.memory == nullptr) return;
    std::ranges::for_each(end.memory->allocation->predecessors(access, runner.timeline()), add);
  };
  for (const Item& item : request.items) {
    add_conflicts(item.dst, Access::write);
    add_conflicts(item.src, Access::read);
  }
  std::erase_if(before, [](const Ticket& ticket) { return ticket.timeline->poll(ticket.count); });
  return before;
}

}  // namespace

Event time_transfer(const Request& request, trace::Action action, FunctionRef<Event()> work) {
  int64_t bytes = 0;
  for (const Item& item : request.items) bytes += count_of(item.shape.axes) * item.shape.itemsize;
  if (bytes == 0) return work();
  const Schedule& schedule = request.schedule;
  const Item& first = request.items[0];
  Queue& runner = queue_to_run_on(request);
  trace::Transfer transfer{.action = action,
                           .blocks = schedule.wait,
                           .from = recorded_place(first.src),
                           .to = recorded_place(first.dst),
                           .bytes = bytes,
                           .site = &trace::current_site(),
                           .queue_device = &runner.device(),
                           .queue = runner.timeline(),
                           .called = trace::now_ns()};
  if (!schedule.wait) {
    std::vector<Ticket> before = work_before(request, runner);
    transfer.started = before.empty() ? trace::now_ns() : transfer.called;
    Event done = work();
    trace::follow_transfer(std::move(transfer), std::move(before), done.ticket());
    return done;
  }
  // The call would wait for earlier work anyway, and that time is not the transfer's.
  wait_until_host_may_copy(request);
  transfer.started = trace::now_ns();
  work();
  transfer.ended = trace::now_ns();
  trace::note_transfer(transfer);
  return {};
}

}  // namespace usm
