include(${PROJECT_SOURCE_DIR}/tests/on_opencl.cmake)
# test_opencl checks that each of these setups gives a device with the memory asked for.
usmem_test_on_opencl(${name} --gtest_filter=*opencl*)
