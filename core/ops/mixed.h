/* Ops between an integer array and a float whose dtype cannot hold all such integers. The result has the
 * dtype that promotion gives, but the integers are not rounded to it first. */
#ifndef WEAVE_OPS_MIXED_H
#define WEAVE_OPS_MIXED_H

#include "core/ops/ops.h"

/* Whether float32 cannot hold every value of an array's integer dtype. */
static inline bool wvi_is_wide_integer(const wv_array *a) {
  return !wvi_is_inexact(a->dtype) && wvi_dtypes[a->dtype].size >= 4;
}

/* A binary op on sound arrays that promote to this inexact dtype; NULL if a plain one loses nothing. */
wv_array *wvi_mixed_binary(wvi_call call, wvi_op op, wv_dtype dtype, wv_array *a, wv_array *b);

/* a - b in float64 or complex128 without rounding an integer first; or plainly, for two arrays of any float
 * dtype. */
wv_array *wvi_difference(wvi_call call, wv_dtype dtype, wv_array *a, wv_array *b);

/* How far integers lie below a bound of the same dtype, exactly: the result is unsigned. */
wv_array *wvi_distance_below(wvi_call call, wv_array *a, wv_array *bound);

/* For formulas that a shift of their rows does not change: a cast to a float, before which wide integers lose
 * the largest of their row. */
wv_array *wvi_near_zero(wvi_call call, wv_array *a, wvi_reduction over, wv_dtype dtype);

#endif
