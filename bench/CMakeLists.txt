# The workloads alone, for tests that inspect their kernels. Whoever links this also links a Weave library.
add_library(weave_bench_workloads STATIC second_set.c workloads.c)
target_include_directories(weave_bench_workloads PUBLIC ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_compile_options(weave_bench_workloads PRIVATE ${WEAVE_SOURCE_WARNINGS})

# The inputs, the sweep's points and the checks of their results.
add_library(weave_bench_checks STATIC check.c data.c host.c point.c point_list.c reference.c second_reference.c)
target_link_libraries(weave_bench_checks PUBLIC weave_bench_workloads weave Threads::Threads m)
target_compile_options(weave_bench_checks PRIVATE ${WEAVE_SOURCE_WARNINGS})

# add_benchmark(name source...)
function(add_benchmark name)
  add_executable(${name} ${ARGN} timing.c)
  target_link_libraries(${name} PRIVATE weave_bench_checks ${CMAKE_DL_LIBS})
  target_compile_options(${name} PRIVATE ${WEAVE_SOURCE_WARNINGS})
endfunction()

add_benchmark(weave-bench copy.c graph.c main.c sweep.c table.c)
add_benchmark(weave-bench-files files.c)
add_benchmark(weave-bench-fft fft.c)
add_benchmark(weave-bench-operators operators.c)
add_benchmark(weave-bench-decode decode.c llama.c)
add_benchmark(weave-bench-selection selection.c)
add_benchmark(weave-bench-classic classic/grids.c classic/loops.c classic/main.c classic/matrices.c)
add_benchmark(weave-bench-linalg linalg.c)
add_benchmark(weave-bench-transforms transforms.c)
add_benchmark(weave-bench-attention attention.c layer.c)
add_benchmark(weave-bench-convolution convolution.c layer.c)
add_benchmark(weave-bench-quantized copy.c quantized.c)
