#include "order/capture.hpp"

#include <algorithm>
#include <mutex>
#include <unordered_map>

#include "base/weak_table.hpp"
#include "order/reaper.hpp"

namespace usm {
namespace {

thread_local CapturedCall* innermost_captured_call = nullptr;
std::atomic<GraphOwnsHook> graph_owns_hook{nullptr};

}  // namespace

// What one graph keeps. The driver holds a reference until the graph and all made from it are gone.
class CapturedCall::Graph final : public RefCounted {
 public:
  using Key = std::pair<const Backend*, uint64_t>;
  using Table = WeakTable<Graph, std::map<Key, Graph*>>;

  explicit Graph(Key key) : key_(std::move(key)) {}

  static Ref<Graph> of(Queue& queue, uint64_t capture) {
    const Key key{&queue.backend(), capture};
    if (Ref<Graph> known = immortal<Table>().find(key)) return known;
    const auto graph = make_ref<Graph>(key);
    queue.backend().call(&usmem_backend::keep_with_capture, queue.handle(), drop_in_background,
                         static_cast<void*>(Ref(graph).leak()));
    return immortal<Table>().enter(key, graph);
  }

  void keep(RefCounted& object) {
    const std::lock_guard guard(lock_);
    kept_.try_emplace(&object, object);
  }

  // Returns the queue that used it before, or null. Both queues are kept.
  Queue* note_use(const Resource& resource, Queue& queue) {
    const std::lock_guard guard(lock_);
    return std::exchange(last_queues_[resource.identity()], &queue);
  }

 private:
  ~Graph() override { immortal<Table>().remove(key_, this); }

  // The driver's thread calls this, and may not call the driver.
  static void drop_in_background(void* graph) {
    report_if_fails("releasing a graph's memory", [graph] {
      release_when([] { return true; }, Owner(Ref<Graph>::adopt(static_cast<Graph*>(graph))));
    });
  }

  const Key key_;
  ShortLock lock_;
  std::unordered_map<const RefCounted*, Ref<RefCounted>> kept_;
  std::unordered_map<const void*, Queue*> last_queues_;
};

void set_graph_owns_hook(GraphOwnsHook hook) noexcept { graph_owns_hook.store(hook); }

CapturedCall::CapturedCall(Queue& queue)
    : queue_(queue), capture_(queue.capture()), outer_(innermost_captured_call) {
  if (capture_ == 0) {
    fail(USMEM_ERROR_UNSUPPORTED, "the graph capture on ", queue.device().label(),
         " ended during a call that was to be part of it; end it on the thread that makes the "
         "calls");
  }
  graph_ = Graph::of(queue, capture_);
  graph_->keep(queue);  // and so its context, which holds the kernels
  queue.wait_for_helper();
  queue.backend().call(&usmem_backend::admit_to_capture, queue.handle());
  innermost_captured_call = this;
}

CapturedCall::~CapturedCall() {
  innermost_captured_call = outer_;
  report_if_fails("ending a captured call", [&] {
    queue_.backend().call(&usmem_backend::admit_to_capture,
                          outer_ ? outer_->queue_.handle() : nullptr);
  });
}

CapturedCall* CapturedCall::current() noexcept { return innermost_captured_call; }

void CapturedCall::keep(RefCounted& object) { graph_->keep(object); }

void CapturedCall::use(Resource& resource, Access access) {
  for (const Ticket& ticket : resource.unfinished_uses(access)) wait_ahead_of_capture(ticket);
  if (Queue* earlier = graph_->note_use(resource, queue_)) follow(*earlier);
  if (const Ref<Queue> outside = resource.outside_queue()) follow(*outside);
  const GraphOwnsHook graph_owns = graph_owns_hook.load();
  if (graph_owns == nullptr || !graph_owns(resource, queue_, capture_)) keep(resource);
  // A replay is another library's work.
  resource.expose();
}

void CapturedCall::follow(const Event& event) {
  if (Queue* earlier = event.queue_in_capture(capture_)) return follow(*earlier);
  event.wait();
}

void CapturedCall::follow(Queue& earlier) {
  if (&earlier == &queue_ || &earlier.device() != &queue_.device()) return;
  if (earlier.capture() != capture_) return;
  queue_.backend().call(&usmem_backend::order_in_capture, queue_.handle(), earlier.handle());
}

void wait_ahead_of_capture(const Ticket& ticket) {
  Timeline& timeline = *ticket.timeline;
  try {
    timeline.wait(ticket.count);
  } catch (const Error& error) {
    if (error.status() != USMEM_ERROR_UNSUPPORTED) throw;
    // Each of our calls that leaves work queued records a marker behind it.
    timeline.wait(std::min(ticket.count, timeline.last_marked()));
  }
}

}  // namespace usm
