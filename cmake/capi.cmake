# The C interface: a thin library over the runtime, which exports nothing but usmem_ functions.
file(GLOB usmem_capi_sources CONFIGURE_DEPENDS src/capi/*.cpp)
set(usmem_exports "${PROJECT_SOURCE_DIR}/src/capi/exports.map")

add_library(usmem SHARED ${usmem_capi_sources})
add_library(usmem::usmem ALIAS usmem)
target_include_directories(usmem PUBLIC
  "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>" $<INSTALL_INTERFACE:include>)
# For <usmem/usmem.hpp>. In a folder that has not enabled C++, a bare cxx_std_20 is an error: always
# in CMake 3.20, and in later ones if another folder has enabled it.
target_compile_features(usmem INTERFACE "$<$<BOOL:$<CXX_COMPILER_ID>>:cxx_std_20>")
target_compile_definitions(usmem PRIVATE USMEM_VERSION_TEXT="${PROJECT_VERSION}")
target_compile_options(usmem PRIVATE -fno-semantic-interposition -fno-plt)
target_link_options(usmem PRIVATE "LINKER:--version-script=${usmem_exports}")
target_link_libraries(usmem PRIVATE usmem_runtime $<BUILD_INTERFACE:usmem_warnings>)
set_target_properties(usmem PROPERTIES SOVERSION 1 LINK_DEPENDS "${usmem_exports}")

# `usmem bench` finds it beside the runtime.
if(USMEM_PYTHON)
  add_executable(usmem_allocation_bench tools/allocation_bench.cpp)
  target_link_libraries(usmem_allocation_bench PRIVATE usmem usmem_warnings)
endif()
