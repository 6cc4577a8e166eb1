// Copies straight from source to destination along one axis, with a loop that suits its strides.
#pragma once

#include "copy/host/engines.hpp"

namespace usm::hostcopy {

// Touches no byte outside the cells, and has almost nothing to set up.
class Lines {
 public:
  // The copy has at least one axis. `copy()` is the same copy, with the axis of the lines last.
  explicit Lines(const CellCopy& copy);

  const CellCopy& copy() const { return copy_; }
  // Whether the loop moves whole vectors, so that no other engine is quicker within the cache.
  bool is_vectorised() const { return form_ == Form::repeated || form_ == Form::permuted; }
  // One line of `cells` for each index of `rows`.
  void move(char* dst, const char* src, Axis rows, int64_t cells) const;

 private:
  enum class Form : uint8_t { cells, repeated, permuted, gathered };
  using CellLoop = void (*)(char* dst, const char* src, Axis rows, Axis along, int64_t cell);

  Form choose_form();
  void choose_loop_axis();

  CellCopy copy_;
  int64_t swap_unit_;
  Form form_;
  CellLoop cell_loop_;
  Window window_{};
};

}  // namespace usm::hostcopy
