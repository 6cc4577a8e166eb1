// Opens and adopts contexts.
#pragma once

#include "objects.hpp"

namespace usm::sycl_be {

// A new reference.
Context* context_of(const sycl::context& native);

void open_context(const Handle* devices, size_t count, uint32_t flags, Handle* out);
usmem_be_value query_context(const Context& context, std::string_view key);

}  // namespace usm::sycl_be
