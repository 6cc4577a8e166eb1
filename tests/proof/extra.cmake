file(GLOB fuzz_targets CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/fuzz/*.cpp)
list(FILTER fuzz_targets EXCLUDE REGEX libfuzzer.cpp$)
target_sources(test_proof PRIVATE ${fuzz_targets})

if(USMEM_SANITIZE MATCHES fuzzer-no-link)
  add_executable(usmem_fuzz ${fuzz_targets} ${CMAKE_CURRENT_LIST_DIR}/fuzz/libfuzzer.cpp)
  target_include_directories(usmem_fuzz PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(usmem_fuzz PRIVATE usmem_runtime usmem_warnings -fsanitize=fuzzer)
endif()
