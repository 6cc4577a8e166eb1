// NVRTC, found and loaded at first use.
#pragma once

#include <string>
#include <string_view>

namespace usm::cuda {

bool has_compiler();
// Throws USMEM_ERROR_UNSUPPORTED with what to install, as the rest do.
void require_compiler();
// "NVRTC 13.0"
std::string compiler_name();
// For `usmem doctor`: which NVRTC is used, or what to install. Never throws for want of one.
std::string compiler_notes();

// A cubin for the architecture, or PTX where NVRTC is older than the card.
std::string compile(std::string_view source, std::string_view options, int architecture);

}  // namespace usm::cuda
