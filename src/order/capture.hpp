// Work that goes into another library's graph. It runs later and any number of times, so it leaves
// no count or marker: the graph itself keeps what the work uses.
#pragma once

#include "order/resource.hpp"

namespace usm {

// Whether the capturing library itself keeps this memory in place for the graph's life.
using GraphOwnsHook = bool (*)(Resource& resource, Queue& queue, uint64_t capture);
void set_graph_owns_hook(GraphOwnsHook hook) noexcept;

// While this lives, the thread's copies, fills and launches on the queue are captured, and a
// Submission on it goes through this. One may enclose another.
class CapturedCall {
 public:
  // Throws USMEM_ERROR_UNSUPPORTED unless the queue is under capture.
  explicit CapturedCall(Queue& queue);
  ~CapturedCall();
  CapturedCall(const CapturedCall&) = delete;
  CapturedCall& operator=(const CapturedCall&) = delete;

  // The thread's innermost one, or null.
  static CapturedCall* current() noexcept;
  // The same, if it is on this queue.
  static CapturedCall* on(const Queue& queue) noexcept {
    return queue.is_shared() && current() && &current()->queue_ == &queue ? current() : nullptr;
  }

  Queue& queue() const { return queue_; }
  // The graph keeps the resource. Within the graph, the call follows our earlier work on it. Our
  // work on it from outside the graph is waited for now.
  void use(Resource& resource, Access access);
  // The graph keeps this, which needs no ordering.
  void keep(RefCounted& object);
  // Follows an event of the same capture within the graph, and waits now for any other.
  void follow(const Event& event);
  Event event() const { return Event::captured(queue_, capture_); }

 private:
  class Graph;
  void follow(Queue& earlier);

  Queue& queue_;
  const uint64_t capture_;
  Ref<Graph> graph_;
  CapturedCall* const outer_;
};

// Waits on the host for work that a graph cannot depend on. Work of other libraries is left out
// where a capture forbids the marker that would cover it.
void wait_ahead_of_capture(const Ticket& ticket);

}  // namespace usm
