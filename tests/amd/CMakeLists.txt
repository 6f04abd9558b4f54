# The vendors' own compilers, runtimes and headers, with no card. A test is skipped where they are missing.
if(NOT WEAVE_BUILD_PROGRAMS)
  return()
endif()

set(doctor_test sh ${CMAKE_CURRENT_SOURCE_DIR}/test_doctor.sh $<TARGET_FILE:weave-doctor>)
weave_add_simulated_test(NAME doctor.simulated COMMAND ${doctor_test} simulated ROCM 7 CARDS gfx90a gfx1100)

# The vendors' libraries leak, and compiling with them would find nothing new.
if(CMAKE_C_FLAGS MATCHES "-fsanitize=")
  return()
endif()
add_test(NAME doctor.usage COMMAND ${doctor_test} usage)

set(WEAVE_HIP6_ROOT "" CACHE PATH "A prefix that holds ROCm 6.3's HIP runtime, such as conda-forge's hip-runtime-amd")
find_file(HIP5_LIBRARY libamdhip64.so.5 PATHS /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE} /usr/lib64 NO_DEFAULT_PATH NO_CACHE)
if(WEAVE_HIP6_ROOT)
  find_file(HIP6_LIBRARY libamdhip64.so.6 PATHS ${WEAVE_HIP6_ROOT}/lib NO_DEFAULT_PATH NO_CACHE REQUIRED)
endif()
find_path(HIP_INCLUDE_DIR hip/hiprtc.h PATHS ENV ROCM_PATH /opt/rocm PATH_SUFFIXES include NO_CACHE)
find_path(COMGR_INCLUDE_DIR NAMES amd_comgr.h amd_comgr/amd_comgr.h
          PATHS ${HIP_INCLUDE_DIR} ${WEAVE_HIP6_ROOT}/include NO_CACHE)
find_path(CUDA_INCLUDE_DIR nvrtc.h PATHS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES include NO_CACHE)
find_library(NVRTC_LIBRARY nvrtc PATHS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES lib64 NO_CACHE)

# add_vendor_test(name NEEDS variable... [HIP runtime] COMMAND program [argument...])
function(add_vendor_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "HIP" "NEEDS;COMMAND")
  foreach(variable ${test_NEEDS} ${test_HIP})
    if(NOT ${variable})
      set(test_COMMAND sh -c "echo skipped: ${variable} was not found && exit 77")
    endif()
  endforeach()
  add_test(NAME ${name} COMMAND ${test_COMMAND})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 LABELS vendor
                       ENVIRONMENT "WEAVE_HIP_LIBRARY=${${test_HIP}};WEAVE_HIPRTC_LIBRARY=")
endfunction()

function(add_vendor_program name)
  add_executable(test_amd_${name} test_${name}.c)
  target_link_libraries(test_amd_${name} PRIVATE ${ARGN} weave_offline PkgConfig::CMOCKA)
endfunction()

add_library(kmeans_as_function OBJECT ${PROJECT_SOURCE_DIR}/examples/kmeans.c)
target_compile_definitions(kmeans_as_function PRIVATE main=kmeans_main)
target_link_libraries(kmeans_as_function PRIVATE weave_internal)
add_vendor_program(kmeans kmeans_as_function)
add_vendor_program(build)
add_vendor_program(no_card)
add_vendor_program(nvrtc)
if(COMGR_INCLUDE_DIR)
  add_library(code_object STATIC code_object.c)
  target_include_directories(code_object SYSTEM PRIVATE ${COMGR_INCLUDE_DIR})
  target_link_libraries(code_object PRIVATE weave_internal)
  add_vendor_program(hiprtc code_object)
  add_vendor_program(machine_code code_object weave_bench_workloads)
endif()

set(check_syntax ${CMAKE_C_COMPILER} -std=c11 -fsyntax-only -I${PROJECT_SOURCE_DIR})
add_vendor_test(hip.declarations NEEDS HIP_INCLUDE_DIR COMGR_INCLUDE_DIR
                COMMAND ${check_syntax} -I${HIP_INCLUDE_DIR} -I${COMGR_INCLUDE_DIR}
                        ${CMAKE_CURRENT_SOURCE_DIR}/hip_declarations.c)
add_vendor_test(cuda.declarations NEEDS CUDA_INCLUDE_DIR
                COMMAND ${check_syntax} -I${CUDA_INCLUDE_DIR} ${CMAKE_CURRENT_SOURCE_DIR}/cuda_declarations.c)

set(digits ${PROJECT_SOURCE_DIR}/examples/data/digits.npy)
set(hip5_targets gfx906=64 gfx90a=64 gfx1030=32)
set(hip6_targets gfx90a=64 gfx942=64 gfx1100=32 gfx1151=32 gfx1201=32)
foreach(major 5 6)
  set(hip HIP HIP${major}_LIBRARY)
  add_vendor_test(hip${major}.no_card ${hip} COMMAND test_amd_no_card)
  add_vendor_test(hip${major}.build ${hip} COMMAND test_amd_build gfx90a gfx1030)
  add_vendor_test(hip${major}.compiler NEEDS COMGR_INCLUDE_DIR ${hip} COMMAND test_amd_hiprtc)
  foreach(row ${hip${major}_targets})
    string(REPLACE "=" ";" target_and_wave ${row})
    list(GET target_and_wave 0 target)
    add_vendor_test(hip${major}.${target}.kernels ${hip} COMMAND weave-doctor --compile-only ${target})
    add_vendor_test(hip${major}.${target}.kmeans ${hip} COMMAND test_amd_kmeans ${target} ${digits})
    add_vendor_test(hip${major}.${target}.machine_code NEEDS COMGR_INCLUDE_DIR ${hip}
                    COMMAND test_amd_machine_code ${major} ${target_and_wave})
  endforeach()
endforeach()
add_vendor_test(doctor.compiler HIP HIP5_LIBRARY COMMAND ${doctor_test} compiler)

add_vendor_test(nvrtc.compiler NEEDS NVRTC_LIBRARY COMMAND test_amd_nvrtc)
add_vendor_test(nvrtc.build NEEDS NVRTC_LIBRARY COMMAND test_amd_build sm_80 sm_86)
add_vendor_test(nvrtc.sm_90.kernels NEEDS NVRTC_LIBRARY COMMAND weave-doctor --compile-only sm_90)
add_vendor_test(nvrtc.sm_90.kmeans NEEDS NVRTC_LIBRARY COMMAND test_amd_kmeans sm_90 ${digits})
