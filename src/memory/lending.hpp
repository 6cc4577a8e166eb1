// Device memory that the pool lends to another library's allocator.
#pragma once

#include <vector>

#include "memory/memory.hpp"

namespace usm {

// The borrower's work has no counts, so the end of the loan stands for all of it so far.
class Loan {
 public:
  enum class Rule : uint8_t {
    one_queue,  // it is used on its own queue, and on those given to also_used_on()
    any_queue,  // it is ready for any queue of the device, and may have been used on any
  };

  Loan(Queue& queue, size_t size, Rule rule);
  ~Loan();
  Loan(Loan&&) noexcept = default;

  void* pointer() const { return memory_.pointer(); }
  void also_used_on(Queue& queue);

 private:
  void cover_work_on(Queue& queue);

  Memory memory_;
  Rule rule_;
  std::vector<Ref<Queue>> other_queues_;
};

}  // namespace usm
