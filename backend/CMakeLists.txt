target_sources(weave_objects PRIVATE activity.c buffer.c registry.c routine.c version.c error.c fill.c kernel/dtype.c kernel/kernel.c)
add_subdirectory(cpu)
add_subdirectory(rocm)
target_sources(weave_objects PRIVATE routines/index_space.c)
