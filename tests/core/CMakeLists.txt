add_library(test_core_checks STATIC checks.c)
target_compile_options(test_core_checks PUBLIC -Wno-unused-parameter)
target_link_libraries(test_core_checks PUBLIC weave_internal PkgConfig::CMOCKA)

foreach(topic allocator bad_input create devices no_memory npy null print promotion scopes views)
  add_executable(test_${topic} test_${topic}.c)
  target_link_libraries(test_${topic} PRIVATE test_core_checks)
  add_test(NAME core.${topic} COMMAND test_${topic})
endforeach()
target_link_options(test_devices PRIVATE LINKER:--wrap=wvi_rocm_open,--wrap=wvi_cuda_open)
target_link_options(test_no_memory PRIVATE LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc)

# Without localedef and its character maps, the case that needs this locale is skipped.
execute_process(COMMAND localedef -c -i ${CMAKE_CURRENT_SOURCE_DIR}/comma.locale ${CMAKE_CURRENT_BINARY_DIR}/comma
                OUTPUT_QUIET ERROR_QUIET)
set_tests_properties(core.print PROPERTIES ENVIRONMENT LOCPATH=${CMAKE_CURRENT_BINARY_DIR})

function(add_header_test name source)
  add_executable(test_headers_${name} ${source})
  set_target_properties(test_headers_${name} PROPERTIES ${ARGN})
  target_compile_options(test_headers_${name} PRIVATE -Werror -Wpedantic -Wconversion -Wshadow -Wcast-qual -Wundef)
  target_link_libraries(test_headers_${name} PRIVATE weave::weave)
  add_test(NAME core.headers.${name} COMMAND test_headers_${name})
endfunction()
add_header_test(c99 headers.c C_STANDARD 99)
add_header_test(c11 headers.c C_STANDARD 11)

include(CheckLanguage)
check_language(CXX)
if(CMAKE_CXX_COMPILER)
  enable_language(CXX)
  set(CMAKE_CXX_FLAGS "${CMAKE_CXX_FLAGS} ${CMAKE_C_FLAGS}") # the library's sanitizers
  configure_file(headers.c headers.cpp COPYONLY)
  add_header_test(cxx17 headers.cpp CXX_STANDARD 17 CXX_EXTENSIONS OFF)
else()
  add_test(NAME core.headers.cxx17 COMMAND sh -c "exit 77")
  set_tests_properties(core.headers.cxx17 PROPERTIES SKIP_RETURN_CODE 77)
endif()
