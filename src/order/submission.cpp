#include "order/submission.hpp"

#include "order/reaper.hpp"

namespace usm {

Submission::Submission(Queue& queue, std::span<const Event> depends)
    : queue_(queue), captured_(CapturedCall::on(queue)) {
  queue.backend().check_usable();
  queue.wait_for_helper();
  for (const Event& event : depends) {
    captured_ ? captured_->follow(event) : queue.order_after(event);
  }
}

void Submission::use(Resource& resource, Access access) {
  resource.context().backend().check_usable();
  if (captured_) return captured_->use(resource, access);
  operands_.push_back({&resource, access, resource.uses_recorded()});
  if (!resource.may_be_pending()) return;
  for (const Ticket& ticket : resource.predecessors(access, queue_.timeline())) {
    queue_.order_after(ticket);
  }
}

void Submission::begin() {
  if (captured_) return;
  if (queue_.properties() & USMEM_QUEUE_PROFILING) start_ = queue_.timeline().record_marker().first;
  before_ = queue_.timeline().submitted();
  begun_ = true;
}

uint64_t Submission::record() noexcept {
  if (!std::exchange(begun_, false)) return 0;
  Timeline& timeline = queue_.timeline();
  const uint64_t count = timeline.count_submission();
  // Writes first, or a read of the same resource would look like a use that came in between.
  for (const Access access : {Access::write, Access::read}) {
    for (const Operand& operand : operands_) {
      if (operand.access != access) continue;
      operand.resource->record_use(timeline, count, access, operand.ordered_after);
    }
  }
  return count;
}

Event Submission::event() {
  if (captured_) return captured_->event();
  record();
  auto [marker, count] = queue_.timeline().record_marker();
  return {{queue_.timeline(), count}, std::move(marker), std::move(start_)};
}

void Submission::wait() {
  if (captured_) return captured_->event().wait();
  queue_.timeline().wait(record());
  release_completed(&queue_.timeline());
}

void Submission::wait_unrecorded() {
  if (captured_) return wait();
  Timeline& timeline = queue_.timeline();
  timeline.wait(timeline.count_submission());
  begun_ = false;
  // Otherwise each later use would look through the same finished work.
  for (const Operand& operand : operands_) {
    if (operand.ordered_after != 0) operand.resource->forget_finished_uses();
  }
  release_completed(&timeline);
}

void Submission::completed() {
  begun_ = false;
  Timeline& timeline = queue_.timeline();
  if (timeline.is_quiet()) return;
  // The queue is in order, so whatever came before is complete too.
  timeline.note_reached(before_);
  timeline.wait(before_);
  release_completed(&timeline);
}

}  // namespace usm
