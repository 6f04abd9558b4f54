target_sources(weave_objects PRIVATE dims.c read.c)
add_subdirectory(ops)
add_subdirectory(io)
add_subdirectory(interop)
target_sources(weave_objects PRIVATE inspect/dot.c inspect/profile.c)
add_subdirectory(transforms)
add_subdirectory(optimize)
add_subdirectory(primitives)
target_sources(weave_objects PRIVATE
  array.c pending_check.c eval.c execute.c history.c holdings.c lineage.c lock.c node_pool.c readers.c scope.c
  state.c summaries.c tracing.c undo.c
  plan/affine.c plan/arena.c plan/cache.c plan/pending_checks.c plan/guard.c plan/lifetimes.c
  plan/lower.c plan/order.c plan/overlap.c plan/overwriting.c plan/partition.c plan/plan.c plan/refit.c plan/routines.c plan/space.c plan/steps.c
  plan/pieces.c plan/region.c plan/reorder.c plan/repeatable.c plan/reuse.c plan/schedule.c plan/use.c plan/values.c plan/versions.c)

# Packing an op's arguments into a vector makes the processor wait for the stores that it is loaded from.
set_source_files_properties(ops/elementwise.c scope.c TARGET_DIRECTORY weave_objects PROPERTIES COMPILE_OPTIONS -fno-tree-slp-vectorize)
