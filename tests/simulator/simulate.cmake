# weave_add_simulated_test(NAME name COMMAND program [argument...] [ROCM 5|6|7] [CARDS target...]
#                          [SETTINGS VARIABLE=value...])
#
# Adds a test that sees simulated cards as its "rocm" devices, the first of them being the default device.
# It poses as ROCm 6 with one gfx90a (wave64) unless told otherwise; gfx10 and later are wave32.
# docs/simulator.md lists the settings.
function(weave_add_simulated_test)
  cmake_parse_arguments(PARSE_ARGV 0 test "" "NAME;ROCM" "COMMAND;CARDS;SETTINGS")
  if(NOT test_ROCM)
    set(test_ROCM 6)
  endif()
  if(test_CARDS)
    list(JOIN test_CARDS "," cards)
    list(APPEND test_SETTINGS HIPSIM_CARDS=${cards})
  endif()
  set(folder ${PROJECT_BINARY_DIR}/tests/simulator)
  set(environment WEAVE_HIP_LIBRARY=${folder}/rocm${test_ROCM}/libamdhip64.so.${test_ROCM} WEAVE_DEVICE=rocm
                  WEAVE_HIPRTC_LIBRARY= WEAVE_CACHE_DIR=${folder}/cache HIPSIM_CACHE=${folder}/objects
                  ${test_SETTINGS})
  if(TARGET simulator)
    # The cards are there, so a program that skips for want of one has failed.
    add_test(NAME ${test_NAME} COMMAND ${test_COMMAND})
  else()
    add_test(NAME ${test_NAME} COMMAND sh -c "exit 77")
    set_tests_properties(${test_NAME} PROPERTIES SKIP_RETURN_CODE 77)
  endif()
  set_tests_properties(${test_NAME} PROPERTIES ENVIRONMENT "${environment}" LABELS simulator)
endfunction()
