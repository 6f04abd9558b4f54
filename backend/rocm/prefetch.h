/* Builds an evaluation's new kernels on other threads, in the order of their launches, while the evaluation
 * runs. wvi_gpu_find waits for a kernel that is being built here, and builds any other itself. So a failure
 * here is dropped, and met again by the launch that needs the kernel. */
#ifndef WEAVE_ROCM_PREFETCH_H
#define WEAVE_ROCM_PREFETCH_H

#include "backend/rocm/programs.h"

/* Gives the next of `count` recipes at most, valid until the next call; false if there are no more. */
typedef bool wvi_recipe_source(void *argument, wvi_recipe *out);

/* Call it inside an activity, and end the result before that ends. NULL if no thread was started. */
wvi_preparation *wvi_gpu_prefetch(wvi_gpu *gpu, wvi_recipe_source *next_recipe, void *argument, size_t count);

#endif
