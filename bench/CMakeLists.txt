# The workloads alone, for tests that inspect their kernels. Whoever links this also links a Weave library.
add_library(weave_bench_workloads STATIC workloads.c)
target_include_directories(weave_bench_workloads PUBLIC ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_compile_options(weave_bench_workloads PRIVATE ${WEAVE_SOURCE_WARNINGS})
