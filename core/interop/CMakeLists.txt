find_path(WEAVE_DLPACK_INCLUDE_DIR dlpack/dlpack.h)
if(NOT WEAVE_DLPACK_INCLUDE_DIR)
  message(FATAL_ERROR "Building Weave needs dlpack/dlpack.h. On Debian and Ubuntu, install libdlpack-dev; "
                      "elsewhere, add its prefix to CMAKE_PREFIX_PATH.")
endif()
target_include_directories(weave_objects SYSTEM PRIVATE ${WEAVE_DLPACK_INCLUDE_DIR})
target_sources(weave_objects PRIVATE adopt.c callback.c custom_kernel.c dlpack.c)
