# A driver for machines without a GPU, on which these tests and the conformance suite run.
file(GLOB fake_cuda_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/fake/*.cpp)
add_library(fake_cuda_parts OBJECT ${fake_cuda_sources})
target_include_directories(fake_cuda_parts PUBLIC ${PROJECT_SOURCE_DIR}/backends)
target_compile_options(fake_cuda_parts PRIVATE -O0)
target_link_libraries(fake_cuda_parts PRIVATE usmem_warnings)
foreach(driver fake_cuda fake_cuda_before_11_3)
  add_library(${driver} SHARED)
  target_link_libraries(${driver} PUBLIC fake_cuda_parts)
endforeach()
target_link_options(fake_cuda_before_11_3 PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_LIST_DIR}/fake/before_11_3.map)

target_link_libraries(test_cuda PRIVATE fake_cuda)
target_compile_definitions(test_cuda PRIVATE FAKE_CUDA_DRIVER="$<TARGET_FILE:fake_cuda>")

# `make test` puts NVIDIA's wheels here, so that the checks need no toolkit.
set(wheels ${PROJECT_BINARY_DIR}/cuda-wheels/nvidia)
target_include_directories(test_cuda SYSTEM PRIVATE
  ${wheels}/cuda_runtime/include ${wheels}/cuda_nvrtc/include)
set_property(TARGET test_cuda APPEND PROPERTY BUILD_RPATH ${wheels}/cuda_nvrtc/lib)
find_path(USMEM_CUDA_HEADERS nvrtc.h PATHS $ENV{CUDA_HOME}/include /usr/local/cuda/include)
if(USMEM_CUDA_HEADERS)
  target_include_directories(test_cuda SYSTEM PRIVATE ${USMEM_CUDA_HEADERS})
endif()

# The fake runs no kernels, so it gets no compiler.
add_test(NAME conformance_on_fake_cuda COMMAND test_conformance)
set_tests_properties(conformance_on_fake_cuda PROPERTIES ENVIRONMENT
  "USMEM_BACKENDS=cuda;USMEM_CUDA_DRIVER=$<TARGET_FILE:fake_cuda>;USMEM_NVRTC=libnvrtc-absent.so")
