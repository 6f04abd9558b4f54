add_executable(test_quantize test_quantize.c)
target_compile_options(test_quantize PRIVATE -O1)
target_compile_definitions(test_quantize PRIVATE BLOCKS="${PROJECT_SOURCE_DIR}/tests/files/gguf/blocks.gguf")
target_link_libraries(test_quantize PRIVATE test_core_checks)

foreach(name cpu baseline gpu)
  add_test(NAME quantize.${name} COMMAND test_quantize)
endforeach()
set_tests_properties(quantize.cpu PROPERTIES ENVIRONMENT WEAVE_DEVICE=cpu)
set_tests_properties(quantize.baseline PROPERTIES ENVIRONMENT "WEAVE_DEVICE=cpu;WEAVE_CPU_ISA=baseline")
set_tests_properties(quantize.gpu PROPERTIES ENVIRONMENT WEAVE_DEVICE=gpu SKIP_RETURN_CODE 77 LABELS gpu)

# The kernels are compiled apart from the library, so sanitizers would see little more in a second run.
if(NOT CMAKE_C_FLAGS MATCHES "-fsanitize=")
  weave_add_simulated_test(NAME quantize.wave64 COMMAND test_quantize --small CARDS gfx90a)
  weave_add_simulated_test(NAME quantize.wave32 COMMAND test_quantize --small CARDS gfx1100)
  weave_label_slow(wave)
endif()
