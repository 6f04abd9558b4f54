target_sources(weave_objects PRIVATE build.c cache.c gpu.c parallel.c)
add_subdirectory(platform)
target_sources(weave_objects PRIVATE launch.c)
