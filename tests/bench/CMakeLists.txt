if(NOT TARGET weave-bench)
  return()
endif()

# The benchmark's own checks, at small sizes and with nothing timed.
add_test(NAME bench.workloads COMMAND weave-bench cpu --check)
add_test(NAME bench.sweep COMMAND weave-bench cpu --check --sweep)
add_test(NAME bench.operators COMMAND weave-bench-operators cpu --check)
add_test(NAME bench.classic COMMAND weave-bench-classic cpu --check)
add_test(NAME bench.graph COMMAND weave-bench cpu --check --graph)
add_test(NAME bench.full_disk COMMAND sh -c "$0 cpu --check add 2>&1 >/dev/full; echo status $?" $<TARGET_FILE:weave-bench>)
set_tests_properties(bench.full_disk PROPERTIES PASS_REGULAR_EXPRESSION "cannot write the output\nstatus 1")

add_executable(test_bench_checks test_checks.c)
target_link_libraries(test_bench_checks PRIVATE weave_bench_checks PkgConfig::CMOCKA)
add_test(NAME bench.checks COMMAND test_bench_checks)
