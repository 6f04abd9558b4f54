target_sources(weave_objects PRIVATE
  arguments.c build.c families.c gpu.c kernel_table.c kernel_utils.c choice.c joint.c launch.c merge.c parallel.c prefetch.c programs.c
  replay.c
  choose/fold.c choose/interleave.c choose/map.c choose/spread.c choose/traits.c choose/transpose.c choose/variant.c
  write/access.c write/combiner.c write/fold.c write/map.c write/prelude.c write/source.c write/steps.c)
target_sources(weave_objects PRIVATE routines/gather.c routines/index_launch.c routines/scatter.c
                                     routines/scatter_sorted.c routines/scatter_source.c)
target_sources(weave_objects PRIVATE routines/sort.c routines/sort_kernels.c routines/sort_pairs.c)
target_sources(weave_objects PRIVATE routines/compact.c routines/search.c)
add_subdirectory(module)
target_sources(weave_objects PRIVATE routines/custom_kernel.c)
target_sources(weave_objects PRIVATE routines/matmul.c routines/matmul_choose.c routines/matmul_vendor.c
                                     routines/matmul_write.c routines/matmul_packed.c routines/quantized.c routines/tile_store.c routines/tiling.c)
target_sources(weave_objects PRIVATE routines/linalg.c routines/linalg_kernels.c routines/linalg_library.c)
add_subdirectory(platform)
target_sources(weave_objects PRIVATE routines/fft.c routines/fft_vendor.c)
target_sources(weave_objects PRIVATE routines/scan.c)
target_sources(weave_objects PRIVATE routines/attention.c routines/attention_choose.c routines/convolution.c)

file(GLOB device_code CONFIGURE_DEPENDS device/*.inc ../routines/sort_key.inc ../routines/block_*.inc
                                        ../routines/linalg_problem.inc ../routines/small_*.inc)
weave_embed(device_code ${device_code})
