add_compile_definitions(FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures" RELEASED="${CMAKE_CURRENT_SOURCE_DIR}/released"
                        GGUF_FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/gguf")

add_executable(test_files checkpoints.c concurrency.c dict.c files.c gguf.c kills.c large.c npy.c npz.c permissions.c
                          released.c safetensors.c saving.c shards.c transfers.c)
target_compile_options(test_files PRIVATE -O0)
target_link_libraries(test_files PRIVATE test_core_checks Threads::Threads)
foreach(group concurrency dict gguf kills npy npz owners permissions released safetensors saving shards transfers)
  add_test(NAME files.${group} COMMAND test_files ${group})
  set_tests_properties(files.${group} PROPERTIES ENVIRONMENT WEAVE_DEVICE=cpu SKIP_RETURN_CODE 77)
endforeach()
weave_add_simulated_test(NAME files.transfers.simulated COMMAND test_files transfers)
add_test(NAME files.transfers.gpu COMMAND test_files transfers)
set_tests_properties(files.transfers.gpu PROPERTIES ENVIRONMENT WEAVE_DEVICE=gpu SKIP_RETURN_CODE 77 LABELS gpu)
add_test(NAME files.large COMMAND test_files large CONFIGURATIONS large)
set_tests_properties(files.large PROPERTIES ENVIRONMENT WEAVE_DEVICE=cpu LABELS large RUN_SERIAL ON)

add_executable(convert convert.c)
target_link_libraries(convert PRIVATE weave)

file(GLOB fixtures fixtures/* gguf/dtypes.gguf gguf/mixed.gguf gguf/split-*)
add_executable(fuzz_seeded fuzz.c mutate.c)
target_link_libraries(fuzz_seeded PRIVATE weave)
add_test(NAME files.fuzz COMMAND fuzz_seeded 300 ${fixtures})

# On request, with clang. It has its own copy of core/io, so that only the parsers are instrumented.
if(CMAKE_C_COMPILER_ID STREQUAL Clang)
  get_target_property(parsers weave_objects SOURCES)
  list(FILTER parsers INCLUDE REGEX "/core/io/")
  add_executable(fuzz EXCLUDE_FROM_ALL fuzz.c ${parsers})
  set(sanitizers -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
  target_compile_options(fuzz PRIVATE -O1 -g ${sanitizers})
  target_link_options(fuzz PRIVATE ${sanitizers})
  target_link_libraries(fuzz PRIVATE weave_internal)
endif()
