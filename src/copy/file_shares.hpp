// Hands out moves by their place in their files, cut into parts of about one cost.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "copy/staging/loads.hpp"

namespace usm {

// The bytes of one long run of a file that would take as long.
inline int64_t cost_of(const StagedMove& move) { return move.plan.nbytes() * move.files.slowness; }
// The size of an element in that end itself.
int64_t element_in(const StagedMove& move, Side side);

class FileShares {
 public:
  // The moves outlive this object.
  FileShares(std::span<const StagedMove> moves, int64_t part_cost);

  bool is_finished() const { return move_ == moves_.size(); }
  // One part, and more while they stay within `cost`.
  void take(int64_t cost, std::vector<StagedMove>& parts);

 private:
  StagedMove next_part();

  const int64_t part_cost_;
  std::vector<const StagedMove*> moves_;
  std::vector<int64_t> exact_from_;  // for each of them
  size_t move_ = 0;
  std::optional<Chunks> chunks_;
  int64_t chunk_ = 0;
};

}  // namespace usm
