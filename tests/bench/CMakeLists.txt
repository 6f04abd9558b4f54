if(NOT TARGET weave-bench)
  return()
endif()

# The benchmark's own checks, at small sizes and with nothing timed.
add_test(NAME bench.workloads COMMAND weave-bench cpu --check)
add_test(NAME bench.sweep COMMAND weave-bench cpu --check --sweep)
add_test(NAME bench.operators COMMAND weave-bench-operators cpu --check)
add_test(NAME bench.graph COMMAND weave-bench cpu --check --graph)

add_executable(test_bench_checks test_checks.c)
target_link_libraries(test_bench_checks PRIVATE weave_bench_checks PkgConfig::CMOCKA)
add_test(NAME bench.checks COMMAND test_bench_checks)
