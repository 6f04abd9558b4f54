/* Covariances and correlations, as products of centred rows. */
#include "core/ops/formula.h"
#include "core/ops/matmul.h"
#include "core/ops/statistics.h"

/* Complex rows are not scaled. */
static wvi_scaled_rows centred_rows(wvi_call call, wv_array *a) {
  const wvi_reduction last = {.mask = 1U << (a->rank - 1), .keepdims = true, .count = wv_dim(a, -1)};
  if (!wvi_is_complex(a->dtype)) return wvi_scale_rows(call, a, last, true, 0);
  wv_array *values = SUB(a, wv_mean(call.scope, a, WV_DIMS(-1), true));
  wv_array *squares = OP1(REAL, MUL(values, OP1(CONJUGATE, values)));
  return (wvi_scaled_rows){values, wvi_fold(call, WVI_OP_SUM, wvi_dtypes[a->dtype].real, squares, last), NULL,
                           NULL};
}

/* Divides entry (i, j) by entries i and j of a column. */
static wv_array *over_both(wvi_call call, wv_array *matrix, wv_array *column) {
  return DIV(DIV(matrix, column), wv_swapaxes(call.scope, column, -1, -2));
}

static wv_array *covariance(wvi_call call, wv_array *a, int ddof, bool normalised) {
  WVI_DEFAULT_FLOATS;
  WVI_CHECK_INPUTS(call, a);
  if (a->rank == 0) return WVI_REFUSE(call, WV_ERR_SHAPE, "the array has no axes");
  wv_array *variables = a->rank == 1 ? wvi_reshape(call, a, 2, (int64_t[]){1, a->size}) : a;
  WVI_CHECK_INPUTS(call, variables);
  const bool is_complex = wvi_is_complex(a->dtype);
  const wvi_scaled_rows rows = centred_rows(call, variables);
  wv_array *others = wv_swapaxes(call.scope, is_complex ? OP1(CONJUGATE, rows.values) : rows.values, -1, -2);
  WVI_CHECK_INPUTS(call, others);
  wv_array *result = wvi_matmul(call, rows.values, others, others->dtype);
  if (normalised) {
    result = over_both(call, result, OP1(SQRT, rows.squares));
    /* Rounding may lead beyond 1, which is no reason for a slope to vanish. */
    if (!is_complex)
      result = wvi_with_gradient_of(call, OP2(MINIMUM, OP2(MAXIMUM, result, NUM(-1)), NUM(1)), result);
  } else {
    result = DIV(result, NUM(wv_dim(a, -1) > ddof ? (double)wv_dim(a, -1) - ddof : 0));
    if (rows.scale) result = over_both(call, result, rows.scale);
  }
  result = wvi_cast(call, result, wvi_floating(a->dtype));
  return a->rank == 1 ? wvi_reshape(call, result, 0, NULL) : result;
}

wv_array *wv_cov(wv_scope *s, wv_array *a, int ddof) {
  return covariance((wvi_call){s, "cov"}, a, ddof, false);
}

wv_array *wv_corrcoef(wv_scope *s, wv_array *a) { return covariance((wvi_call){s, "corrcoef"}, a, 0, true); }
