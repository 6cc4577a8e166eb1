# One layout for a system prefix and for the wheel, whose prefix is the package's folder.
set_target_properties(usmem_runtime PROPERTIES INSTALL_RPATH "$ORIGIN")
install(TARGETS usmem_runtime LIBRARY DESTINATION lib COMPONENT native)
install(DIRECTORY include/usmem DESTINATION include COMPONENT native)

if(SKBUILD)
  set_target_properties(_usmem PROPERTIES INSTALL_RPATH "$ORIGIN/lib")
  install(TARGETS _usmem LIBRARY DESTINATION . COMPONENT python)
endif()
