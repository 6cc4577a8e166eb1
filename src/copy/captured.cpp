#include "copy/captured.hpp"

#include <deque>
#include <vector>

#include "copy/copy.hpp"
#include "copy/facts.hpp"
#include "layout/axes.hpp"
#include "memory/import.hpp"
#include "order/capture.hpp"

namespace usm {
namespace {

thread_local CallersCapture::Find find_callers_capture = nullptr;

// Looks at each end's queue, but not at the same one twice running.
class CaptureSearch {
 public:
  bool finds_on(const Memory* memory) {
    if (memory == nullptr) return false;
    Queue& queue = *memory->queue;
    if (!queue.is_shared() || !queue.backend().has(&usmem_backend::find_capture)) return false;
    if (!has_device_end_) {
      device_ = &queue.device();
      has_device_end_ = !is_best_reached_by_host(*memory->allocation);
    }
    return std::exchange(last_, &queue) != &queue && queue.capture() != 0;
  }
  Ref<Queue> found() const { return *last_; }
  Ref<Queue> callers() const {
    return device_ && find_callers_capture ? find_callers_capture(default_queue_of(*device_))
                                           : nullptr;
  }
  bool has_device_end() const { return has_device_end_; }

 private:
  Queue* last_ = nullptr;
  Device* device_ = nullptr;
  bool has_device_end_ = false;
};

Ref<Queue> if_capturing(Queue& queue) { return queue.capture() ? Ref<Queue>(queue) : nullptr; }

[[noreturn]] void refuse_to_capture(const char* role, const std::string& place,
                                    const char* way_out) {
  fail(USMEM_ERROR_UNSUPPORTED, "cannot copy during CUDA graph capture: the ", role, " is ", place,
       ", which a replay cannot reach; ", way_out, ", or copy before or after the capture");
}

Extent written_by(const Item& item) {
  return reach_of(item.shape.axes, &Axis::dst_stride, item.shape.itemsize);
}

Extent read_by(const Item& item) {
  return reach_of(item.shape.axes, &Axis::src_stride, item.source_itemsize());
}

bool is_pinned_for(const End& end, Extent reach, Queue& queue) {
  if (is_in_context_of(end, queue)) return true;
  usmem_be_pointer_info range{};
  const char* first = static_cast<const char*>(end.address.pointer) + reach.begin;
  queue.backend().call(&usmem_backend::query_pointer, queue.device().default_context().handle(),
                       static_cast<const void*>(first), &range);
  return range.kind == USMEM_KIND_HOST && range.base != nullptr &&
         first + reach.size() <= static_cast<const char*>(range.base) + range.size;
}

bool has_only_pinned_ends(const Item& item, Queue& queue) {
  const auto is_pinned = [&](const End& end, Extent reach) {
    return end.kind == EndKind::constant ||
           (end.kind == EndKind::host && is_pinned_for(end, reach, queue));
  };
  return count_of(item.shape.axes) == 0 ||
         (is_pinned(item.dst, written_by(item)) && is_pinned(item.src, read_by(item)));
}

// Outside a graph, host threads pack pinned memory. In one, kernels reach it across the link, so
// it is routed as memory of the device.
void make_reachable(End& end, const char* role, Extent reach, Queue& queue,
                    std::deque<Memory>& views) {
  if (end.kind == EndKind::constant || is_on_device_of(end, queue)) return;
  if (end.kind == EndKind::device) {
    Device& home = end.memory->allocation->device();
    refuse_to_capture(role,
                      &home == &queue.device()
                          ? "memory of another context"
                          : concat("on ", home.label(), ", not ", queue.device().label()),
                      "move it to the capturing queue first");
  }
  if (end.kind != EndKind::host) refuse_to_capture(role, "in a file", "load it first");
  if (end.memory == nullptr || !is_pinned_for(end, reach, queue)) {
    refuse_to_capture(role, "pageable host memory",
                      "use pinned memory (usm_type='host' on a CUDA queue, or pin_memory())");
  }
  end.memory = &views.emplace_back(view_from_device(*end.memory, queue));
  end.kind = EndKind::device;
  end.address.kind = end.memory->kind();
}

}  // namespace

CallersCapture::CallersCapture(Find find) noexcept
    : outer_(std::exchange(find_callers_capture, find)) {}

CallersCapture::~CallersCapture() { find_callers_capture = outer_; }

Ref<Queue> capturing_queue_for(std::span<const Item> items, Queue* asked) {
  if (asked) return if_capturing(*asked);
  CaptureSearch search;
  for (const Item& item : items) {
    if (search.finds_on(item.dst.memory) || search.finds_on(item.src.memory)) return search.found();
  }
  Ref<Queue> queue = search.callers();
  if (!queue || search.has_device_end()) return queue;
  // Filling a pinned buffer from ordinary memory is the host's own work, in those libraries too.
  const auto is_pinned = [&](const Item& item) { return has_only_pinned_ends(item, *queue); };
  return std::ranges::all_of(items, is_pinned) ? queue : nullptr;
}

Ref<Queue> capturing_queue_for(const Memory& memory, Queue* asked) {
  if (asked) return if_capturing(*asked);
  CaptureSearch search;
  return search.finds_on(&memory) ? search.found() : search.callers();
}

Event capture_items(std::span<const Item> items, Queue& queue, std::span<const Event> depends,
                    FunctionRef<Event(std::span<Item>, const Schedule&)> run) {
  std::vector<Item> reachable;
  std::deque<Memory> views;
  for (const Item& given : items) {
    Item& item = reachable.emplace_back(given);
    if (count_of(item.shape.axes) == 0) continue;
    make_reachable(item.dst, "destination", written_by(item), queue, views);
    make_reachable(item.src, "source", read_by(item), queue, views);
  }
  CapturedCall call(queue);
  for (const Event& event : depends) call.follow(event);
  if (std::ranges::any_of(items, [](const Item& item) { return count_of(item.shape.axes) != 0; })) {
    run(reachable, {&queue, {}, false});
  }
  return call.event();
}

void check_against_capture(const Route& route, const Queue& queue) {
  if (route.can_be_captured || CapturedCall::on(queue) == nullptr) return;
  fail(USMEM_ERROR_UNSUPPORTED,
       "cannot change layout or type during CUDA graph capture: that needs a kernel, and this "
       "device "
       "has none for it; see `usmem doctor` for NVRTC, or copy before or after the capture");
}

Array constant_for_capture(const Array& values, Queue& queue) {
  Array constant =
      clone(values, *Queue::create(queue.context(), queue.device()), USMEM_KIND_DEVICE);
  constant.memory.queue = queue;
  return constant;
}

}  // namespace usm
