target_sources(weave_objects PRIVATE
  backend.c buffer.c deferred_release.c fill.c registry.c routine.c version.c
  kernel/combiner.c kernel/dtype.c kernel/evaluate.c kernel/kernel.c
  routines/index_space.c routines/matmul.c routines/scan.c routines/scatter.c routines/search.c routines/sort.c)
target_sources(weave_objects PRIVATE routines/attention.c routines/convolution.c routines/linalg.c routines/quantized.c)
add_subdirectory(codegen)
add_subdirectory(cpu)
add_subdirectory(rocm)
