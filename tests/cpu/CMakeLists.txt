add_library(cpu_test_launch STATIC launch.c)
target_link_libraries(cpu_test_launch PUBLIC weave_internal PkgConfig::CMOCKA)

foreach(name engine large math threads unrolled)
  add_executable(test_cpu_${name} test_${name}.c)
  target_link_libraries(test_cpu_${name} PRIVATE cpu_test_launch)
  foreach(isa baseline avx2 avx512)
    add_test(NAME cpu.${name}.${isa} COMMAND test_cpu_${name})
    set_tests_properties(cpu.${name}.${isa} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 300
                         ENVIRONMENT "WEAVE_CPU_ISA=${isa};WEAVE_NUM_THREADS=5")
  endforeach()
endforeach()

foreach(name products shapes sorts)
  add_executable(test_cpu_${name} test_${name}.c)
  target_link_libraries(test_cpu_${name} PRIVATE test_core_checks)
  foreach(isa baseline avx2 avx512)
    add_test(NAME cpu.${name}.${isa} COMMAND test_cpu_${name})
    set_tests_properties(cpu.${name}.${isa} PROPERTIES SKIP_RETURN_CODE 77
                         ENVIRONMENT "WEAVE_CPU_ISA=${isa};WEAVE_NUM_THREADS=3")
  endforeach()
endforeach()

add_executable(test_cpu_scatter_threads test_scatter_threads.c)
target_link_libraries(test_cpu_scatter_threads PRIVATE test_core_checks test_operators)
add_test(NAME cpu.scatter_threads COMMAND test_cpu_scatter_threads)

add_executable(test_cpu_native test_native.c ../reliability/refusals.c)
target_link_libraries(test_cpu_native PRIVATE reliability_programs)
target_link_options(test_cpu_native PRIVATE
                    LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=aligned_alloc,--wrap=strdup,--wrap=mmap)
add_test(NAME cpu.native COMMAND test_cpu_native)
set_tests_properties(cpu.native PROPERTIES SKIP_RETURN_CODE 77)

if(TARGET weave-doctor AND CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  add_test(NAME doctor.failing_compiler COMMAND weave-doctor)
  set_tests_properties(doctor.failing_compiler PROPERTIES ENVIRONMENT "WEAVE_JIT=wait;WEAVE_JIT_COMPILER=false"
                       PASS_REGULAR_EXPRESSION "the tile engine, not native code: [^\n]*false failed with status 1")
  add_test(NAME doctor.jit_switched_off COMMAND weave-doctor)
  set_tests_properties(doctor.jit_switched_off PROPERTIES ENVIRONMENT WEAVE_JIT=False PASS_REGULAR_EXPRESSION "WEAVE_JIT is off")
endif()
