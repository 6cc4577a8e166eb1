# Where there is no toolkit, NVRTC comes from the wheel that `make test` installs.
set_property(TARGET test_kernels APPEND PROPERTY BUILD_RPATH
  ${PROJECT_BINARY_DIR}/cuda-wheels/nvidia/cuda_nvrtc/lib)

# Each variant is compiled for each device, which takes minutes; `ctest -j` shares that out.
set(shard_count 6)
set_tests_properties(test_kernels PROPERTIES
  ENVIRONMENT "GTEST_TOTAL_SHARDS=${shard_count};GTEST_SHARD_INDEX=0")
math(EXPR last_shard "${shard_count} - 1")
foreach(shard RANGE 1 ${last_shard})
  add_test(NAME test_kernels_${shard} COMMAND test_kernels)
  set_tests_properties(test_kernels_${shard} PROPERTIES
    ENVIRONMENT "GTEST_TOTAL_SHARDS=${shard_count};GTEST_SHARD_INDEX=${shard}")
endforeach()

# Oclgrind reports a race or a stray access on stderr, and leaves the exit status alone.
find_file(USMEM_OCLGRIND_ICD liboclgrind-rt-icd.so PATHS /usr/lib /usr/local/lib PATH_SUFFIXES oclgrind)
if(USMEM_OCLGRIND_ICD)
  set(vendors ${CMAKE_CURRENT_BINARY_DIR}/oclgrind_vendors)
  file(WRITE ${vendors}/oclgrind.icd "${USMEM_OCLGRIND_ICD}\n")
  add_test(NAME test_kernels_oclgrind COMMAND test_kernels
    --gtest_filter=*.EachFormCopiesExactly/opencl:*.RandomLayoutsCopyExactly/opencl:*.EachFormConvertsExactly/opencl:On/Batches.*/opencl:On/IndexedKernels.*/opencl)
  set(environment OCL_ICD_VENDORS=${vendors}/ OCL_ICD_FILENAMES= USMEM_TEST_KERNEL_CASES=20
    USMEM_TEST_KERNEL_BYTES=24000
    OCLGRIND_DATA_RACES=1 OCLGRIND_UNIFORM_WRITES=1 OCLGRIND_CHECK_API=1
    OCLGRIND_LOCAL_MEM_SIZE=49152)
  set_tests_properties(test_kernels_oclgrind PROPERTIES ENVIRONMENT "${environment}"
    FAIL_REGULAR_EXPRESSION "data race|Invalid|Unaligned|divergence|Oclgrind -|OCLGRIND|SKIPPED")
else()
  add_test(NAME test_kernels_oclgrind
    COMMAND sh -c "echo Oclgrind is not installed; test \"$CI\" != true && exit 77")
  set_tests_properties(test_kernels_oclgrind PROPERTIES SKIP_RETURN_CODE 77)
endif()
