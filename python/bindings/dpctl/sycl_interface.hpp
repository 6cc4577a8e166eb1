// __sycl_usm_array_interface__, both ways.
#pragma once

#include "memory/array.hpp"
#include "support/common.hpp"

namespace usm::py {

// What to make of the Boolean in 'data', which has opposite meanings in the wild.
enum class DataFlag : uint8_t {
  ignored,
  true_is_readonly,  // unless the object is a memory object of dpctl's, where it means writable
};

// A checked view that keeps `object` alive, or nothing if it has no such attribute. The view's
// memory spans the lowest to the highest element. A bad interface is a ValueError naming the key.
std::optional<Array> view_sycl_interface(nb::handle object, DataFlag flag);

// Waits for pending work, since the interface carries no ordering. `flag` is the Boolean in
// 'data'. Throws USMEM_ERROR_EXCHANGE for an array that the interface cannot describe, and raises
// AttributeError for memory that has no address.
nb::dict make_sycl_interface(const Array& array, bool flag);

// Raises that AttributeError.
void require_address(const Memory& memory);

}  // namespace usm::py
