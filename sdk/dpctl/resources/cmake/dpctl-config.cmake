# find_package(Dpctl), for usmem standing in. It sets Dpctl_INCLUDE_DIR, Dpctl_INCLUDE_DIRS and
# Dpctl_VERSION, which is that of the dpctl whose interface this is.
get_filename_component(Dpctl_INCLUDE_DIR "${CMAKE_CURRENT_LIST_DIR}/../../include" ABSOLUTE)
set(Dpctl_INCLUDE_DIRS "${Dpctl_INCLUDE_DIR}")
set(Dpctl_VERSION 0.22.1)

# Projects count on dpctl's file to find Python for them.
if(NOT TARGET Python::Module)
  find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
endif()
