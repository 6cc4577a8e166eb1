# Runs a test program once for each OpenCL runtime and memory model.
function(usmem_test_on_opencl name)
  if(CMAKE_CROSSCOMPILING)
    add_test(NAME ${name}_on_opencl
      COMMAND sh -c "echo The OpenCL runtimes here are for another processor; exit 77")
    set_tests_properties(${name}_on_opencl PROPERTIES SKIP_RETURN_CODE 77)
    return()
  endif()
  find_package(Python QUIET COMPONENTS Interpreter)
  foreach(setup intel_usm pocl_svm pocl_coarse pocl_buffer oclgrind_buffer)
    string(REPLACE _ ";" runtime_and_memory ${setup})
    add_test(NAME ${name}_${setup} COMMAND bash ${PROJECT_SOURCE_DIR}/tests/on_opencl.sh
      ${runtime_and_memory} "${Python_EXECUTABLE}" $<TARGET_FILE:${name}> ${ARGN})
    # With no device, the filter matches nothing, which GoogleTest counts as a pass.
    set_tests_properties(${name}_${setup} PROPERTIES SKIP_RETURN_CODE 77
      FAIL_REGULAR_EXPRESSION "PASSED  . 0 tests")
  endforeach()
endfunction()
