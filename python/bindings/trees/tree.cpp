#include "trees/tree.hpp"

#include <algorithm>

#include "array/ndarray.hpp"
#include "array/sources.hpp"
#include "array/viewing.hpp"
#include "base/open_file.hpp"
#include "interop/torch_tensor.hpp"

namespace usm::py {
namespace {

// Bytes have a buffer, and an array's class has its protocols' names, but neither is an array.
bool is_never_an_array(PyObject* value) {
  return value == Py_None || PyLong_Check(value) || PyFloat_Check(value) ||
         PyUnicode_Check(value) || PyBytes_Check(value) || PyByteArray_Check(value) ||
         PyType_Check(value) || PyCapsule_CheckExact(value);
}

// Such as a pandas series or an HDF5 dataset. A table has no one type.
bool is_array_by_conversion(nb::handle leaf) {
  return converts_itself(leaf) && !is_numpy_scalar(leaf) &&
         (optional_attribute(leaf, "dtype").is_valid() ||
          (is_chunked_column(leaf) && optional_attribute(leaf, "null_count").is_valid() &&
           !optional_attribute(leaf, "columns").is_valid()));
}

}  // namespace

std::optional<Array> array_of_leaf(nb::handle leaf) {
  if (is_never_an_array(leaf.ptr())) return std::nullopt;
  if (is_torch_tensor(leaf)) return try_source(without_gradient(leaf));
  if (std::optional<Array> array = try_source(leaf)) return array;
  return is_array_by_conversion(leaf) ? std::optional(convert(leaf)) : std::nullopt;
}

void rethrow_naming(const std::string& name) {
  try {
    throw;
  } catch (const FileError&) {
    throw;  // it names its file
  } catch (const Error& error) {
    if (error.status() == USMEM_ERROR_INTERRUPTED) throw;
    fail(error.status(), name, ": ", error.what());
  } catch (const nb::python_error& error) {
    const nb::object add_note = optional_attribute(error.value(), "add_note");
    if (add_note.is_valid()) add_note(make_str("while usmem read " + name));
    throw;
  }
}

Tree::Tree(nb::handle root) : root_(nb::borrow(root)) { root_part_ = visit(root, {}, 0); }

std::optional<Tree::Part> Tree::visit(nb::handle object, Origin origin, size_t depth) {
  if (is_never_an_array(object.ptr())) return std::nullopt;
  if (const auto known = visited_.find(object.ptr()); known != visited_.end()) {
    const Part part = known->second;
    if (part.is_array) return part;
    const Branch& branch = branches_[part.index];
    if (branch.height == 0) {
      fail(USMEM_ERROR_INVALID_VALUE, "the tree contains itself: ", path_to(origin), " is ",
           path_to(branch.origin), "; remove that reference");
    }
    check_depth(depth + branch.height, origin);
    return part;
  }
  std::optional<Container> container = Container::open(object);
  return container ? visit_branch(std::move(*container), origin, depth + 1)
                   : visit_leaf(object, origin);
}

Tree::Part Tree::visit_branch(Container container, Origin origin, size_t depth) {
  check_depth(depth, origin);
  const size_t index = branches_.size();
  visited_.emplace(container.object.ptr(), Part{false, index});
  branches_.push_back({std::move(container), origin, {}, 0, false, {}});
  size_t height = 1;
  for (size_t slot = 0; slot < branches_[index].container.size(); ++slot) {
    const auto part = visit(branches_[index].container.at(slot), {index, slot}, depth);
    if (!part) continue;
    branches_[index].parts.emplace_back(slot, *part);
    if (part->is_array || branches_[part->index].holds_arrays) branches_[index].holds_arrays = true;
    if (!part->is_array) height = std::max(height, branches_[part->index].height + 1);
  }
  branches_[index].height = height;
  children_first_.push_back(index);
  return {false, index};
}

// Not inlined, so that the frames of the recursion hold no array.
[[gnu::noinline]] std::optional<Tree::Part> Tree::visit_leaf(nb::handle object, Origin origin) {
  try {
    std::optional<Array> array = array_of_leaf(object);
    if (!array) return std::nullopt;
    arrays_.push_back(std::move(*array));
  } catch (const std::exception&) {
    rethrow_naming(path_to(origin));
  }
  array_origins_.push_back(origin);
  return visited_[object.ptr()] = {true, arrays_.size() - 1};
}

void Tree::check_depth(size_t depth, Origin origin) const {
  if (depth <= deepest_tree) return;
  fail(USMEM_ERROR_INVALID_VALUE, "the tree is nested more than ", deepest_tree,
       " containers deep, at ", path_to(origin), "; flatten it, or move its parts one by one");
}

std::string Tree::path_to(Origin origin) const {
  constexpr size_t steps_at_each_end = 12;
  std::vector<Origin> steps;
  for (; origin.parent != no_parent; origin = branches_[origin.parent].origin) {
    steps.push_back(origin);
  }
  std::ranges::reverse(steps);
  std::string path = "tree";
  for (size_t at = 0; at < steps.size(); ++at) {
    if (at < steps_at_each_end || at + steps_at_each_end >= steps.size()) {
      path += branches_[steps[at].parent].container.step_to(steps[at].slot);
    } else if (at == steps_at_each_end) {
      path += "...";
    }
  }
  return path;
}

nb::object Tree::rebuilt(std::span<const nb::object> replacements) {
  const auto result_of = [&](Part part) -> const nb::object& {
    return part.is_array ? replacements[part.index] : branches_[part.index].result;
  };
  for (const size_t index : children_first_) {
    Branch& branch = branches_[index];
    // Such as a configuration object, which would lose its class for nothing.
    if (branch.container.kind == Container::Kind::other_mapping && !branch.holds_arrays) {
      branch.result = branch.container.object;
      continue;
    }
    for (const auto& [slot, part] : branch.parts) branch.container.values[slot] = result_of(part);
    try {
      branch.result = branch.container.rebuilt();
    } catch (const std::exception&) {
      rethrow_naming(path_to(branch.origin));
    }
  }
  return root_part_ ? result_of(*root_part_) : root_;
}

}  // namespace usm::py
