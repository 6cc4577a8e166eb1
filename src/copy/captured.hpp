// Copies that go into another library's graph.
#pragma once

#include "base/function_ref.hpp"
#include "copy/request.hpp"
#include "copy/route.hpp"
#include "memory/array.hpp"

namespace usm {

// While this lives, the thread's copies that name no queue and have an end on a shared one ask
// `find` for a queue under capture. It stands for the current stream that other libraries have.
class CallersCapture {
 public:
  // Null if the thread is not capturing on the device of that default queue.
  using Find = Ref<Queue> (*)(Queue& default_queue);

  explicit CallersCapture(Find find) noexcept;
  ~CallersCapture();
  CallersCapture(const CallersCapture&) = delete;
  CallersCapture& operator=(const CallersCapture&) = delete;

 private:
  Find outer_;
};

// The queue under capture that these items belong on, or null if they are to run now. It is the one
// asked for, else that of an end, else the caller's.
Ref<Queue> capturing_queue_for(std::span<const Item> items, Queue* asked);
Ref<Queue> capturing_queue_for(const Memory& memory, Queue* asked);

// Calls `run` with the items as the queue's device reaches them, and a schedule that does not wait.
// What it submits is captured. Throws USMEM_ERROR_UNSUPPORTED, having captured nothing, for an end
// that a replay could not reach.
Event capture_items(std::span<const Item> items, Queue& queue, std::span<const Event> depends,
                    FunctionRef<Event(std::span<Item>, const Schedule&)> run);

// Throws if the route needs the host, and capture_items() has called for it.
void check_against_capture(const Route& route, const Queue& queue);

// A copy of host values on the device of a queue under capture, made now.
Array constant_for_capture(const Array& values, Queue& queue);

}  // namespace usm
