cmake_minimum_required(VERSION 3.21)
project(consumer LANGUAGES C)
find_package(weave REQUIRED COMPONENTS mpi)

add_executable(shared main.c)
target_link_libraries(shared PRIVATE weave::mpi)
add_executable(static main.c)
target_link_libraries(static PRIVATE weave::mpi_static)
