// Reading Arrow's PyCapsule interface: arrays, and streams of them.
#pragma once

#include "array/array.hpp"

namespace usm::py {

bool has_arrow_array(nb::handle object);
// Whether it gives a stream and has a length. One without is a reader, which reading uses up.
bool has_arrow_chunks(nb::handle object);

// Nothing if the object gives no array.
std::optional<Array> view_arrow_array(nb::handle object);
// For an object with chunks. Nothing unless it is one chunk of plain numbers.
std::optional<Array> view_arrow_chunk(nb::handle object);

// Throws MissingValues if the object's chunks or array hold a null.
void refuse_arrow_nulls(nb::handle object);

}  // namespace usm::py
