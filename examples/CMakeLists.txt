foreach(example custom_kernel plan hello kmeans train_mlp)
  add_executable(${example} ${example}.c)
  target_link_libraries(${example} PRIVATE weave::weave)
  target_compile_options(${example} PRIVATE ${WEAVE_SOURCE_WARNINGS})
endforeach()
target_link_libraries(train_mlp PRIVATE m)
add_subdirectory(gpt2 gpt2_parts) # the program takes the name gpt2
