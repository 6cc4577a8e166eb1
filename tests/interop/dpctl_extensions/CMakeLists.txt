# Builds the C extension as a project written for dpctl would.
cmake_minimum_required(VERSION 3.20)
project(c_extension LANGUAGES C)

find_package(Dpctl REQUIRED)
Python_add_library(c_extension MODULE WITH_SOABI c_extension.c)
target_compile_options(c_extension PRIVATE -Wall -Werror)
target_include_directories(c_extension PRIVATE ${Dpctl_INCLUDE_DIRS})
target_link_directories(c_extension PRIVATE ${Dpctl_INCLUDE_DIR}/..)
target_link_libraries(c_extension PRIVATE DPCTLSyclInterface)
