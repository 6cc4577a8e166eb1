// Reads a caller's usmem_conversion.
#pragma once

#include "capi/handles.hpp"
#include "copy/cast_options.hpp"

namespace usm::capi {

class GivenConversion {
 public:
  // `given` may be null. Its lists must outlive this object, and this object its options.
  GivenConversion(const usmem_conversion* given, const Layout& dst);

  CastOptions options() const {
    return {casting_, saturate_, scale_ ? &*scale_ : nullptr, bias_ ? &*bias_ : nullptr};
  }

 private:
  Casting casting_ = Casting::no;
  bool saturate_ = false;
  std::optional<Array> scale_;
  std::optional<Array> bias_;
};

}  // namespace usm::capi
