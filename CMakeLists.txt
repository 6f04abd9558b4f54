cmake_minimum_required(VERSION 3.21)
project(weave VERSION 0.2.0 LANGUAGES C
        DESCRIPTION "Lazy arrays that run fused on AMD GPUs and on the CPU")

option(WEAVE_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(WEAVE_BUILD_PROGRAMS "Build the examples, the tools and the benchmark" ${PROJECT_IS_TOP_LEVEL})
option(WEAVE_BUILD_MPI "Build weave::mpi, if MPI is installed" ${PROJECT_IS_TOP_LEVEL})
option(WEAVE_WERROR "Treat warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
include(GNUInstallDirs)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME weave)
find_package(Threads REQUIRED)

# A node has one value however it is fused, so the compiler contracts nothing by itself.
add_compile_options(-Wall -Wextra -ffp-contract=off $<$<BOOL:${WEAVE_WERROR}>:-Werror>)
# Loops join conditions without branching, and templates ask whether an unsigned type is negative.
add_compile_options("$<$<C_COMPILER_ID:Clang>:-Wno-bitwise-instead-of-logical;-Wno-tautological-overlap-compare>")
add_compile_definitions(_GNU_SOURCE)
set(WEAVE_SOURCE_WARNINGS -Wconversion -Wshadow -Wmissing-prototypes)

# Each folder adds its sources to weave_objects, and what they link against to weave_dependencies.
add_library(weave_dependencies INTERFACE)
target_link_libraries(weave_dependencies INTERFACE Threads::Threads m ${CMAKE_DL_LIBS})
add_library(weave_objects OBJECT)
set_target_properties(weave_objects PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
target_include_directories(weave_objects PRIVATE ${PROJECT_SOURCE_DIR} include ${PROJECT_BINARY_DIR})
target_compile_options(weave_objects PRIVATE ${WEAVE_SOURCE_WARNINGS} -fno-math-errno
                                             -fno-semantic-interposition)
target_link_libraries(weave_objects PRIVATE weave_dependencies)
include(cmake/Embed.cmake)
include(cmake/Require.cmake)
add_subdirectory(base)
add_subdirectory(backend)
add_subdirectory(core)

add_library(weave SHARED $<TARGET_OBJECTS:weave_objects>)
add_library(weave_static STATIC $<TARGET_OBJECTS:weave_objects>)
add_library(weave::weave ALIAS weave)
add_library(weave::weave_static ALIAS weave_static)
foreach(library weave weave_static)
  target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                                  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_link_libraries(${library} PRIVATE weave_dependencies)
endforeach()
set_target_properties(weave PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
set_target_properties(weave_static PROPERTIES OUTPUT_NAME weave)
# nodelete: worker threads and GPU runtimes outlive a dlclose.
target_link_options(weave PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map
                                  LINKER:-z,nodelete)
# A program that has Weave inside finds a module beside itself, or through the run path that this gives it.
if(TARGET weave_rocprim OR TARGET weave_cub)
  target_link_directories(weave_static INTERFACE $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}>
                                                 $<INSTALL_INTERFACE:${CMAKE_INSTALL_LIBDIR}>)
  set(pc_run_path " -Wl,-rpath,\${libdir}")
endif()

include(cmake/Install.cmake)

if(WEAVE_BUILD_MPI)
  find_package(MPI 3.0 QUIET COMPONENTS C)
  if(MPI_FOUND)
    add_subdirectory(mpi)
  else()
    message(STATUS "No MPI was found, so weave::mpi is left out. On Debian and Ubuntu, install libopenmpi-dev.")
  endif()
endif()

# The static library with its private headers, for unit tests and tools.
add_library(weave_internal INTERFACE)
target_include_directories(weave_internal INTERFACE ${PROJECT_SOURCE_DIR})
target_link_libraries(weave_internal INTERFACE weave_static m)

if(WEAVE_BUILD_PROGRAMS)
  add_subdirectory(examples)
  add_subdirectory(tools)
  add_subdirectory(bench)
endif()
if(WEAVE_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(PROJECT_IS_TOP_LEVEL)
  include(cmake/Package.cmake)
endif()
