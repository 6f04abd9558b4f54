/* The checks that the formulas of neural networks share, on sound arrays. */
#ifndef WEAVE_OPS_NN_H
#define WEAVE_OPS_NN_H

#include "core/ops/ops.h"

static inline wv_status wvi_check_real(wv_array *const *arrays, size_t count) {
  for (size_t i = 0; i < count; i++)
    if (wvi_is_complex(arrays[i]->dtype))
      return WVI_FAIL(WV_ERR_DTYPE, "not defined for %s", wv_dtype_name(arrays[i]->dtype));
  return WV_OK;
}

/* The last axis, which it must have. */
static inline wv_status wvi_last_axis(const wv_array *a, wvi_reduction *out) {
  if (a->rank == 0) return WVI_FAIL(WV_ERR_SHAPE, "a scalar has no last axis");
  return wvi_reduction_over(a, &WV_DIMS(-1), true, out);
}

#endif
