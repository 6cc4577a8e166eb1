# Defines usmem::usmem, for C and C++. <usmem/usmem.hpp> needs C++20.
include("${CMAKE_CURRENT_LIST_DIR}/usmem-targets.cmake")
