# The SYCL plug-in. It needs the runtime's headers and library, but no SYCL compiler.
cmake_minimum_required(VERSION 3.20)
project(usmem_sycl LANGUAGES CXX)

option(USMEM_TESTS "Build the plug-in's own tests" OFF)
option(USMEM_WERROR "Treat compiler warnings as errors" OFF)
set(USMEM_SYCL_ROOT "" CACHE PATH "The SYCL runtime's prefix; by default that of intel-sycl-rt")

set(root ${USMEM_SYCL_ROOT})
if(NOT root)
  find_package(Python COMPONENTS Interpreter REQUIRED)
  execute_process(
    COMMAND ${Python_EXECUTABLE} -c [[
from importlib.metadata import files
header = next(f for f in files("intel-sycl-rt") if f.match("include/sycl/sycl.hpp"))
print(header.locate().resolve().parents[2])]]
    OUTPUT_VARIABLE root OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
endif()
if(NOT EXISTS "${root}/include/sycl/sycl.hpp" OR NOT EXISTS "${root}/lib/libsycl.so")
  message(FATAL_ERROR "No SYCL runtime was found in '${root}'. Run `pip install intel-sycl-rt`, "
    "or set USMEM_SYCL_ROOT to the folder that holds include/sycl and lib/libsycl.so.")
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# Laid out as the installed package, so that the build folder can go on PYTHONPATH.
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/usmem_sycl)
configure_file(__init__.py usmem_sycl/__init__.py COPYONLY)

include_directories(.. ../../include)
include_directories(SYSTEM ${root}/include)
add_compile_definitions(SYCL_DISABLE_FSYCL_SYCLHPP_WARNING)
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers
  $<$<BOOL:${USMEM_WERROR}>:-Werror>
  -Wno-deprecated-declarations)  # dpctl's properties include some that SYCL has deprecated
link_libraries(${CMAKE_DL_LIBS})

# What usmem opens. It loads the second library, and libsycl with it, only if that is safe.
add_library(usmem_sycl MODULE src/gate.cpp src/soname.cpp)

# One translation unit, because the SYCL headers take most of the compiler's time.
add_library(usmem_sycl_table MODULE
  src/beneath.cpp src/contexts.cpp src/device_info.cpp src/devices.cpp src/memory.cpp
  src/programs.cpp src/queues.cpp src/soname.cpp src/sycl_source.cpp src/table.cpp
  ../opencl/api.cpp ../opencl/program.cpp)
set_target_properties(usmem_sycl_table PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_link_libraries(usmem_sycl_table PRIVATE ${root}/lib/libsycl.so)

# pip puts the runtime in the lib folder that holds pythonX.Y/site-packages.
set_target_properties(usmem_sycl_table PROPERTIES
  INSTALL_RPATH "$<$<BOOL:${USMEM_SYCL_ROOT}>:${root}/lib:>$ORIGIN/../../..")
install(TARGETS usmem_sycl usmem_sycl_table LIBRARY DESTINATION .)
install(FILES __init__.py DESTINATION .)

if(USMEM_TESTS)
  find_package(GTest REQUIRED)
  enable_testing()
  add_executable(test_sycl_table tests/level_zero_test.cpp tests/table_test.cpp)
  # The plug-in must find the runtime's functions that the tests replace.
  set_target_properties(test_sycl_table PROPERTIES ENABLE_EXPORTS ON UNITY_BUILD ON)
  add_dependencies(test_sycl_table usmem_sycl usmem_sycl_table)
  target_compile_options(test_sycl_table PRIVATE -O0)
  target_compile_definitions(test_sycl_table PRIVATE PLUGIN_PATH="$<TARGET_FILE:usmem_sycl>")
  target_link_libraries(test_sycl_table PRIVATE ${root}/lib/libsycl.so GTest::gtest_main)
  add_test(NAME test_sycl_table COMMAND test_sycl_table)
  if(EXISTS ${root}/lib/libintelocl.so)
    # The wheel of Intel's CPU runtime does not register itself with the OpenCL loader.
    file(WRITE ${PROJECT_BINARY_DIR}/vendors/intel.icd ${root}/lib/libintelocl.so)
    set_tests_properties(test_sycl_table PROPERTIES
      ENVIRONMENT OCL_ICD_VENDORS=${PROJECT_BINARY_DIR}/vendors/)
  endif()
endif()
