# Defines usmem::usmem, for C and C++. It builds C++ sources as C++20 or later.
include("${CMAKE_CURRENT_LIST_DIR}/usmem-targets.cmake")
