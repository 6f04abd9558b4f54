add_library(reliability_programs STATIC programs.c running.c isolated.c ../simulator/child.c)
target_link_libraries(reliability_programs PUBLIC test_core_checks)

function(add_reliability_program name)
  add_executable(test_reliability_${name} test_${name}.c)
  target_link_libraries(test_reliability_${name} PRIVATE reliability_programs ${ARGN})
endfunction()

# Adds reliability.NAME.cpu and reliability.NAME.simulated, for a program that uses the default device.
function(add_on_both_devices name)
  set(settings LOCPATH=${PROJECT_BINARY_DIR}/tests/core WEAVE_NUM_THREADS=3)
  add_test(NAME reliability.${name}.cpu COMMAND ${ARGN})
  set_tests_properties(reliability.${name}.cpu PROPERTIES ENVIRONMENT "WEAVE_DEVICE=cpu;${settings}")
  weave_add_simulated_test(NAME reliability.${name}.simulated COMMAND ${ARGN} SETTINGS ${settings})
endfunction()

foreach(name floats process size threads)
  add_reliability_program(${name})
  add_on_both_devices(${name} test_reliability_${name})
endforeach()

add_reliability_program(threads_random)
add_test(NAME reliability.threads.random COMMAND test_reliability_threads_random)
set_tests_properties(reliability.threads.random PROPERTIES ENVIRONMENT WEAVE_DEVICE=cpu)

add_reliability_program(threads_overwriting)
target_link_options(test_reliability_threads_overwriting PRIVATE LINKER:--wrap=wvi_make_undoable,--wrap=wvi_execute)
add_test(NAME reliability.threads.overwriting COMMAND test_reliability_threads_overwriting)

add_reliability_program(guest)
target_link_options(test_reliability_guest PRIVATE LINKER:--wrap=wvi_control_group_cores)
add_test(NAME reliability.guest COMMAND test_reliability_guest)

add_executable(test_reliability_loading test_loading.c ../simulator/child.c)
target_include_directories(test_reliability_loading PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(test_reliability_loading PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
foreach(library weave weave_static)
  add_library(plugin_with_${library} MODULE plugin.c)
  target_link_libraries(plugin_with_${library} PRIVATE ${library})
  add_dependencies(test_reliability_loading plugin_with_${library})
endforeach()
add_on_both_devices(loading test_reliability_loading $<TARGET_FILE:plugin_with_weave>
                    $<TARGET_FILE:plugin_with_weave_static>)

add_executable(sweep sweep.c refusals.c)
target_link_libraries(sweep PRIVATE reliability_programs)
set(refuse LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=aligned_alloc,--wrap=strdup,--wrap=mmap)
target_link_options(sweep PRIVATE ${refuse})
if(CMAKE_C_FLAGS MATCHES "-fsanitize=")
  # The search for leaks makes each trial slow, so these take a sample.
  add_test(NAME reliability.memory.cpu COMMAND sweep cpu memory --step 7)
  weave_add_simulated_test(NAME reliability.memory.simulated COMMAND sweep rocm memory --step 13)
  weave_add_simulated_test(NAME reliability.hip COMMAND sweep rocm hip --step 7)
else()
  add_executable(sweep_with_libraries sweep.c refusals.c)
  target_link_libraries(sweep_with_libraries PRIVATE reliability_programs)
  target_compile_definitions(sweep_with_libraries PRIVATE INTERPOSE)
  set_target_properties(sweep_with_libraries PROPERTIES ENABLE_EXPORTS ON)
  add_test(NAME reliability.memory.cpu COMMAND sweep_with_libraries cpu memory)
  add_test(NAME reliability.memory_for_good.cpu COMMAND sweep_with_libraries cpu memory --for-good --step 5)
  weave_add_simulated_test(NAME reliability.memory.simulated COMMAND sweep rocm memory)
  weave_add_simulated_test(NAME reliability.hip COMMAND sweep rocm hip)
endif()
# With a cold cache, each of the eight threads would compile every kernel.
set_tests_properties(reliability.threads.simulated PROPERTIES DEPENDS reliability.hip)

# The table's tracer wraps wv_eval already, so it is built again to call retrying.c in place of the real one.
add_executable(conformance_retrying retrying.c refusals.c ../conformance/trace.c
               "$<FILTER:$<TARGET_OBJECTS:conformance>,EXCLUDE,/trace[.]c>")
set_source_files_properties(../conformance/trace.c PROPERTIES COMPILE_DEFINITIONS __real_wv_eval=eval_with_failures)
target_link_libraries(conformance_retrying PRIVATE $<TARGET_PROPERTY:conformance,LINK_LIBRARIES>)
target_link_options(conformance_retrying PRIVATE ${refuse} LINKER:--wrap=wv_stat
                                                 $<TARGET_PROPERTY:conformance,LINK_OPTIONS>)
if(CMAKE_C_FLAGS MATCHES "-fsanitize=")
  set(sample --shard 0/3)
endif()
add_test(NAME reliability.retries.cpu COMMAND conformance_retrying cpu --small ${sample})
set_tests_properties(reliability.retries.cpu PROPERTIES FAIL_REGULAR_EXPRESSION "\n0 evaluations failed")

add_reliability_program(kernel_cache)
target_link_options(test_reliability_kernel_cache PRIVATE LINKER:--wrap=write)
weave_add_simulated_test(NAME reliability.kernel_cache COMMAND test_reliability_kernel_cache
                         ${PROJECT_BINARY_DIR}/tests/simulator/rocm7/libamdhip64.so.7)

if(TARGET simulator)
  add_reliability_program(card hipsim)
  target_link_libraries(sweep PRIVATE hipsim)
  target_compile_definitions(sweep PRIVATE HAS_SIMULATOR)
  add_dependencies(reliability_programs simulator)
endif()
weave_add_simulated_test(NAME reliability.card COMMAND test_reliability_card CARDS gfx90a gfx90a)

weave_label_slow("memory[.]simulated")
