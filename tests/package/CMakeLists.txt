add_test(NAME package.exports COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/exports.sh $<TARGET_FILE:weave>
                                      $<TARGET_FILE:weave_static> ${PROJECT_SOURCE_DIR}/include)
set_tests_properties(package.exports PROPERTIES ENVIRONMENT CC=${CMAKE_C_COMPILER})

# Users' builds are the same under a sanitizer, only slower.
if(CMAKE_C_FLAGS MATCHES "-fsanitize=")
  return()
endif()
add_custom_target(record_abi)
function(add_abi_test library header)
  set(script ${CMAKE_COMMAND} -E env CC=${CMAKE_C_COMPILER} ${CMAKE_CURRENT_SOURCE_DIR}/abi.sh)
  set(arguments ${PROJECT_SOURCE_DIR}/include ${header} $<TARGET_FILE:${library}> ${CMAKE_CURRENT_SOURCE_DIR}/${library}.abi ${ARGN})
  string(REPLACE weave package.abi name ${library})
  add_test(NAME ${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/abi.sh check ${arguments})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT CC=${CMAKE_C_COMPILER} SKIP_RETURN_CODE 77)
  add_custom_command(TARGET record_abi POST_BUILD COMMAND ${script} record ${arguments} VERBATIM)
  add_dependencies(record_abi ${library})
endfunction()
add_abi_test(weave weave.h)
if(TARGET weave_mpi AND MPI_C_INCLUDE_DIRS MATCHES openmpi) # MPI_Comm is another type in other MPIs
  list(TRANSFORM MPI_C_INCLUDE_DIRS PREPEND -isystem OUTPUT_VARIABLE mpi_flags)
  add_abi_test(weave_mpi mpi.h ${mpi_flags})
endif()

set(facts CMAKE=${CMAKE_COMMAND} CMAKE_GENERATOR=${CMAKE_GENERATOR} CC=${CMAKE_C_COMPILER} CFLAGS=${CMAKE_C_FLAGS}
          BUILD_FOLDER=${PROJECT_BINARY_DIR} LIBDIR=${CMAKE_INSTALL_LIBDIR} VERSION=${PROJECT_VERSION})
foreach(way installed fetched debian)
  add_test(NAME package.${way} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${way}.sh)
  set_tests_properties(package.${way} PROPERTIES ENVIRONMENT "${facts}" SKIP_RETURN_CODE 77)
endforeach()
set_tests_properties(package.fetched PROPERTIES PROCESSORS 2 COST 30)
if(IS_ABSOLUTE ${CMAKE_INSTALL_LIBDIR} OR IS_ABSOLUTE ${CMAKE_INSTALL_INCLUDEDIR})
  set_tests_properties(package.installed package.debian PROPERTIES DISABLED ON) # such a prefix cannot be moved
endif()
weave_label_slow("fetched|debian")
