# What extensions that are written for dpctl build against: sdk, and the DPCTL functions.
# The library's soname is its own, so that it never stands in for dpctl's in a process with both.
set(usmem_sdk "${PROJECT_SOURCE_DIR}/sdk")
set(usmem_dpctl_exports "${PROJECT_SOURCE_DIR}/src/capi/dpctl/exports.map")
file(GLOB usmem_dpctl_sources CONFIGURE_DEPENDS src/capi/dpctl/*.cpp)

add_library(usmem_dpctl SHARED ${usmem_dpctl_sources})
target_include_directories(usmem_dpctl PRIVATE "${usmem_sdk}/dpctl/include")
target_link_options(usmem_dpctl PRIVATE "LINKER:--version-script=${usmem_dpctl_exports}")
target_link_libraries(usmem_dpctl PRIVATE usmem usmem_runtime usmem_warnings)
set_target_properties(usmem_dpctl PROPERTIES SOVERSION 1 LINK_DEPENDS "${usmem_dpctl_exports}"
  INSTALL_RPATH "$ORIGIN:$ORIGIN/lib:$ORIGIN/../../lib")
target_include_directories(_usmem PRIVATE "${usmem_sdk}/dpctl/include")
add_dependencies(_usmem usmem_dpctl)

# The linker asks for the first name, and the loader for the second. Build scripts also look beside
# dpctl.__file__, which is usmem's. A linker script would do there, but abi3audit refuses one.
set(usmem_package "${PROJECT_BINARY_DIR}/python/usmem")
set(usmem_dpctl_names sdk/dpctl/libDPCTLSyclInterface.so sdk/dpctl/libusmem_dpctl.so.1
  libDPCTLSyclInterface.so libusmem_dpctl.so.1)

# The build tree has the installed layout, in links.
file(GLOB_RECURSE usmem_sdk_files CONFIGURE_DEPENDS RELATIVE "${usmem_sdk}" "${usmem_sdk}/*")
foreach(name IN LISTS usmem_sdk_files)
  cmake_path(GET name PARENT_PATH folder)
  file(MAKE_DIRECTORY "${usmem_package}/sdk/${folder}")
  file(CREATE_LINK "${usmem_sdk}/${name}" "${usmem_package}/sdk/${name}" SYMBOLIC)
endforeach()
file(CREATE_LINK "${PROJECT_SOURCE_DIR}/include/usmem" "${usmem_package}/sdk/dpctl/include/usmem"
  SYMBOLIC)
foreach(name IN LISTS usmem_dpctl_names)
  file(CREATE_LINK "${PROJECT_BINARY_DIR}/libusmem_dpctl.so.1" "${usmem_package}/${name}" SYMBOLIC)
endforeach()

# dpctl has a header for each subject, and an extension may include those one by one.
set(usmem_dpctl_parts service utils vector error_handler_type sycl_enum_types sycl_device_manager
  sycl_platform_manager)
foreach(subject context device device_selector event kernel kernel_bundle platform queue usm)
  list(APPEND usmem_dpctl_parts sycl_${subject}_interface)
endforeach()
list(TRANSFORM usmem_dpctl_parts REPLACE ".+"
  "${usmem_package}/sdk/dpctl/include/syclinterface/dpctl_\\0.h")
foreach(header IN LISTS usmem_dpctl_parts)
  file(CONFIGURE OUTPUT "${header}" CONTENT "#include \"../dpctl_sycl_interface.h\"\n")
endforeach()

if(SKBUILD)
  install(FILES ${usmem_dpctl_parts} DESTINATION sdk/dpctl/include/syclinterface COMPONENT python)
  install(TARGETS usmem_dpctl LIBRARY DESTINATION lib COMPONENT python NAMELINK_SKIP)
  install(DIRECTORY sdk DESTINATION . COMPONENT python)
  # Under the switch, usmem.get_include() is dpctl.get_include().
  install(DIRECTORY include/usmem DESTINATION sdk/dpctl/include COMPONENT python)
  # A wheel has no links.
  install(CODE "set(names ${usmem_dpctl_names})" COMPONENT python)
  install(CODE [[
    set(prefix "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}")
    foreach(name IN LISTS names)
      configure_file("${prefix}/lib/libusmem_dpctl.so.1" "${prefix}/${name}" COPYONLY)
    endforeach()]] COMPONENT python)
endif()
