add_executable(conformance main.c twin.c twin_assembly.c twin_ops.c twin_views.c verify.c random_graph.c
               assembly.c creation.c einsum.c elementwise.c formulas.c graphs.c halves.c index_rules.c known_faults.c
               large.c large_products.c module.c nn.c operators.c products.c random.c reductions.c rows.c scans.c
               scatter.c scatter_operators.c sort.c sort_large.c take.c types.c views.c)
target_sources(conformance PRIVATE attention.c convolutions.c native.c selections.c tiled.c stencils.c windows.c)
target_link_libraries(conformance PRIVATE test_operators test_reference PkgConfig::CMOCKA Threads::Threads)

# trace.c sees the calls of random programs through the linker.
target_sources(conformance PRIVATE program_ops.c program_routines.c programs.c trace.c transforms.c)
set(traced scope_open scope_use scope_close eval eval_async read assign)
foreach(table trace.def ../support/ops.def)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${table})
  file(STRINGS ${table} rows REGEX "^(CALL|UNARY|BINARY)\\(")
  list(TRANSFORM rows REPLACE "^[A-Z]+\\(([A-Z0-9_]+, )?([a-z0-9_]+),.*" "\\2")
  list(APPEND traced ${rows})
endforeach()
list(TRANSFORM traced PREPEND LINKER:--wrap=wv_)
target_link_options(conformance PRIVATE ${traced})

function(add_conformance_test name environment)
  add_test(NAME conformance.${name} COMMAND conformance ${ARGN})
  set_tests_properties(conformance.${name} PROPERTIES ENVIRONMENT "${environment}" SKIP_RETURN_CODE 77
                                                      LABELS conformance)
endfunction()

# Under a sanitizer the whole table runs once, and each other way takes a fifth of it.
if(CMAKE_C_FLAGS MATCHES "-fsanitize=")
  foreach(index 1 2 3)
    set(part_${index} --shard ${index}/5)
  endforeach()
endif()
add_conformance_test(cpu.baseline "WEAVE_CPU_ISA=baseline;WEAVE_NUM_THREADS=1" cpu --tiled ${part_1})
add_conformance_test(cpu.avx2 WEAVE_CPU_ISA=avx2 cpu)
add_conformance_test(cpu.avx512 WEAVE_CPU_ISA=avx512 cpu ${part_3})
add_conformance_test(cpu.tiled "" cpu --tiled elementwise/float formula one_value family/whole ${part_2})
add_conformance_test(cpu.three_threads WEAVE_NUM_THREADS=3 cpu matmul/medium matmul/batch/ matmul/deep conv/deep conv/many conv/long
                     attention/tiles attention/one_query)
# Compiling the whole table's loops is slow, and one case can take minutes, so these are chosen by name.
set(native WEAVE_JIT=off WEAVE_CACHE_DIR=/dev/null)
set(native_cases elementwise/float32/specials elementwise/complex64/specials elementwise/int32/reversed rows/float32/)
add_conformance_test(native.widest "${native}" cpu --native ${native_cases})
if(NOT CMAKE_C_FLAGS MATCHES "-fsanitize=")
  add_conformance_test(native.baseline "${native};WEAVE_CPU_ISA=baseline" cpu --native ${native_cases})
  add_conformance_test(native.narrow "${native}" cpu --native elementwise/bool/specials cast/bfloat16/strided rows/bfloat16/)
  add_conformance_test(native.doubles_and_casts "${native}" cpu --native elementwise/float64/specials cast/float32/dense)
  add_conformance_test(native.programs "${native}" cpu --native program/ --programs 64)
  add_conformance_test(reference "" reference)
endif()
add_conformance_test(unfused "WEAVE_FUSION=off;WEAVE_NUM_THREADS=1" cpu ${part_2})
add_conformance_test(gpu WEAVE_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/kernels gpu)
add_conformance_test(gpu.small WEAVE_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/kernels gpu --small)
add_conformance_test(gpu.no_module WEAVE_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/kernels gpu --no-module sort scan scatter)

set_tests_properties(conformance.cpu.avx2 conformance.cpu.avx512 PROPERTIES COST 50)
weave_label_slow("[.](unfused|reference|native[.].*|gpu|gpu[.]no_module)$")
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$") # elsewhere there is no other variant
  weave_label_slow(baseline)
endif()

add_test(NAME conformance.shrinking
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/shrinking.sh $<TARGET_FILE:conformance> $<TARGET_FILE:weave>
                 ${PROJECT_SOURCE_DIR}/include "${CMAKE_C_COMPILER} ${CMAKE_C_FLAGS}")

# These take tens of gigabytes, and are skipped where there is no room, so they run only on request: ctest -C large -L large
foreach(device cpu gpu)
  add_conformance_test(large.${device} "" ${device} large CONFIGURATIONS large)
  set_tests_properties(conformance.large.${device} PROPERTIES LABELS large RUN_SERIAL ON)
endforeach()
