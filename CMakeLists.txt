cmake_minimum_required(VERSION 3.20)
project(usmem VERSION 0.1.0 LANGUAGES C CXX)

option(USMEM_PYTHON "Build the Python extension" OFF)
option(USMEM_TESTS "Build the C++ tests" OFF)
option(USMEM_WERROR "Treat compiler warnings as errors" OFF)
set(USMEM_SANITIZE "" CACHE STRING "Sanitizers, as for -fsanitize=: address,undefined or thread")

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# RPATH and not RUNPATH, which would hide the interpreter's own search path: under conda, importing
# usmem would then load the system's older libstdc++, and PyTorch could no longer be imported.
add_link_options(LINKER:--disable-new-dtags)

if(USMEM_SANITIZE)
  add_compile_options(-fsanitize=${USMEM_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${USMEM_SANITIZE})
endif()

add_library(usmem_warnings INTERFACE)
target_compile_options(usmem_warnings INTERFACE
  -Wall -Wextra -Wno-missing-field-initializers $<$<BOOL:${USMEM_WERROR}>:-Werror>)
if(CMAKE_UNITY_BUILD AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # g++ takes each source of a unity file for a header, where file-local types would be a mistake.
  target_compile_options(usmem_warnings INTERFACE -Wno-subobject-linkage)
endif()

include(cmake/runtime.cmake)
include(cmake/kernels.cmake)
include(cmake/profile_page.cmake)
include(cmake/capi.cmake)
if(USMEM_PYTHON)
  add_subdirectory(python)
  include(cmake/dpctl.cmake)
endif()
include(cmake/install.cmake)
if(USMEM_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
