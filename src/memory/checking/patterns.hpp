// Writes a byte pattern into a pool's memory, and finds where it has changed.
#pragma once

#include <optional>

#include "device/context.hpp"
#include "order/timeline.hpp"

namespace usm {

// Offsets of the first and the last byte that differ.
struct Damage {
  size_t first;
  size_t last;
};

// What the host cannot reach goes through a queue of its own, so that nothing here waits for the
// program's work, or adds to it.
class Patterns {
 public:
  Patterns(Context& context, Device& device, usmem_kind kind);
  ~Patterns();

  // If so, write() is complete when it returns, and nothing here waits.
  bool is_direct() const { return !queue_; }
  // Never waits.
  void write(const Address& start, size_t size, uint8_t pattern);
  void add_unfinished(std::vector<Ticket>& tickets);
  // Both wait for earlier writes.
  void finish();
  std::optional<Damage> find_damage(const Address& start, size_t size, uint8_t pattern);

 private:
  Ref<Timeline> queue_;
};

}  // namespace usm
