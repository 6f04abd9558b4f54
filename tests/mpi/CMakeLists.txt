# weave_add_mpi_test(NAME name [SIMULATED] [LARGE] COMMAND program [argument...]), where the command can start ranks with
# ${mpirun} COUNT. They run on this host alone, over shared memory and loopback, as root too, and however few cores
# it has.
set(mpirun ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG})
function(weave_add_mpi_test)
  cmake_parse_arguments(PARSE_ARGV 0 test "SIMULATED;LARGE" "NAME" "COMMAND")
  set(configurations)
  if(test_LARGE)
    set(configurations CONFIGURATIONS large)
  endif()
  if(NOT TARGET weave_mpi OR NOT MPIEXEC_EXECUTABLE)
    add_test(NAME ${test_NAME} COMMAND sh -c "echo skipped: MPI was not found && exit 77" ${configurations})
  elseif(test_SIMULATED)
    weave_add_simulated_test(NAME ${test_NAME} COMMAND ${test_COMMAND})
  else()
    add_test(NAME ${test_NAME} COMMAND ${test_COMMAND} ${configurations})
    set_property(TEST ${test_NAME} PROPERTY ENVIRONMENT WEAVE_DEVICE=cpu)
  endif()
  set_property(TEST ${test_NAME} APPEND PROPERTY ENVIRONMENT
               OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
               PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe OMPI_MCA_hwloc_base_binding_policy=none
               OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_plm=isolated OMPI_MCA_oob_tcp_if_include=lo OMPI_MCA_pml=ob1
               OMPI_MCA_osc=sm OMPI_MCA_btl=self,vader OMPI_MCA_btl_vader_single_copy_mechanism=none
               OMPI_MCA_btl_vader_max_send_size=524288 OMPI_MCA_btl_vader_segment_size=16777216
               HWLOC_COMPONENTS=-gl WEAVE_NUM_THREADS=1)
  # Ranks poll, so beside another test each message would cost a time slice.
  set_tests_properties(${test_NAME} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 300 PROCESSORS 2)
endfunction()

if(TARGET weave_mpi)
  foreach(topic collectives failures)
    add_executable(test_mpi_${topic} test_${topic}.c ranks.c)
    target_link_libraries(test_mpi_${topic} PRIVATE weave::mpi m)
  endforeach()
endif()

set(collectives $<TARGET_FILE:test_mpi_collectives>)
set(failures $<TARGET_FILE:test_mpi_failures>)
weave_add_mpi_test(NAME mpi.collectives COMMAND ${mpirun} 3 ${collectives})
weave_add_mpi_test(NAME mpi.failures COMMAND ${mpirun} 3 ${failures})
weave_add_mpi_test(NAME mpi.large LARGE COMMAND ${mpirun} 2 ${collectives} large)
set_tests_properties(mpi.large PROPERTIES LABELS large TIMEOUT 1500)

# Under a sanitizer a rank takes seconds to start, and the tests above reach all of the library.
if(CMAKE_C_FLAGS MATCHES "-fsanitize=")
  return()
endif()
weave_add_mpi_test(NAME mpi.collectives.simulated SIMULATED COMMAND ${mpirun} 2 ${collectives})
weave_add_mpi_test(NAME mpi.failures.simulated SIMULATED COMMAND ${mpirun} 2 ${failures})
if(NOT IS_ABSOLUTE ${CMAKE_INSTALL_LIBDIR})
  weave_add_mpi_test(NAME mpi.package COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/package.sh ${CMAKE_COMMAND}
                                              ${PROJECT_BINARY_DIR} ${CMAKE_INSTALL_LIBDIR} ${MPI_C_COMPILER} ${mpirun} 2)
endif()

if(TARGET train_mlp)
  set(train ${CMAKE_CURRENT_SOURCE_DIR}/train_mlp.sh $<TARGET_FILE:train_mlp> ${PROJECT_SOURCE_DIR}/examples/data)
  weave_add_mpi_test(NAME mpi.train_mlp COMMAND ${train} 20 ${mpirun})
endif()
