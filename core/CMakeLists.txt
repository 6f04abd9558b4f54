target_sources(weave_objects PRIVATE dims.c read.c)
add_subdirectory(ops)
add_subdirectory(io)
