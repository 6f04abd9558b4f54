# Gives the targets weave::weave (shared) and weave::weave_static.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
include(${CMAKE_CURRENT_LIST_DIR}/weave-targets.cmake)
