# Linear algebra. The first three programs run on the default device. All are skipped without LAPACK.
add_library(test_matrices STATIC matrices.c)
target_link_libraries(test_matrices PUBLIC test_core_checks)

foreach(topic edges factors gradients loading paths)
  add_executable(test_linalg_${topic} test_${topic}.c)
  target_link_libraries(test_linalg_${topic} PRIVATE test_matrices)
endforeach()
target_link_libraries(test_linalg_gradients PRIVATE test_differences)
target_link_libraries(test_linalg_loading PRIVATE reliability_programs)
target_link_options(test_linalg_loading PRIVATE LINKER:--wrap=aligned_alloc)

if(CMAKE_C_FLAGS MATCHES "-fsanitize=")
  set(sample_of_factors 3 1)
endif()
foreach(topic edges factors gradients)
  add_test(NAME linalg.${topic} COMMAND test_linalg_${topic} ${sample_of_${topic}})
  set_tests_properties(linalg.${topic} PROPERTIES ENVIRONMENT WEAVE_DEVICE=cpu)
  add_test(NAME linalg.${topic}.gpu COMMAND test_linalg_${topic})
  set_tests_properties(linalg.${topic}.gpu PROPERTIES ENVIRONMENT WEAVE_DEVICE=gpu LABELS gpu)
endforeach()
add_test(NAME linalg.loading COMMAND test_linalg_loading)

# Each pair of a size and a dtype compiles a dozen kernels, so the simulator takes samples.
weave_add_simulated_test(NAME linalg.factors.wave64 COMMAND test_linalg_factors 26 12)
weave_add_simulated_test(NAME linalg.paths.library COMMAND test_linalg_paths library ROCM 7)
weave_add_simulated_test(NAME linalg.paths.rocm5 COMMAND test_linalg_paths library ROCM 5)
weave_add_simulated_test(NAME linalg.paths.no_code COMMAND test_linalg_paths host ROCM 5 CARDS gfx90a gfx942)
weave_add_simulated_test(NAME linalg.paths.off COMMAND test_linalg_paths host SETTINGS WEAVE_BLAS=off)
weave_add_simulated_test(NAME linalg.paths.idle COMMAND test_linalg_paths host SETTINGS HIPSIM_ROCSOLVER=idle)
weave_add_simulated_test(NAME linalg.paths.stuck COMMAND test_linalg_paths stuck SETTINGS HIPSIM_ROCSOLVER=stuck)
if(NOT CMAKE_C_FLAGS MATCHES "-fsanitize=")
  # This card has no rocBLAS, and so few blocks that the kernels loop over the grid.
  weave_add_simulated_test(NAME linalg.factors.wave32 COMMAND test_linalg_factors 39 5 CARDS gfx1100
                           SETTINGS HIPSIM_MAX_BLOCKS=1)
  weave_add_simulated_test(NAME linalg.edges.simulated COMMAND test_linalg_edges)
endif()

get_directory_property(tests TESTS)
set_tests_properties(${tests} PROPERTIES SKIP_RETURN_CODE 77)
