add_subdirectory(hipsim)
include(simulate.cmake)

function(add_simulator_program name)
  if(TARGET simulator)
    add_executable(test_simulator_${name} test_${name}.c child.c)
    target_compile_definitions(test_simulator_${name} PRIVATE
                               AMD_INC="${PROJECT_SOURCE_DIR}/backend/rocm/device/amd.inc")
    target_link_libraries(test_simulator_${name} PRIVATE ${ARGN} PkgConfig::CMOCKA)
    add_dependencies(test_simulator_${name} simulator)
  endif()
endfunction()

add_simulator_program(rules hipsim_amdhip64_6)
weave_add_simulated_test(NAME simulator.rules.wave64 COMMAND test_simulator_rules CARDS gfx90a gfx942)
weave_add_simulated_test(NAME simulator.rules.wave32 COMMAND test_simulator_rules CARDS gfx1100 gfx942)

add_simulator_program(library weave_internal)
foreach(version 5.2 6.3 7.0)
  string(SUBSTRING ${version} 0 1 major)
  weave_add_simulated_test(NAME simulator.rocm${major} COMMAND test_simulator_library ${version} ROCM ${major}
                           CARDS gfx90a:sramecc+:xnack- gfx1030)
endforeach()

add_simulator_program(failures weave hipsim)
weave_add_simulated_test(NAME simulator.failures COMMAND test_simulator_failures CARDS gfx90a gfx1030)

add_simulator_program(rocblas test_core_checks)
set(rocblas COMMAND test_simulator_rocblas)
weave_add_simulated_test(NAME simulator.rocblas ${rocblas} used CARDS gfx90a:xnack- gfx90a gfx1030)
weave_add_simulated_test(NAME simulator.rocblas.rocm5 ${rocblas} used ROCM 5)
weave_add_simulated_test(NAME simulator.rocblas.rocm7 ${rocblas} used ROCM 7)
weave_add_simulated_test(NAME simulator.rocblas.wrong ${rocblas} tried SETTINGS HIPSIM_ROCBLAS_ERROR=1)
weave_add_simulated_test(NAME simulator.rocblas.off ${rocblas} unused SETTINGS WEAVE_BLAS=off)
weave_add_simulated_test(NAME simulator.rocblas.other_card ${rocblas} unused ROCM 5 CARDS gfx90a gfx1030)
weave_add_simulated_test(NAME simulator.rocblas.other_folder ${rocblas} unused
                         SETTINGS ROCBLAS_TENSILE_LIBPATH=${CMAKE_CURRENT_SOURCE_DIR})

add_simulator_program(huge weave)
weave_add_simulated_test(NAME simulator.huge COMMAND test_simulator_huge)

set(conformance conformance rocm)
weave_add_simulated_test(NAME conformance.wave64.sample COMMAND ${conformance} --small --shard 0/5)
# Under a sanitizer the host's side is what is checked, and that sample reaches all of it.
if(CMAKE_C_FLAGS MATCHES "-fsanitize=")
  return()
endif()
weave_add_simulated_test(NAME conformance.wave32.sample COMMAND ${conformance} --small --shard 1/5 CARDS gfx1100)

set(shards 4)
foreach(number RANGE 1 ${shards})
  math(EXPR index "${number} - 1")
  set(command COMMAND ${conformance} --shard ${index}/${shards})
  weave_add_simulated_test(NAME conformance.wave64.${number} ${command} CARDS gfx90a)
  weave_add_simulated_test(NAME conformance.wave32.${number} ${command} CARDS gfx1100)
  # The second finds most of its kernels in HIPSIM_CACHE.
  set_tests_properties(conformance.wave32.${number} PROPERTIES DEPENDS conformance.wave64.${number})
  set_tests_properties(conformance.wave64.${number} PROPERTIES COST 60)
endforeach()

# With so few blocks, kernels loop over the grid and use 64-bit indices at any size.
set(tiny_grid HIPSIM_MAX_BLOCKS=3 HIPSIM_UNITS=2 HIPSIM_LDS_BYTES=32768)
weave_add_simulated_test(NAME conformance.tiny_grid COMMAND ${conformance} --small permute view reduce family rows sort
                         SETTINGS ${tiny_grid})
weave_add_simulated_test(NAME conformance.tiny_grid.scan COMMAND ${conformance} scan/shape/rows_9001
                         scan/shape/few_columns SETTINGS ${tiny_grid})
weave_add_simulated_test(NAME conformance.tiny_grid.index COMMAND ${conformance} take/along_last take/fused/rows select/masks/int8 select/search/int8 scatter/skewed/rows
                         scatter/add/atomic/float16 SETTINGS ${tiny_grid})

weave_add_simulated_test(NAME conformance.tiny_grid.matmul SETTINGS ${tiny_grid}
                         COMMAND ${conformance} matmul/thin/float32/ matmul/square/float32/nn)
weave_add_simulated_test(NAME conformance.rdna4.matmul CARDS gfx1201
                         COMMAND ${conformance} matmul/square/float16/t matmul/square/bfloat16/n)

weave_add_simulated_test(NAME conformance.tiny_grid.conv SETTINGS ${tiny_grid}
                         COMMAND ${conformance} conv/aligned/float32 conv/depthwise/float32)
weave_add_simulated_test(NAME conformance.rdna4.conv CARDS gfx1201 COMMAND ${conformance} conv/aligned/bfloat16)

set(mutate sh ${CMAKE_CURRENT_SOURCE_DIR}/mutate.sh)
set(sums $<TARGET_FILE:conformance> rocm --small family/whole_4097 family/rows_4099)
weave_add_simulated_test(NAME mutation.barrier COMMAND ${mutate} barrier ${sums})
weave_add_simulated_test(NAME mutation.wave32_assumed COMMAND ${mutate} wave32 ${sums} CARDS gfx90a)
weave_add_simulated_test(NAME mutation.wave64_assumed COMMAND ${mutate} wave64 ${sums} CARDS gfx1100)
foreach(mutation rank_product rank_counter)
  weave_add_simulated_test(NAME mutation.${mutation} COMMAND ${mutate} ${mutation} $<TARGET_FILE:test_simulator_huge>)
endforeach()

weave_label_slow("^conformance[.](wave..[.][0-9]|tiny_grid$)")
