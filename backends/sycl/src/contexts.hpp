// Opens and adopts contexts.
#pragma once

#include "objects.hpp"

namespace usm::sycl_be {

// A new reference.
Context* context_of(const sycl::context& native);

// Null unless the context has several devices.
std::shared_ptr<Context> describe_if_wide(const sycl::context& native);
// The device of a device or shared allocation of the context.
Device* owner_of(const Context& context, const void* pointer);

void open_context(const Handle* devices, size_t count, uint32_t flags, Handle* out);
usmem_be_value query_context(const Context& context, std::string_view key);

}  // namespace usm::sycl_be
