target_sources(weave_objects PRIVATE dims.c read.c)
add_subdirectory(ops)
add_subdirectory(io)
target_sources(weave_objects PRIVATE
  array.c eval.c lock.c scope.c
  plan/affine.c plan/arena.c plan/group.c plan/instance.c plan/lifetimes.c plan/lower.c plan/partition.c
  plan/plan.c plan/steps.c plan/walk.c)
