// Builds SYCL source with the runtime's own compiler.
#pragma once

#include "programs.hpp"

namespace usm::sycl_be {

// `fields` is as <usmem/backend.h> gives it for USMEM_BE_SYCL_SOURCE. A failure carries the log.
Bundle build_sycl(const sycl::context& context, const sycl::device& device,
                  std::string_view fields);

}  // namespace usm::sycl_be
