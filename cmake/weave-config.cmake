# Gives the targets weave::weave (shared) and weave::weave_static.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
include(${CMAKE_CURRENT_LIST_DIR}/weave-targets.cmake)

# The component "mpi" adds weave::mpi and weave::mpi_static. In C++, mpi.h may need a library more than in C.
if(mpi IN_LIST weave_FIND_COMPONENTS)
  set(weave_mpi_language C)
  if(CMAKE_CXX_COMPILER_LOADED)
    set(weave_mpi_language CXX)
  endif()
  find_package(MPI QUIET COMPONENTS ${weave_mpi_language})
  set(weave_mpi_FOUND FALSE)
  if(MPI_FOUND AND EXISTS ${CMAKE_CURRENT_LIST_DIR}/weave-mpi-targets.cmake)
    set(weave_mpi_FOUND TRUE)
    include(${CMAKE_CURRENT_LIST_DIR}/weave-mpi-targets.cmake)
    set_property(TARGET weave::mpi weave::mpi_static APPEND PROPERTY INTERFACE_LINK_LIBRARIES
                 MPI::MPI_${weave_mpi_language})
  elseif(weave_FIND_REQUIRED_mpi)
    set(weave_FOUND FALSE)
    set(weave_NOT_FOUND_MESSAGE "The component mpi needs MPI, and a Weave that was built with it.")
  endif()
endif()
