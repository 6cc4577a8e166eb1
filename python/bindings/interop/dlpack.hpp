// What DLPack's export and import share.
#pragma once

#include "array/array.hpp"
#include "exchange/dlpack/dlpack.hpp"
#include "support/interpreter.hpp"

namespace usm::py {

template <class Managed>
struct CapsuleNames;
template <>
struct CapsuleNames<dl::LegacyTensor> {
  static constexpr const char* fresh = "dltensor";
  static constexpr const char* used = "used_dltensor";
};
template <>
struct CapsuleNames<dl::VersionedTensor> {
  static constexpr const char* fresh = "dltensor_versioned";
  static constexpr const char* used = "used_dltensor_versioned";
};

inline constexpr const char* exchange_table_attribute = "__dlpack_c_exchange_api__";
inline constexpr const char* exchange_table_capsule = "dlpack_exchange_api";

// The C exchange table of a class, in our major version; else null.
const dl::ExchangeTable* exchange_table_of(nb::handle type);

// A producer's deleter may take the GIL, which no thread of the runtime may do.
template <class Managed>
Owner tensor_owner(Managed& managed) {
  return attached_owner<delete_tensor<Managed>>(&managed);
}

// The place of `self`, an array or a memory object, as dlpack_as() may have changed it.
dl::Place announced_place(nb::handle self, const Array& array);
// A pair of integers; `what` names it in errors.
dl::Place place_from(nb::handle pair, const char* what);

}  // namespace usm::py
