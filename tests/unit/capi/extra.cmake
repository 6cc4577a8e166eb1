target_link_libraries(test_capi PRIVATE usmem)
set_tests_properties(test_capi PROPERTIES ENVIRONMENT USMEM_BACKENDS=builtin,cuda,opencl,test)
