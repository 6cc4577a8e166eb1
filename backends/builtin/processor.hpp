// What the built-in CPU device says of itself.
#pragma once

#include <usmem/backend.h>

#include <string_view>

namespace usm::builtin {

// Answers a device key of <usmem/backend.h>, or throws USMEM_ERROR_UNSUPPORTED.
usmem_be_value describe_processor(std::string_view key);

}  // namespace usm::builtin
