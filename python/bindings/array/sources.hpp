// What a copy can read: whatever can be viewed, and a FileArray.
#pragma once

#include "array/array.hpp"
#include "memory/file.hpp"

namespace usm::py {

// The region of a FileArray; null for any other object. Reads nothing.
const Array* as_file_array(nb::handle object);

// try_view(), and also a FileArray, which raises if its file is closed or too short. Where
// is_in_file() holds of the result, it has no pointer: give it only to views and to copies.
std::optional<Array> try_source(nb::handle object);

}  // namespace usm::py
