include(${PROJECT_SOURCE_DIR}/tests/on_opencl.cmake)
usmem_test_on_opencl(${name} --gtest_filter=*opencl*)
