find_package(GTest)
if(NOT GTest_FOUND)
  message(FATAL_ERROR "The C++ tests need GoogleTest: install libgtest-dev and libgmock-dev "
    "(Debian, Ubuntu), gtest-devel and gmock-devel (Fedora), or gtest and gmock (conda).")
endif()

# A program for each subfolder of unit/, one for the conformance suite and one for the proofs.
function(usmem_test_program name folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  if(NOT sources)
    return()
  endif()
  add_executable(${name} ${sources})
  # Tests are compiled far more often than they are run for long.
  target_compile_options(${name} PRIVATE -O0)
  target_include_directories(${name} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(${name} PRIVATE usmem_runtime usmem_warnings GTest::gtest_main)
  add_test(NAME ${name} COMMAND ${name})
  include(${folder}/extra.cmake OPTIONAL)
endfunction()

file(GLOB folders CONFIGURE_DEPENDS LIST_DIRECTORIES true unit/*)
foreach(folder ${folders})
  get_filename_component(part ${folder} NAME)
  usmem_test_program(test_${part} ${folder})
endforeach()
usmem_test_program(test_conformance ${CMAKE_CURRENT_SOURCE_DIR}/conformance)
usmem_test_program(test_proof ${CMAKE_CURRENT_SOURCE_DIR}/proof)
