# Kernels need _Float16, which x86 has from gcc 12 and clang 15. gcc starts in half of clang's time.
find_program(HIPSIM_COMPILER NAMES gcc gcc-14 gcc-13 gcc-12 clang DOC "The C compiler for simulated kernels")
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/half.c "float widen(_Float16 *a) { return *a; }\n")
execute_process(COMMAND ${HIPSIM_COMPILER} -fsyntax-only ${CMAKE_CURRENT_BINARY_DIR}/half.c
                RESULT_VARIABLE failed OUTPUT_QUIET ERROR_QUIET)
if(failed)
  message(STATUS "HIPSIM_COMPILER (${HIPSIM_COMPILER}) has no _Float16: the simulator's tests will be skipped")
  return()
endif()

# Compile time is what matters. -O0 also keeps each barrier and shuffle a call of its own.
set(kernel_flags -std=gnu11 -O0 -pipe -shared -fPIC -nostdlib -fno-strict-aliasing -ffp-contract=off
                 -fno-stack-protector -fno-asynchronous-unwind-tables -fno-semantic-interposition
                 -Wno-attributes -Werror=undef -Werror=implicit-function-declaration -Werror=incompatible-pointer-types
                 -fsanitize=alignment,bounds,shift-exponent,signed-integer-overflow
                 -fsanitize-undefined-trap-on-error)
if(HIPSIM_COMPILER MATCHES "gcc[^/]*$")
  list(APPEND kernel_flags -fno-use-linker-plugin)
endif()
list(JOIN kernel_flags "\",\"" quoted_flags)

# The simulator stands for a driver: it is always optimised, and sanitizers cannot follow its stacks.
add_compile_options(-O2 -fno-sanitize=all)

add_library(hipsim SHARED compiler.c fibre.c grid.c matrix.c memory.c module.c ocml.c queue.c settings.c)
target_include_directories(hipsim INTERFACE .)
target_compile_options(hipsim PRIVATE -fno-semantic-interposition -fno-optimize-sibling-calls
                                      $<$<STREQUAL:${CMAKE_SYSTEM_PROCESSOR},x86_64>:-fcf-protection=none>)
set_property(SOURCE compiler.c PROPERTY COMPILE_DEFINITIONS
             HIPSIM_COMPILER="${HIPSIM_COMPILER}" HIPSIM_COMPILER_FLAGS="${quoted_flags}"
             HIPSIM_PRELUDE="${CMAKE_CURRENT_SOURCE_DIR}/prelude.inc"
             HIPSIM_CORE_LIBRARY="${CMAKE_CURRENT_BINARY_DIR}/libhipsim.so")
# A new prelude must give new libraries, whose dates key the disk cache.
set_property(SOURCE compiler.c PROPERTY OBJECT_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/prelude.inc)
# Kernels link against this library alone, and find libm and libgcc's float16 conversions through it.
target_link_options(hipsim PRIVATE LINKER:--no-as-needed LINKER:-z,nodelete)
target_link_libraries(hipsim PRIVATE gcc_s m Threads::Threads ${CMAKE_DL_LIBS})

function(hipsim_add_library name major minor)
  add_library(hipsim_${name}_${major} SHARED ${ARGN})
  target_compile_definitions(hipsim_${name}_${major} PRIVATE ROCM_MAJOR=${major} ROCM_MINOR=${minor})
  target_link_libraries(hipsim_${name}_${major} PUBLIC hipsim)
  target_link_options(hipsim_${name}_${major} PRIVATE LINKER:-Bsymbolic)
  set_target_properties(hipsim_${name}_${major} PROPERTIES OUTPUT_NAME ${name} SOVERSION ${major}
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/simulator/rocm${major})
  add_dependencies(simulator hipsim_${name}_${major})
endfunction()

# hipRTC is inside the runtime in ROCm 5.2, in both libraries in 6, and only in its own from 7.
add_custom_target(simulator)
hipsim_add_library(amdhip64 5 2 hip_graph.c hip_runtime.c hip_rtc.c)
hipsim_add_library(amdhip64 6 3 hip_graph.c hip_runtime.c hip_rtc.c)
hipsim_add_library(hiprtc 6 3 hip_rtc.c)
hipsim_add_library(amdhip64 7 0 hip_graph.c hip_runtime.c)
hipsim_add_library(hiprtc 7 0 hip_rtc.c)

foreach(major 5 6 7)
  hipsim_add_library(rocfft ${major} 0 rocfft.c)
  set_target_properties(hipsim_rocfft_${major} PROPERTIES SOVERSION 0)
  target_link_libraries(hipsim_rocfft_${major} PRIVATE hipsim_amdhip64_${major} m)
endforeach()

# rocBLAS, with empty index files for two processors, and rocSOLVER.
add_library(hipsim_numbers OBJECT ${PROJECT_SOURCE_DIR}/tests/support/number.c)
set_target_properties(hipsim_numbers PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_include_directories(hipsim_numbers PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
function(hipsim_add_rocblas major soversion index_prefix)
  hipsim_add_library(rocblas ${major} 0 rocblas.c)
  set_target_properties(hipsim_rocblas_${major} PROPERTIES SOVERSION ${soversion})
  target_link_libraries(hipsim_rocblas_${major} PRIVATE hipsim_amdhip64_${major} hipsim_numbers m)
  hipsim_add_library(rocsolver ${major} 0 rocsolver.c)
  set_target_properties(hipsim_rocsolver_${major} PROPERTIES SOVERSION 0)
  target_link_libraries(hipsim_rocsolver_${major} PRIVATE hipsim_rocblas_${major})
  foreach(processor gfx90a gfx942)
    file(CONFIGURE CONTENT ""
         OUTPUT ${PROJECT_BINARY_DIR}/tests/simulator/rocm${major}/rocblas/library/${index_prefix}${processor}.dat)
  endforeach()
endfunction()
hipsim_add_rocblas(5 0 TensileLibrary_)
hipsim_add_rocblas(6 4 TensileLibrary_lazy_)
hipsim_add_rocblas(7 5 TensileLibrary_lazy_)
