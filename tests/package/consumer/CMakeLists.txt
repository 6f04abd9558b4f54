# A user's project, built against an installed Weave.
cmake_minimum_required(VERSION 3.21)
project(consumer LANGUAGES C)
find_package(weave 0.1 REQUIRED)

add_executable(shared main.c)
target_link_libraries(shared PRIVATE weave::weave)
add_executable(static main.c)
target_link_libraries(static PRIVATE weave::weave_static)
