#include "memory/lending.hpp"

#include <algorithm>

#include "memory/pool/borrowing.hpp"
#include "order/capture.hpp"

namespace usm {

Loan::Loan(Queue& queue, size_t size, Rule rule) : rule_(rule) {
  const bool is_captured = queue.capture() != 0;
  if (is_captured && !is_borrowing(queue.backend())) {
    fail(USMEM_ERROR_UNSUPPORTED, "usmem cannot allocate ", size,
         " bytes during CUDA graph capture, because a replay would use them after they were "
         "freed; allocate before the capture, keep the library's own allocator, or use "
         "usmem.allocators.borrow_from_torch()");
  }
  memory_ = allocate(queue, USMEM_KIND_DEVICE, size);
  if (is_captured) {
    CapturedCall(queue).use(*memory_.allocation, Access::write);
  } else if (rule == Rule::any_queue) {
    wait_for_access(memory_, Access::write);
  }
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
  if (queue.is_default()) return;
  // The stream's owner may destroy it once its memory has gone, so the marker cannot wait.
  try {
    timeline.marker(count);
  } catch (const Error&) {
    // Under capture, or on a lost device. Whoever needs the marker tries again, and reports.
    return;
  }
}

}  // namespace usm
