target_sources(weave_objects PRIVATE gradients.c optimizer.c saved_state.c step.c)
