include(${PROJECT_SOURCE_DIR}/tests/on_opencl.cmake)
# test_opencl checks that each of these setups gives a device with the memory asked for.
usmem_test_on_opencl(${name} --gtest_filter=*opencl*)
# Correct programs must draw no report from the checking mode.
add_test(NAME ${name}_checked COMMAND ${name})
set_tests_properties(${name}_checked PROPERTIES
  ENVIRONMENT USMEM_CHECK=abort FAIL_REGULAR_EXPRESSION "usmem: ")
