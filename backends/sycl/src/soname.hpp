// SYCL objects cannot pass between runtimes of different sonames, and a capsule does not say which
// runtime made it. So the plug-in works only while the process holds no other.
#pragma once

namespace usm::sycl_be {

// Throws USMEM_ERROR_EXCHANGE, naming both, if a libsycl of another soname than ours is loaded.
void require_one_runtime();

}  // namespace usm::sycl_be
