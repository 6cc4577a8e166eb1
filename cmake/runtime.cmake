# The runtime: one copy per process, shared by the C library and the Python extension.
# Its C++ symbols are private to those two.
find_package(Threads REQUIRED)

file(GLOB_RECURSE usmem_runtime_sources CONFIGURE_DEPENDS src/*.cpp
  backends/builtin/*.cpp backends/testdev/*.cpp backends/cuda/*.cpp backends/opencl/*.cpp)
list(FILTER usmem_runtime_sources EXCLUDE REGEX "/src/capi/(dpctl/)?[^/]*$")

add_library(usmem_runtime SHARED ${usmem_runtime_sources})
target_include_directories(usmem_runtime PUBLIC
  "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include;${PROJECT_SOURCE_DIR}/src>"
  "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/backends>")
target_compile_options(usmem_runtime PRIVATE -fno-semantic-interposition -fno-plt)
target_link_options(usmem_runtime PRIVATE LINKER:-Bsymbolic-functions)
target_link_libraries(usmem_runtime PRIVATE
  $<BUILD_INTERFACE:usmem_warnings> Threads::Threads ${CMAKE_DL_LIBS})
target_compile_definitions(usmem_runtime PRIVATE USMEM_BUILD_VERSION="${PROJECT_VERSION}")
# A fused multiply-add would round once where a conversion rounds twice. Conversions run with traps
# masked, and the compiler must know that to turn their choices into vector blends.
set_source_files_properties(src/copy/host/convert/steps.cpp PROPERTIES
  COMPILE_OPTIONS "-ffp-contract=off;-fno-trapping-math;-Wno-psabi")
