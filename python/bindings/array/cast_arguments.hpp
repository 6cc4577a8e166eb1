// The arguments `casting`, `scale`, `bias` and `saturate`, as the core takes them.
#pragma once

#include "array/array.hpp"
#include "copy/cast_options.hpp"

namespace usm::py {

class CastArguments {
 public:
  // An argument that was not given is invalid.
  CastArguments(nb::handle casting, nb::handle scale, nb::handle bias, nb::handle saturate);
  CastArguments(const CastArguments&) = delete;
  CastArguments& operator=(const CastArguments&) = delete;

  // Borrows the scale and the bias from this object.
  CastOptions options() const {
    return {casting_, saturate_, scale_ ? &*scale_ : nullptr, bias_ ? &*bias_ : nullptr};
  }

 private:
  Casting casting_ = Casting::no;
  bool saturate_ = false;
  std::array<double, 2> numbers_{};  // what the two arrays view, if they are Python's floats
  std::optional<Array> scale_;
  std::optional<Array> bias_;
};

}  // namespace usm::py
