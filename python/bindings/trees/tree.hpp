// A nest of containers, taken apart into its arrays and put together again around others.
#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "array/array.hpp"
#include "trees/containers.hpp"

namespace usm::py {

inline constexpr size_t deepest_tree = 1000;

// The array that a leaf is, if it is one. Bytes, numbers and NumPy's scalars are not.
std::optional<Array> array_of_leaf(nb::handle leaf);

// Each object is visited once, however many containers hold it.
class Tree {
 public:
  // Throws USMEM_ERROR_INVALID_VALUE if it contains itself or is nested past deepest_tree. The
  // error for an array that cannot be read names its path.
  explicit Tree(nb::handle root);

  std::span<const Array> arrays() const { return arrays_; }
  // Where the array was first met, such as tree['layers'][0].weight.
  std::string path_of(size_t array) const { return path_to(array_origins_[array]); }
  // The same containers, with one replacement for each array. Call it once.
  nb::object rebuilt(std::span<const nb::object> replacements);

 private:
  static constexpr size_t no_parent = SIZE_MAX;
  struct Origin {
    size_t parent = no_parent;
    size_t slot = 0;
  };
  struct Part {
    bool is_array;
    size_t index;
  };
  struct Branch {
    Container container;
    Origin origin;
    std::vector<std::pair<size_t, Part>> parts;  // by slot; what passes through has none
    size_t height = 0;                           // 0 while it is being visited
    bool holds_arrays = false;                   // at any depth
    nb::object result;
  };

  std::optional<Part> visit(nb::handle object, Origin origin, size_t depth);
  Part visit_branch(Container container, Origin origin, size_t depth);
  std::optional<Part> visit_leaf(nb::handle object, Origin origin);
  void check_depth(size_t depth, Origin origin) const;
  std::string path_to(Origin origin) const;

  nb::object root_;
  std::optional<Part> root_part_;
  std::vector<Branch> branches_;
  std::vector<size_t> children_first_;  // of branches_
  std::vector<Array> arrays_;
  std::vector<Origin> array_origins_;
  std::unordered_map<PyObject*, Part> visited_;  // the branches keep these objects alive
};

// Call inside a catch block. Throws the same error again, with `name` at the start of its message,
// or in a note if it is another library's.
[[noreturn]] void rethrow_naming(const std::string& name);

}  // namespace usm::py
