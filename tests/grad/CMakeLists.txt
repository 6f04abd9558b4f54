add_library(test_differences STATIC differences.c)
target_link_libraries(test_differences PUBLIC test_core_checks)

foreach(topic calls formulas fusion routines rules)
  add_executable(test_grad_${topic} test_${topic}.c)
  target_link_libraries(test_grad_${topic} PRIVATE test_differences test_oracle)
  add_test(NAME grad.${topic} COMMAND test_grad_${topic})
  set_tests_properties(grad.${topic} PROPERTIES ENVIRONMENT WEAVE_DEVICE=cpu)
endforeach()
