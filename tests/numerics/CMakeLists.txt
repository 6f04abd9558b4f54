# Values at the edges of the dtypes. Each program runs on the default device.
foreach(topic gradients rows sampling scalars)
  add_executable(test_numerics_${topic} test_${topic}.c edges.c)
  target_link_libraries(test_numerics_${topic} PRIVATE test_core_checks test_oracle)
  add_test(NAME numerics.${topic} COMMAND test_numerics_${topic})
  set_tests_properties(numerics.${topic} PROPERTIES ENVIRONMENT WEAVE_DEVICE=cpu)
  add_test(NAME numerics.${topic}.gpu COMMAND test_numerics_${topic})
  set_tests_properties(numerics.${topic}.gpu PROPERTIES ENVIRONMENT WEAVE_DEVICE=gpu SKIP_RETURN_CODE 77 LABELS gpu)
endforeach()
add_test(NAME numerics.rows.unfused COMMAND test_numerics_rows)
set_tests_properties(numerics.rows.unfused PROPERTIES ENVIRONMENT "WEAVE_DEVICE=cpu;WEAVE_FUSION=off")
weave_add_simulated_test(NAME numerics.rows.simulated COMMAND test_numerics_rows)

# These take minutes under a sanitizer, where the conformance table runs the same code.
if(CMAKE_C_FLAGS MATCHES "-fsanitize=")
  set_tests_properties(numerics.sampling numerics.rows.simulated PROPERTIES DISABLED ON)
endif()
