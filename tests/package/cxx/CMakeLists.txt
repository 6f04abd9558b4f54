# A user's project that has no C compiler enabled, built against an installed Weave.
cmake_minimum_required(VERSION 3.21)
project(consumer LANGUAGES CXX)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_NO_SYSTEM_FROM_IMPORTED ON) # so that the headers' warnings show
add_compile_options(-Wall -Wextra -Wpedantic -Werror)
find_package(weave 0.1 REQUIRED)

add_library(program OBJECT kmeans.cpp)
target_include_directories(program PRIVATE $<TARGET_PROPERTY:weave::weave,INTERFACE_INCLUDE_DIRECTORIES>)
add_executable(shared)
target_link_libraries(shared PRIVATE program weave::weave)
add_executable(static)
target_link_libraries(static PRIVATE program weave::weave_static)
