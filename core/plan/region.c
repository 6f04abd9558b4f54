#include "core/plan/region.h"

/* A smaller array is copied whole in the time that the border's few copies take to start. */
#define LEAST_BYTES (256 << 10)

void wvi_region_written(const wvi_task *task, bool by_spare_strides, wvi_written_region *out) {
  const wvi_kernel *kernel = task->launch.kernel;
  const wvi_step *store = &kernel->steps[kernel->step_count - 1];
  while (store->slot != task->updated) store--;
  const int64_t *strides =
      by_spare_strides ? task->spare_strides : task->launch.operands[task->updated].strides;
  out->dtype = (wv_dtype)store->stored;
  out->rank = 0;
  out->first = (int64_t)(task->bindings[task->updated].offset / wvi_dtypes[store->stored].size);
  out->size = 1;
  for (int d = 0; d < wvi_kernel_rank(kernel); d++) {
    if (!strides[d]) continue;
    out->strides[out->rank] = strides[d];
    out->size *= out->shape[out->rank++] = task->launch.sizes[d];
  }
}

bool wvi_is_interior(const wvi_written_region *region, size_t array_bytes) {
  if (array_bytes < LEAST_BYTES ||
      (size_t)region->size * wvi_dtypes[region->dtype].size < array_bytes / 4 * 3)
    return false;
  int64_t span = 1;
  for (int d = region->rank - 1; d >= 0; d--) {
    if (d == region->rank - 1 ? region->strides[d] != 1 : region->strides[d] < span) return false;
    span += (region->shape[d] - 1) * region->strides[d];
  }
  return true;
}
