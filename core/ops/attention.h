/* The nodes of attention. */
#ifndef WEAVE_OPS_ATTENTION_H
#define WEAVE_OPS_ATTENTION_H

#include "backend/routines/attention.h"
#include "core/ops/ops.h"

/* An axis, counted from the end. One that is missing has size 1. */
static inline int64_t wvi_size_at(const wv_array *a, int axis) {
  return -axis <= a->rank ? wvi_shape(a)[a->rank + axis] : 1;
}

/* The forward routine, on inputs that fit it. It takes over the reference to `params`, which may be NULL as
 * for wvi_routine_node. If `out_statistics` is not NULL, the routine gives those too. */
wv_array *wvi_attention_node(wvi_call call, wvi_attention_params *params, wv_array *const *in,
                             wv_array **out_statistics);

#endif
