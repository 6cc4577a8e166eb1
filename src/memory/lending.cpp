#include "memory/lending.hpp"

#include <algorithm>

namespace usm {
namespace {

bool is_capturing(const Queue& queue) {
  return queue.backend().number(USMEM_BE_QUEUE, queue.handle(), "capturing").value_or(0) != 0;
}

bool is_default_queue(Queue& queue) { return &queue == &default_queue_of(queue.device()); }

}  // namespace

Loan::Loan(Queue& queue, size_t size, Rule rule) : rule_(rule) {
  if (!is_default_queue(queue) && is_capturing(queue)) {
    fail(USMEM_ERROR_UNSUPPORTED, "usmem cannot allocate ", size,
         " bytes during CUDA graph capture, because a replay would use them after they were "
         "freed; allocate before the capture, or keep the library's own allocator");
  }
  memory_ = allocate(queue, USMEM_KIND_DEVICE, size);
  if (rule == Rule::any_queue) wait_for_access(memory_, Access::write);
}

Loan::~Loan() {
  if (!memory_.allocation || !memory_.queue->backend().can_release()) return;
  if (rule_ == Rule::any_queue) {
    memory_.allocation->expose();
    return;
  }
  report_if_fails("freeing lent memory", [this] {
    cover_work_on(*memory_.queue);
    for (const Ref<Queue>& queue : other_queues_) cover_work_on(*queue);
  });
}

void Loan::also_used_on(Queue& queue) {
  const Ref<Queue> added(queue);
  if (added != memory_.queue && std::ranges::find(other_queues_, added) == other_queues_.end()) {
    other_queues_.push_back(added);
  }
}

void Loan::cover_work_on(Queue& queue) {
  Timeline& timeline = queue.timeline();
  const uint64_t count = timeline.count_submission();
  memory_.allocation->record_use(timeline, count, Access::write);
  if (is_default_queue(queue)) return;
  // The stream's owner may destroy it once its memory has gone, so the marker cannot wait.
  try {
    timeline.marker(count);
  } catch (const Error&) {
    // Under capture, or on a lost device. Whoever needs the marker tries again, and reports.
    return;
  }
}

}  // namespace usm
