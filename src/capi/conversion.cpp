#include "capi/conversion.hpp"

#include "memory/import.hpp"

namespace usm::capi {
namespace {

static_assert(USMEM_CASTING_UNSAFE == static_cast<int>(Casting::unsafe));

// A program built with a later header may run here, as long as it asks for nothing that is new.
void check_conversion_size(const usmem_conversion& given) {
  constexpr size_t most_bytes = 4096;
  if (given.size < sizeof given || given.size > most_bytes) {
    fail(USMEM_ERROR_INVALID_VALUE, "the conversion's 'size' is ", given.size,
         "; set it to sizeof(usmem_conversion)");
  }
  const auto* bytes = reinterpret_cast<const char*>(&given);
  if (std::any_of(bytes + sizeof given, bytes + given.size, [](char byte) { return byte != 0; })) {
    fail(USMEM_ERROR_UNSUPPORTED, "the conversion sets fields beyond the ", sizeof given,
         " bytes that this library knows; leave them zero, or use a later usmem");
  }
}

// Shaped so that it broadcasts along the axis.
std::optional<Array> view_factor(const double* values, size_t count, const char* name, int64_t axis,
                                 const Layout& dst) {
  if (count == 0) return std::nullopt;
  need(values, name);
  Dims shape;
  if (count != 1) {
    const int64_t rank = std::ssize(dst.shape);
    if (axis < -rank || axis >= rank) {
      fail(USMEM_ERROR_INVALID_VALUE, "'", name, "' has ", count, " values for axis ", axis,
           ", but the destination has shape ", to_string(dst.shape));
    }
    shape.resize(axis < 0 ? -axis : rank - axis, 1);
    shape[0] = static_cast<int64_t>(count);
  }
  const Layout layout = dense_layout(shape, sizeof(double));
  return Array{view_host(const_cast<double*>(values), layout.nbytes(), true, {}),
               0,
               layout,
               {Scalar::float64}};
}

}  // namespace

GivenConversion::GivenConversion(const usmem_conversion* given, const Layout& dst) {
  if (given == nullptr) return;
  check_conversion_size(*given);
  if (given->casting < USMEM_CASTING_NO || given->casting > USMEM_CASTING_UNSAFE) {
    fail(USMEM_ERROR_INVALID_VALUE, "'casting' is ", given->casting,
         "; use one of the USMEM_CASTING_ values");
  }
  casting_ = static_cast<Casting>(given->casting);
  saturate_ = given->saturate != 0;
  scale_ = view_factor(given->scale, given->scale_count, "scale", given->axis, dst);
  bias_ = view_factor(given->bias, given->bias_count, "bias", given->axis, dst);
}

}  // namespace usm::capi
