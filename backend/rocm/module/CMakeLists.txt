# The optional modules: one source, which the vendor's compiler builds into a library beside libweave.
set(sanitized OFF)
if(CMAKE_C_FLAGS MATCHES "-fsanitize=")
  set(sanitized ON)
endif()
include(CMakeDependentOption)
cmake_dependent_option(WEAVE_ROCPRIM "Build the rocPRIM module if hipcc and rocPRIM are found"
                       ${PROJECT_IS_TOP_LEVEL} "NOT sanitized" OFF)
option(WEAVE_CUB "Build the CUB module if nvcc and CUB are found" OFF)
set(WEAVE_ROCPRIM_TARGETS native CACHE STRING "The AMD targets of the rocPRIM module: a list, or native")
set(WEAVE_CUB_TARGETS native CACHE STRING "The NVIDIA targets of the CUB module: a list, or native")

include(targets.cmake)
set(names ROCPRIM CUB)
set(fallbacks gfx90a sm_90) # for a machine with no card
foreach(name fallback IN ZIP_LISTS names fallbacks)
  if(WEAVE_${name} AND WEAVE_${name}_TARGETS STREQUAL "native")
    cmake_language(CALL weave_native_${name}_targets native)
    if(NOT native)
      set(native ${fallback})
    endif()
    set(WEAVE_${name}_TARGETS ${native})
  endif()
endforeach()

# add_module(NAME COMPILER MAJOR FLAG...): MAJOR is the version of the runtime that the compiler builds for.
function(add_module name compiler major)
  string(TOLOWER ${name} lower)
  list(JOIN WEAVE_${name}_TARGETS "," targets)
  set(WVI_${name}_MAJOR ${major} PARENT_SCOPE)
  set(WVI_${name}_TARGETS ${targets} PARENT_SCOPE)
  set(file ${PROJECT_BINARY_DIR}/libweave_${lower}.so)
  set(build ${CMAKE_CURRENT_BINARY_DIR}/${lower}_build.h)
  file(CONFIGURE OUTPUT ${build} CONTENT "#define WVI_MODULE_BUILD \"${PROJECT_VERSION} ${major} ${targets}\"\n")
  add_custom_command(
    OUTPUT ${file}
    COMMAND ${CMAKE_COMMAND} -DOUTPUT=${file} -P ${CMAKE_CURRENT_SOURCE_DIR}/compile.cmake --
            ${compiler} -std=c++17 -O2 -shared ${ARGN} -I${PROJECT_SOURCE_DIR} -include ${build}
            ${CMAKE_CURRENT_SOURCE_DIR}/primitives.cpp
    DEPENDS primitives.cpp interface.h ${build}
    COMMENT "Building libweave_${lower}.so for ${targets}"
    VERBATIM)
  add_custom_target(weave_${lower} ALL DEPENDS ${file})
  install(PROGRAMS ${file} TYPE LIB COMPONENT ${lower} OPTIONAL)
  set_target_properties(weave_${lower} PROPERTIES RUNTIME_MAJOR ${major})
endfunction()

if(WEAVE_ROCPRIM AND WEAVE_ROCPRIM_TARGETS)
  set(hints ENV ROCM_PATH /opt/rocm)
  find_program(WEAVE_HIPCC hipcc PATHS ${hints} PATH_SUFFIXES bin)
  find_path(WEAVE_ROCPRIM_INCLUDE_DIR rocprim/rocprim.hpp PATHS ${hints} PATH_SUFFIXES include)
  set(version "")
  if(WEAVE_HIPCC AND WEAVE_ROCPRIM_INCLUDE_DIR)
    list(TRANSFORM WEAVE_ROCPRIM_TARGETS PREPEND --offload-arch= OUTPUT_VARIABLE flags)
    execute_process(COMMAND ${WEAVE_HIPCC} ${flags} --version OUTPUT_VARIABLE version ERROR_QUIET)
  endif()
  if(version MATCHES "HIP version: ([0-9]+)")
    add_module(ROCPRIM ${WEAVE_HIPCC} ${CMAKE_MATCH_1} ${flags} -fPIC -fvisibility=hidden -s
               -idirafter ${WEAVE_ROCPRIM_INCLUDE_DIR})
  else()
    message(STATUS "No hipcc with rocPRIM: AMD cards will use generated sorts and scans")
  endif()
endif()

if(WEAVE_CUB AND WEAVE_CUB_TARGETS)
  find_program(WEAVE_NVCC nvcc PATHS ENV CUDA_PATH /usr/local/cuda PATH_SUFFIXES bin)
  set(version "")
  if(WEAVE_NVCC)
    execute_process(COMMAND ${WEAVE_NVCC} --version OUTPUT_VARIABLE version ERROR_QUIET)
  endif()
  if(version MATCHES "release ([0-9]+)") # CUB comes with it
    set(major ${CMAKE_MATCH_1})
    list(TRANSFORM WEAVE_CUB_TARGETS REPLACE "sm_(.*)" "-gencode=arch=compute_\\1,code=sm_\\1" OUTPUT_VARIABLE flags)
    add_module(CUB ${WEAVE_NVCC} ${major} ${flags} -x cu -Xcompiler=-fPIC,-fvisibility=hidden -Xlinker=-s)
  else()
    message(STATUS "No nvcc: NVIDIA cards will use generated sorts and scans")
  endif()
endif()

file(CONFIGURE OUTPUT built.h CONTENT [[
#define WVI_ROCPRIM_MAJOR "@WVI_ROCPRIM_MAJOR@"
#define WVI_ROCPRIM_TARGETS "@WVI_ROCPRIM_TARGETS@"
#define WVI_CUB_MAJOR "@WVI_CUB_MAJOR@"
#define WVI_CUB_TARGETS "@WVI_CUB_TARGETS@"
]] @ONLY)
target_sources(weave_objects PRIVATE find.c module.c)
