# The kernel set and the device with no card, which tests use too.
add_library(weave_offline STATIC checks.c offline.c)
target_link_libraries(weave_offline PUBLIC weave_internal)
target_compile_options(weave_offline PRIVATE ${WEAVE_SOURCE_WARNINGS})

add_executable(weave-doctor bandwidth.c compile_only.c doctor.c missing.c output.c report.c selftest.c)
target_include_directories(weave-doctor SYSTEM PRIVATE ${WEAVE_JANSSON_INCLUDE_DIR})
target_link_libraries(weave-doctor PRIVATE weave_offline)
target_compile_options(weave-doctor PRIVATE ${WEAVE_SOURCE_WARNINGS})
# It has the library inside, and finds the module where that is installed.
cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_LIBDIR BASE_DIRECTORY ${CMAKE_INSTALL_FULL_BINDIR} OUTPUT_VARIABLE to_libraries)
set_property(TARGET weave-doctor APPEND PROPERTY INSTALL_RPATH $ORIGIN/${to_libraries})
install(TARGETS weave-doctor)
