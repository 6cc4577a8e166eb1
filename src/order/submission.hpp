// One piece of work on a queue: orders it behind what it conflicts with, and records it.
#pragma once

#include "base/small_vector.hpp"
#include "order/capture.hpp"

namespace usm {

//   Submission work(queue, depends);
//   work.use(resource, Access::write);
//   work.begin();
//   queue.backend().call(...);
//   return work.event();
//
// The uses are recorded even if an exception follows begin(), since part of the work may be
// queued. They keep the memory and its owner in place until the work is complete.
//
// Within a CapturedCall on its queue it records nothing, and the graph keeps the resources.
class Submission {
 public:
  explicit Submission(Queue& queue, std::span<const Event> depends = {});
  ~Submission() { record(); }
  Submission(const Submission&) = delete;
  Submission& operator=(const Submission&) = delete;

  // The resource must outlive this object.
  void use(Resource& resource, Access access);
  void begin();

  // Each of these ends the submission.
  Event event();
  void wait();
  // The same for many resources, none of which keeps a record of it unless the wait throws.
  void wait_unrecorded();
  // For work that the back end has already waited for.
  void completed();

 private:
  struct Operand {
    Resource* resource;
    Access access;
    uint64_t ordered_after;
  };
  uint64_t record() noexcept;

  Queue& queue_;
  CapturedCall* const captured_;
  SmallVector<Operand, 4> operands_;
  Ref<Marker> start_;
  uint64_t before_ = 0;
  bool begun_ = false;
};

}  // namespace usm
