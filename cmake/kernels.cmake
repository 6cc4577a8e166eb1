# Joins the device kernels into one source, and embeds it in the runtime as a string.
set(usmem_kernel_source "")
foreach(name dialect.cl parameters.h common.cl arithmetic.cl numbers.cl converting.cl
    planes.cl staggered.cl
    gather.cl rows.cl channels.cl transpose.cl tile.cl convert_blocks.cl convert_transpose.cl
    indexed_parameters.h indexed.cl index_scans.cl batch.cl)
  set(path ${PROJECT_SOURCE_DIR}/kernels/${name})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  file(READ ${path} text)
  string(APPEND usmem_kernel_source "R\"kernel(#line 1 \"${name}\"\n${text})kernel\"\n")
endforeach()
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/kernel_source.inc
  CONTENT "@usmem_kernel_source@" @ONLY)
target_include_directories(usmem_runtime PRIVATE ${PROJECT_BINARY_DIR}/generated)
