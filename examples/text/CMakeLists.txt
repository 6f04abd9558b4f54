# What the language models share.
add_library(example_text STATIC decoding.c files.c options.c tokenizer.c vocabulary.c)
target_include_directories(example_text PUBLIC . ${WEAVE_JANSSON_INCLUDE_DIR} PRIVATE ${WEAVE_PCRE2_INCLUDE})
target_link_libraries(example_text PUBLIC weave::weave ${WEAVE_JANSSON_LIBRARY} m PRIVATE ${WEAVE_PCRE2_LIBRARY})
target_compile_options(example_text PRIVATE ${WEAVE_SOURCE_WARNINGS})

# add_language_model(NAME SOURCE...): the library NAME_model, and the program NAME from main.c.
function(add_language_model name)
  add_library(${name}_model STATIC ${ARGN})
  target_include_directories(${name}_model PUBLIC .)
  target_link_libraries(${name}_model PUBLIC example_text)
  add_executable(${name} main.c)
  target_link_libraries(${name} PRIVATE ${name}_model)
  foreach(target ${name}_model ${name})
    target_compile_options(${target} PRIVATE ${WEAVE_SOURCE_WARNINGS})
  endforeach()
endfunction()
