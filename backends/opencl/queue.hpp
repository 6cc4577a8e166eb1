// Command queues and their events.
#pragma once

#include "opencl/context.hpp"

namespace usm::opencl {

struct Queue final : Registered<Queue> {
  // `flags` holds USMEM_BE_DEFAULT and the USMEM_QUEUE_ bits.
  static Ref<Queue> open(Context& context, Device& device, uint32_t flags);
  static Ref<Queue> adopt(cl_command_queue queue);

  // The queue to pass to one command, which then runs after all earlier ones.
  cl_command_queue next();
  // Call after the last command of an operation. Starts the work.
  void submit();
  // Submits what `enqueue` enqueues, even if it fails halfway.
  template <class Enqueue>
  void run(const Enqueue& enqueue) {
    try {
      enqueue();
    } catch (const std::exception&) {
      submit();
      throw;
    }
    submit();
  }
  // Counts the operations that a command enqueued from now on is sure to follow.
  uint64_t submitted() const { return submitted_; }
  // Notes that the work with this count, and so all before it, is complete.
  void note_complete(uint64_t count);
  // Known without asking the runtime, and so never true of a queue that others submit to.
  bool is_idle() const { return !is_shared && completed_ == submitted_; }
  void finish();
  // Call after submitting a copy into pageable memory.
  void note_pageable_write() { last_pageable_write_ = submitted_.load(); }
  bool may_be_writing_pageable() const { return last_pageable_write_ > completed_; }

  Ref<Context> context;
  Device* device = nullptr;
  HeldQueue native;
  uint32_t properties = 0;
  bool is_out_of_order = false;
  std::atomic<bool> is_shared{false};

 private:
  std::atomic<uint64_t> submitted_{0};
  std::atomic<uint64_t> completed_{0};
  std::atomic<uint64_t> last_pageable_write_{0};
};

struct Event final : Registered<Event> {
  static Ref<Event> record(Queue& queue);
  static Ref<Event> adopt(cl_event event);

  // True if it completed within the time. Throws if its work failed.
  bool wait(int64_t timeout_ns);
  void hold_back(Queue& waiter);
  usmem_be_value query(std::string_view key) const;

  Ref<Context> context;
  Ref<Queue> queue;  // null if adopted
  uint64_t count = 0;
  bool follows_pageable_write = false;
  HeldEvent native;

 private:
  bool poll();
};

}  // namespace usm::opencl
