# The scalar oracle and its test values, which use nothing but the public headers.
add_library(test_oracle STATIC number.c oracle.c oracle_complex.c oracle_fold.c oracle_integer.c oracle_real.c
                               samples.c)
target_link_libraries(test_oracle PUBLIC weave_internal)
target_compile_options(test_oracle PUBLIC -fno-math-errno)

# The device "reference", and a stand-in for the rocPRIM module.
add_library(test_reference STATIC reference.c reference_rules.c stand_in_module.c)
target_link_libraries(test_reference PUBLIC test_oracle)

# Reduction operators as a user would define them.
add_library(test_operators STATIC operators.c)
target_link_libraries(test_operators PUBLIC weave_internal)
