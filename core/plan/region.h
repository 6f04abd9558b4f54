/* The region that an update's kernel writes, in the memory of its array. */
#ifndef WEAVE_PLAN_REGION_H
#define WEAVE_PLAN_REGION_H

#include "core/plan/plan.h"

/* The dimensions along which the store moves. Offsets and strides are in elements. */
typedef struct {
  wv_dtype dtype;
  int rank;
  int64_t first, size;
  int64_t shape[WV_MAX_DIMS], strides[WV_MAX_DIMS];
} wvi_written_region;

/* By the strides of the kernel's store, or else by the task's spare ones. */
void wvi_region_written(const wvi_task *task, bool by_spare_strides, wvi_written_region *out);

/* Whether a region is the interior of a large array, as a stencil's is. It is then cheapest to write a new
 * array, and to copy only the border into that. */
bool wvi_is_interior(const wvi_written_region *region, size_t array_bytes);

#endif
