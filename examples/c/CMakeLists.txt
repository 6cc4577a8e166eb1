cmake_minimum_required(VERSION 3.20)
project(transpose LANGUAGES C)

find_package(usmem REQUIRED)
add_executable(transpose transpose.c)
target_link_libraries(transpose PRIVATE usmem::usmem)
