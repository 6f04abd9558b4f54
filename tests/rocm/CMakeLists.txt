foreach(topic kernel_utils replay variants)
  add_executable(test_${topic} test_${topic}.c)
  target_link_libraries(test_${topic} PRIVATE test_core_checks)
endforeach()
add_test(NAME rocm.variants COMMAND test_variants)

# These also run on a real card, where there is one.
foreach(topic kernel_utils fusion assemble evaluation operator replay)
  weave_add_simulated_test(NAME rocm.${topic}.wave64 COMMAND test_${topic} CARDS gfx90a)
  weave_add_simulated_test(NAME rocm.${topic}.wave32 COMMAND test_${topic} CARDS gfx1100)
  add_test(NAME rocm.${topic}.gpu COMMAND test_${topic})
  set_tests_properties(rocm.${topic}.gpu PROPERTIES SKIP_RETURN_CODE 77
                       ENVIRONMENT "WEAVE_DEVICE=gpu;WEAVE_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/kernels")
endforeach()
weave_add_simulated_test(NAME rocm.sort COMMAND test_sort)
foreach(call hipGraphAddKernelNode:5 hipGraphExecKernelNodeSetParams:2 hipModuleLaunchKernel:7+ hipModuleLaunchKernel:36+)
  string(REGEX REPLACE "[:+]" "" name ${call})
  weave_add_simulated_test(NAME rocm.replay.${name} COMMAND test_replay ${call})
endforeach()
