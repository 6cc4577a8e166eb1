cmake_minimum_required(VERSION 3.20)
project(planes LANGUAGES CXX)

find_package(usmem REQUIRED)
add_executable(planes planes.cpp)
target_link_libraries(planes PRIVATE usmem::usmem)
