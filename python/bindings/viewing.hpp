// Views any Python object that speaks an exchange protocol.
#pragma once

#include "array.hpp"

namespace usm::py {

// A view that keeps the object's memory alive, or nothing if it speaks no protocol. Never copies.
std::optional<Array> try_view(nb::handle object);

// One protocol: nothing if the object does not speak it.
using Viewer = std::optional<Array> (*)(nb::handle);
// For a library with no standard protocol; it is asked first. Add it while binding.
void add_viewer(Viewer viewer);

std::optional<Array> view_dlpack(nb::handle object);
std::optional<Array> view_exchange_table(nb::handle object);
std::optional<Array> view_arrow(nb::handle object);
std::optional<Array> view_cuda_interface(nb::handle object);
std::optional<Array> view_array_interface(nb::handle object);
std::optional<Array> view_buffer(nb::handle object);

// What __cuda_array_interface__ says of the object; nothing if it has none to give.
std::optional<bool> cuda_interface_is_readonly(nb::handle object);

}  // namespace usm::py
