# The extension module. In the build tree, PYTHONPATH=<build>/python gives the whole package.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module
  ${SKBUILD_SABI_COMPONENT})
if(NOT nanobind_DIR)
  execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir
    OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
endif()
find_package(nanobind CONFIG REQUIRED)

set(usmem_package_dir "${CMAKE_CURRENT_BINARY_DIR}/usmem")

# The stubs are the one source of the module's signatures and docstrings.
file(GLOB usmem_stubs CONFIGURE_DEPENDS usmem/_usmem/*.pyi)
set(usmem_stub "${usmem_package_dir}/_usmem.pyi")
set(usmem_descriptions "${CMAKE_CURRENT_BINARY_DIR}/descriptions.inc")
add_custom_command(OUTPUT "${usmem_stub}" "${usmem_descriptions}"
  COMMAND "${Python_EXECUTABLE}" read_stubs.py usmem/_usmem
    --stub "${usmem_stub}" --table "${usmem_descriptions}"
  DEPENDS read_stubs.py ${usmem_stubs}
  WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}" VERBATIM)

file(GLOB_RECURSE usmem_binding_sources CONFIGURE_DEPENDS bindings/*.cpp)
# pip's -Cwheel.py-api=cp312 asks for the stable ABI. Before 3.12, nanobind would need a package of
# its own at run time.
if(SKBUILD_SABI_COMPONENT)
  set(usmem_abi STABLE_ABI)
else()
  set(usmem_abi FREE_THREADED)
endif()
nanobind_add_module(_usmem ${usmem_abi} NOMINSIZE NB_SUPPRESS_WARNINGS NB_DOMAIN usmem
  ${usmem_binding_sources} "${usmem_descriptions}")
target_include_directories(_usmem PRIVATE bindings)
# As a system folder, so that clang-tidy leaves the generated table alone.
target_include_directories(_usmem SYSTEM PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
target_compile_options(_usmem PRIVATE -fno-plt)
# For daemon_threads.cpp.
target_link_options(_usmem PRIVATE LINKER:--wrap=__gxx_personality_v0)
target_compile_definitions(_usmem PRIVATE USMEM_VERSION_TEXT="${PROJECT_VERSION}")
target_link_libraries(_usmem PRIVATE usmem_runtime usmem_warnings)
set_target_properties(_usmem PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${usmem_package_dir}")
install(FILES "${usmem_stub}" DESTINATION . COMPONENT python)

# Links, not copies, so that an edit to the Python source needs no build.
file(MAKE_DIRECTORY "${usmem_package_dir}")
file(GLOB usmem_package_entries CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}/usmem"
  usmem/*)
list(REMOVE_ITEM usmem_package_entries __pycache__ _usmem)
foreach(entry IN LISTS usmem_package_entries)
  file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}/usmem/${entry}" "${usmem_package_dir}/${entry}"
    SYMBOLIC)
endforeach()
