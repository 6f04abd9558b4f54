/* Sums of exponentials. Where the maximum is not finite, the values are SciPy's. */
#include <math.h>

#include "core/ops/mixed.h"
#include "core/ops/promote.h"

/* The longest rows that a kernel holds between its passes: with adjacent elements, in bytes of the type that
 * they are computed in, and along other axes, in elements. */
#define HELD_ROW_BYTES 131072
#define HELD_COLUMN 256

/* A held row takes its maximum first, and then one exponential for each element. A longer one must be read
 * for each pass, so it takes the maximum and the sum in the same one. */
static bool row_is_held(const wv_array *a, wvi_reduction over) {
  const int after = __builtin_ctz(over.mask) + 1;
  const bool adjacent = wvi_shape_size(a->rank - after, wvi_shape(a) + after) == 1;
  return over.count <= (adjacent ? HELD_ROW_BYTES / (a->dtype == WV_FLOAT64 ? 8 : 4) : HELD_COLUMN);
}

static wv_status check_rows(const wv_array *a, const wv_dims *axes, bool keepdims, wvi_reduction *out) {
  WVI_TRY(wvi_reduction_over(a, axes, keepdims, out));
  return wvi_is_complex(a->dtype) ? WVI_FAIL(WV_ERR_DTYPE, "not defined for %s", wv_dtype_name(a->dtype))
                                  : WV_OK;
}

static wv_array *fold(wvi_call call, wvi_op op, wv_array *a, wvi_reduction over) {
  return wvi_fold(call, op, wvi_floating(a->dtype), a, over);
}

/* Every formula here has the same value whatever is subtracted, so no gradient need go through that. */
static wv_array *peak_of(wvi_call call, wv_array *a, wvi_reduction over) {
  return wvi_as_constant(fold(call, WVI_OP_MAX, a, over));
}

static wv_array *if_finite(wvi_call call, wv_array *peak, wv_array *a, wv_array *otherwise) {
  return wvi_where(call, wvi_unary(call, WVI_OP_ISFINITE, peak), a, otherwise);
}

wv_array *wv_logsumexp(wv_scope *s, wv_array *a, wv_dims axes, bool keepdims) {
  const wvi_call call = {s, "logsumexp"};
  WVI_CHECK_INPUTS(call, a);
  wvi_reduction over;
  WVI_REQUIRE(call, check_rows(a, &axes, keepdims, &over));
  const wv_dtype dtype = wvi_floating(a->dtype);
  if (over.count == 0) {
    int64_t shape[WV_MAX_DIMS];
    const int rank = wvi_reduced_shape(a, over, shape);
    return wvi_full(call, rank, shape, -INFINITY, dtype);
  }
  wv_array *peak = peak_of(call, a, over);
  wv_array *rest = wvi_unary(call, WVI_OP_LOG, fold(call, WVI_OP_SUM_EXP, a, over));
  return wvi_cast(call, if_finite(call, peak, wvi_binary(call, WVI_OP_ADD, peak, rest), peak), dtype);
}

static wv_array *softmax(wvi_call call, wv_array *a, wv_array *peak, wvi_reduction over) {
  const wv_dtype working = wvi_working(a->dtype);
  wv_array *weights = wvi_as_precise_as(
      a, wvi_unary(call, WVI_OP_EXP, wvi_binary_as(call, WVI_OP_SUBTRACT, working, a, peak)));
  wv_array *total = row_is_held(a, over)
                        ? fold(call, WVI_OP_SUM, weights, over)
                        : if_finite(call, peak, wvi_as_precise_as(a, fold(call, WVI_OP_SUM_EXP, a, over)),
                                    wvi_number(call, NAN, working));
  return wvi_binary(call, WVI_OP_MULTIPLY, weights, wvi_unary(call, WVI_OP_RECIPROCAL, total));
}

static wv_array *log_softmax(wvi_call call, wv_array *a, wv_array *peak, wvi_reduction over) {
  const wv_dtype working = wvi_working(a->dtype);
  wv_array *shift = if_finite(call, peak, peak, wvi_number(call, 0, working));
  wv_array *shifted = wvi_binary_as(call, WVI_OP_SUBTRACT, working, a, shift);
  const bool held = row_is_held(a, over);
  wv_array *total = held ? fold(call, WVI_OP_SUM, wvi_unary(call, WVI_OP_EXP, shifted), over)
                         : fold(call, WVI_OP_SUM_EXP, a, over);
  wv_array *log_total = wvi_unary(call, WVI_OP_LOG, total);
  return wvi_binary(call, WVI_OP_SUBTRACT, shifted,
                    held ? log_total : if_finite(call, peak, log_total, peak));
}

static wv_array *normalise(wvi_call call, wv_array *a, int axis, bool logarithm) {
  WVI_CHECK_INPUTS(call, a);
  wvi_reduction over;
  WVI_REQUIRE(call, check_rows(a, &WV_DIMS(axis), true, &over));
  const wv_dtype dtype = wvi_floating(a->dtype);
  if (a->size == 0) return wvi_full(call, a->rank, wvi_shape(a), 0, dtype);
  if (wvi_is_wide_integer(a)) a = wvi_near_zero(call, a, over, dtype);
  WVI_CHECK_INPUTS(call, a);
  wv_array *peak = peak_of(call, a, over);
  return wvi_cast(call, logarithm ? log_softmax(call, a, peak, over) : softmax(call, a, peak, over), dtype);
}

wv_array *wv_softmax(wv_scope *s, wv_array *a, int axis) {
  return normalise((wvi_call){s, "softmax"}, a, axis, false);
}

wv_array *wv_log_softmax(wv_scope *s, wv_array *a, int axis) {
  return normalise((wvi_call){s, "log_softmax"}, a, axis, true);
}
