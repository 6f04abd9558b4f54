# The workloads alone, for tests that inspect their kernels. Whoever links this also links a Weave library.
add_library(weave_bench_workloads STATIC second_set.c workloads.c)
target_include_directories(weave_bench_workloads PUBLIC ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_compile_options(weave_bench_workloads PRIVATE ${WEAVE_SOURCE_WARNINGS})

# The inputs, the sweep's points and the checks of their results.
add_library(weave_bench_checks STATIC check.c data.c host.c point.c point_list.c reference.c second_reference.c)
target_link_libraries(weave_bench_checks PUBLIC weave_bench_workloads weave Threads::Threads m)
target_compile_options(weave_bench_checks PRIVATE ${WEAVE_SOURCE_WARNINGS})

add_executable(weave-bench copy.c graph.c main.c sweep.c table.c timing.c)
target_link_libraries(weave-bench PRIVATE weave_bench_checks ${CMAKE_DL_LIBS})
target_compile_options(weave-bench PRIVATE ${WEAVE_SOURCE_WARNINGS})

add_executable(weave-bench-files files.c timing.c)
target_link_libraries(weave-bench-files PRIVATE weave_bench_checks)
target_compile_options(weave-bench-files PRIVATE ${WEAVE_SOURCE_WARNINGS})

add_executable(weave-bench-fft fft.c timing.c)
target_link_libraries(weave-bench-fft PRIVATE weave_bench_checks)
target_compile_options(weave-bench-fft PRIVATE ${WEAVE_SOURCE_WARNINGS})

add_executable(weave-bench-operators operators.c timing.c)
target_link_libraries(weave-bench-operators PRIVATE weave_bench_checks)
target_compile_options(weave-bench-operators PRIVATE ${WEAVE_SOURCE_WARNINGS})

add_executable(weave-bench-decode decode.c llama.c timing.c)
target_link_libraries(weave-bench-decode PRIVATE weave_bench_checks)
target_compile_options(weave-bench-decode PRIVATE ${WEAVE_SOURCE_WARNINGS})

add_executable(weave-bench-selection selection.c timing.c)
target_link_libraries(weave-bench-selection PRIVATE weave_bench_checks)
target_compile_options(weave-bench-selection PRIVATE ${WEAVE_SOURCE_WARNINGS})

add_executable(weave-bench-classic classic/grids.c classic/loops.c classic/main.c classic/matrices.c timing.c)
target_link_libraries(weave-bench-classic PRIVATE weave_bench_checks)
target_compile_options(weave-bench-classic PRIVATE ${WEAVE_SOURCE_WARNINGS})

add_executable(weave-bench-linalg linalg.c timing.c)
target_link_libraries(weave-bench-linalg PRIVATE weave_bench_checks)
target_compile_options(weave-bench-linalg PRIVATE ${WEAVE_SOURCE_WARNINGS})

add_executable(weave-bench-transforms transforms.c timing.c)
target_link_libraries(weave-bench-transforms PRIVATE weave_bench_checks)
target_compile_options(weave-bench-transforms PRIVATE ${WEAVE_SOURCE_WARNINGS})

add_executable(weave-bench-convolution convolution.c timing.c)
target_link_libraries(weave-bench-convolution PRIVATE weave_bench_checks)
target_compile_options(weave-bench-convolution PRIVATE ${WEAVE_SOURCE_WARNINGS})

add_executable(weave-bench-quantized copy.c quantized.c timing.c)
target_link_libraries(weave-bench-quantized PRIVATE weave_bench_checks ${CMAKE_DL_LIBS})
target_compile_options(weave-bench-quantized PRIVATE ${WEAVE_SOURCE_WARNINGS})
