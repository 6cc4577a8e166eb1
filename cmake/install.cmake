# One layout for a system prefix and for the wheel, whose prefix is the package's folder.
# Every path is relative, so an installed tree can be moved.
include(CMakePackageConfigHelpers)

set_target_properties(usmem_runtime usmem PROPERTIES INSTALL_RPATH "$ORIGIN")
set_target_properties(usmem_runtime PROPERTIES EXPORT_NAME private_runtime)
install(TARGETS usmem_runtime usmem EXPORT usmem LIBRARY DESTINATION lib COMPONENT native)
install(DIRECTORY include/usmem DESTINATION include COMPONENT native)

install(EXPORT usmem FILE usmem-targets.cmake NAMESPACE usmem::
  DESTINATION lib/cmake/usmem COMPONENT native)
write_basic_package_version_file(usmem-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/usmem-config.cmake "${PROJECT_BINARY_DIR}/usmem-config-version.cmake"
  DESTINATION lib/cmake/usmem COMPONENT native)
configure_file(cmake/usmem.pc.in usmem.pc @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/usmem.pc" DESTINATION lib/pkgconfig COMPONENT native)

if(SKBUILD)
  # Importing usmem loads the C library, so other extension modules need no path to it.
  target_link_libraries(_usmem PRIVATE
    -Wl,--push-state,--no-as-needed usmem -Wl,--pop-state)
  set_target_properties(_usmem PROPERTIES INSTALL_RPATH "$ORIGIN/lib")
  install(TARGETS _usmem LIBRARY DESTINATION . COMPONENT python)
  set_target_properties(usmem_allocation_bench PROPERTIES INSTALL_RPATH "$ORIGIN")
  install(TARGETS usmem_allocation_bench RUNTIME DESTINATION lib COMPONENT python)
endif()
