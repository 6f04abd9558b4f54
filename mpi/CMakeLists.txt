# weave::mpi and weave::mpi_static, installed as the component "mpi" of the package.
add_library(weave_mpi_objects OBJECT group.c ops.c queue.c tickets.c transfer.c)
set_target_properties(weave_mpi_objects PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
target_include_directories(weave_mpi_objects PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_compile_options(weave_mpi_objects PRIVATE ${WEAVE_SOURCE_WARNINGS})
target_link_libraries(weave_mpi_objects PRIVATE MPI::MPI_C)

add_library(weave_mpi SHARED $<TARGET_OBJECTS:weave_mpi_objects>)
add_library(weave_mpi_static STATIC $<TARGET_OBJECTS:weave_mpi_objects>)
foreach(kind "" _static)
  add_library(weave::mpi${kind} ALIAS weave_mpi${kind})
  set_target_properties(weave_mpi${kind} PROPERTIES EXPORT_NAME mpi${kind} OUTPUT_NAME weave_mpi)
  # An installed package finds MPI for the languages that its user has.
  target_link_libraries(weave_mpi${kind} PUBLIC weave${kind} $<BUILD_INTERFACE:MPI::MPI_C>)
endforeach()
set_target_properties(weave_mpi PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
                                           INSTALL_RPATH $ORIGIN)
# nodelete: MPI_Finalize calls back into it.
target_link_options(weave_mpi PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map LINKER:-z,nodelete)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME mpi)
install(TARGETS weave_mpi weave_mpi_static EXPORT weave_mpi)
install(EXPORT weave_mpi NAMESPACE weave:: FILE weave-mpi-targets.cmake DESTINATION ${package_folder})
configure_file(weave-mpi.pc.in weave-mpi.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/weave-mpi.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
