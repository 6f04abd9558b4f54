target_sources(weave_objects PRIVATE chain.c combine.c combine_chain.c combine_rows.c
                                     device.c direct.c dot.c engine.c gather_tile.c loops.c lower.c pack.c program.c slots.c tiling.c
                                     worker.c)
add_subdirectory(native)
target_sources(weave_objects PRIVATE routines/bucket_sort.c routines/network_sort.c routines/sort.c routines/sort_loops.c)
target_sources(weave_objects PRIVATE routines/scan.c)
target_sources(weave_objects PRIVATE routines/attention.c routines/convolution.c routines/depthwise.c routines/patches.c)
target_sources(weave_objects PRIVATE routines/fft.c fft/cache.c fft/long_lines.c fft/short_lines.c fft/tables.c)
target_sources(weave_objects PRIVATE routines/compact.c routines/search.c)

target_sources(weave_objects PRIVATE routines/matmul.c routines/matmul_plan.c routines/matmul_packed.c routines/quantize.c)
target_sources(weave_objects PRIVATE routines/matmul_small.c)
target_sources(weave_objects PRIVATE lapack.c lapack_threads.c routines/linalg.c routines/linalg_small.c)

target_sources(weave_objects PRIVATE routines/callback.c)
set_source_files_properties(worker.c TARGET_DIRECTORY weave_objects PROPERTIES COMPILE_OPTIONS -fno-jump-tables)

set(variants baseline)
# Races do not depend on the instruction set, so ThreadSanitizer gets by with one.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$" AND NOT CMAKE_C_FLAGS MATCHES "-fsanitize=thread")
  list(APPEND variants avx2 avx512)
  set_source_files_properties(loops.c TARGET_DIRECTORY weave_objects
                              PROPERTIES COMPILE_DEFINITIONS WVI_X86_VARIANTS)
endif()
set(flags_avx2 -mavx2 -mfma -mf16c)
set(flags_avx512 ${flags_avx2} -mavx512f -mavx512bw -mavx512dq -mavx512vl -mprefer-vector-width=512)

# The inner loops are one vector long. -O3 would unroll them before they are vectorised.
set(level $<$<NOT:$<CONFIG:Debug>>:-O2>)
if(CMAKE_C_FLAGS MATCHES "-fsanitize=")
  # Optimised, with every check inline, each of these files takes minutes. ASan still sees every access.
  set(level -Og -fno-sanitize=null,object-size,pointer-overflow -fno-sanitize-address-use-after-scope
            $<$<C_COMPILER_ID:GNU>:--param=asan-instrumentation-with-call-threshold=0>)
endif()
# Its loops are too short for vectors, which would only double its size.
set(flags_small -fno-tree-vectorize)
if(CMAKE_C_FLAGS MATCHES "-fsanitize=")
  set(flags_small ${level})
endif()
set_source_files_properties(routines/linalg_small.c TARGET_DIRECTORY weave_objects
                            PROPERTIES COMPILE_OPTIONS "${flags_small}")

set(simd_flags ${level} -ftree-vectorize -fno-trapping-math -fno-strict-aliasing
               $<$<C_COMPILER_ID:GNU>:-fvect-cost-model=dynamic> $<$<C_COMPILER_ID:Clang>:-Wno-pass-failed>)

# These keep GCC from sharing one jump between the links of a chain.
set(flags_chain $<$<C_COMPILER_ID:GNU>:-fno-gcse> $<$<C_COMPILER_ID:GNU>:-fno-crossjumping>)
set(flags_chain_f64 ${flags_chain})

# And this from turning the first step of a fold into a memcpy through the stack.
set(flags_folds $<$<C_COMPILER_ID:GNU>:-fno-tree-loop-distribute-patterns>)

# And this, on aarch64, from loading so far ahead that a tile's sums no longer fit the registers.
set(flags_products $<$<C_COMPILER_ID:GNU>:-fno-schedule-insns>)

foreach(variant IN LISTS variants)
  foreach(part attention chain chain_f64 fft folds integers math moves networks packed products small_products steps windows)
    set(source ${CMAKE_CURRENT_SOURCE_DIR}/simd/${part}.c)
    if(NOT variant STREQUAL baseline)
      set(source ${CMAKE_CURRENT_BINARY_DIR}/${part}_${variant}.c)
      file(CONFIGURE OUTPUT ${source} CONTENT "#include \"backend/cpu/simd/${part}.c\" // NOLINT\n")
    endif()
    target_sources(weave_objects PRIVATE ${source})
    set_source_files_properties(${source} TARGET_DIRECTORY weave_objects PROPERTIES
                                COMPILE_OPTIONS "${simd_flags};${flags_${variant}};${flags_${part}}"
                                COMPILE_DEFINITIONS WVI_VARIANT_${variant})
  endforeach()
endforeach()

target_sources(weave_objects PRIVATE routines/gather.c routines/index_walk.c routines/scatter.c
                                     routines/scatter_loops.c routines/scatter_merge.c)
