// Reads the arguments of a call for which nanobind's matching would cost more than the work.
#pragma once

#include <algorithm>
#include <array>

#include "support/common.hpp"

namespace usm::py {

// The first `Required` parameters may come by position or by name; the rest are optional keywords.
template <size_t Required, size_t Count>
class Signature {
 public:
  // In the order of the parameters. One that was not given is invalid.
  using Arguments = std::array<nb::handle, Count>;

  // Call it while binding.
  void name(const char* function, const std::array<const char*, Count>& parameters) {
    function_ = function;
    std::ranges::transform(parameters, names_.begin(), intern);
  }

  // From those of a METH_FASTCALL | METH_KEYWORDS function.
  Arguments read(PyObject* const* args, Py_ssize_t positional, PyObject* keywords) const {
    if (positional > Py_ssize_t{Required}) {
      fail(USMEM_ERROR_INVALID_TYPE, function_, "() takes ", Required,
           " positional arguments, not ", positional, "; give the others by name");
    }
    Arguments given;
    for (Py_ssize_t index = 0; index < Py_ssize_t{Required}; ++index) {
      if (index < positional) given[index] = args[index];
    }
    for (Py_ssize_t index = 0; keywords && index < tuple_size(keywords); ++index) {
      PyObject* keyword = tuple_item(keywords, index);
      const size_t place = place_of(keyword);
      if (place == Count || given[place].is_valid()) {
        fail(USMEM_ERROR_INVALID_TYPE, function_, "() got an unexpected or repeated argument ",
             short_repr(keyword));
      }
      given[place] = args[positional + index];
    }
    for (size_t index = 0; index < Required; ++index) {
      if (given[index].is_valid()) continue;
      fail(USMEM_ERROR_INVALID_TYPE, function_, "() needs the argument ",
           short_repr(names_[index]));
    }
    return given;
  }

 private:
  size_t place_of(PyObject* keyword) const {
    // Names in source code are interned, so the second search is rare.
    auto found = std::ranges::find(names_, keyword);
    if (found == names_.end()) {
      found = std::ranges::find_if(
          names_, [keyword](PyObject* known) { return PyUnicode_Compare(known, keyword) == 0; });
    }
    return found - names_.begin();
  }

  const char* function_ = nullptr;
  std::array<PyObject*, Count> names_{};
};

}  // namespace usm::py
