// The arguments `casting`, `scale`, `bias` and `saturate`, as the core takes them.
#pragma once

#include "array/array.hpp"
#include "copy/cast_options.hpp"

namespace usm::py {

Casting casting_from(nb::handle argument);

class CastArguments {
 public:
  CastArguments(Casting casting, nb::handle scale, nb::handle bias, nb::handle saturate);

  // Borrows the scale and the bias from this object.
  CastOptions options() const {
    return {casting_, saturate_, scale_ ? &*scale_ : nullptr, bias_ ? &*bias_ : nullptr};
  }

 private:
  Casting casting_;
  bool saturate_;
  std::optional<Array> scale_;
  std::optional<Array> bias_;
};

}  // namespace usm::py
