/* Sums of squares that neither overflow, underflow nor cancel, for variances and norms. */
#ifndef WEAVE_OPS_STATISTICS_H
#define WEAVE_OPS_STATISTICS_H

#include "core/ops/ops.h"

/* Rows times a power of two, in float32 at least. All but the values keep the reduced axes. */
typedef struct {
  wv_array *values;
  wv_array *squares; /* the sum of those of the values */
  wv_array *centre;  /* if they are centred and scaled: a constant near the mean of each row as it was */
  wv_array *scale;   /* a constant for gradients; NULL if the dtype needs none */
} wvi_scaled_rows;

/* Of a sound array that is not complex, less each row's mean if `centred`. The scale leaves room for a number
 * as large as `floor` beside the values. */
wvi_scaled_rows wvi_scale_rows(wvi_call call, wv_array *a, wvi_reduction over, bool centred, double floor);

#endif
