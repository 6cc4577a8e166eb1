cmake_minimum_required(VERSION 3.20)
project(byte_tools LANGUAGES CXX)

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
execute_process(COMMAND "${Python_EXECUTABLE}" -m usmem --cmakedir
  OUTPUT_VARIABLE usmem_DIR OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)
find_package(usmem REQUIRED)

nanobind_add_module(byte_tools byte_tools.cpp)
target_link_libraries(byte_tools PRIVATE usmem::usmem)
