/* Means and variances. They work in float32 at least, and round to the result's dtype once. */
#include "core/ops/ops.h"
#include "core/ops/promote.h"

static wv_array *divided(wvi_call call, wv_array *total, double count, wv_dtype working) {
  return wvi_binary_as(call, WVI_OP_DIVIDE, working, total, wvi_number(call, count, working));
}

/* Integers are summed exactly, except the widest, whose sum could wrap. */
static wv_array *working_mean(wvi_call call, wv_array *a, wvi_reduction over) {
  const wv_dtype summed = a->dtype == WV_INT64 || a->dtype == WV_UINT64 ? WV_FLOAT64 : a->dtype;
  return divided(call, wvi_fold(call, WVI_OP_SUM, summed, a, over), (double)over.count,
                 wvi_working(a->dtype));
}

wv_array *wv_mean(wv_scope *s, wv_array *a, wv_dims axes, bool keepdims) {
  WVI_DEFAULT_FLOATS;
  const wvi_call call = {s, "mean"};
  WVI_CHECK_INPUTS(call, a);
  wvi_reduction over;
  WVI_REQUIRE(call, wvi_reduction_over(a, &axes, keepdims, &over));
  return wvi_cast(call, working_mean(call, a, over), wvi_floating(a->dtype));
}

static wv_array *squared_magnitude(wvi_call call, wv_array *a) {
  if (!wvi_is_complex(a->dtype)) return wvi_unary(call, WVI_OP_SQUARE, a);
  return wvi_binary(call, WVI_OP_ADD, wvi_unary(call, WVI_OP_SQUARE, wvi_unary(call, WVI_OP_REAL, a)),
                    wvi_unary(call, WVI_OP_SQUARE, wvi_unary(call, WVI_OP_IMAG, a)));
}

/* The choice changes no value, but it gives equal elements a gradient of 0 instead of NaN. */
static wv_array *square_root(wvi_call call, wv_array *variance) {
  wv_array *zero = wv_float(call.scope, 0);
  return wvi_unary(call, WVI_OP_SQRT,
                   wvi_where(call, wvi_binary(call, WVI_OP_EQUAL, variance, zero), zero, variance));
}

/* Two passes: the mean of the squares less the square of the mean would cancel. */
static wv_array *spread(wvi_call call, wv_array *a, const wv_dims *axes, bool keepdims, int ddof, bool root) {
  WVI_DEFAULT_FLOATS;
  WVI_CHECK_INPUTS(call, a);
  wvi_reduction over;
  WVI_REQUIRE(call, wvi_reduction_over(a, axes, true, &over));
  const wv_dtype working = wvi_working(a->dtype), real = wvi_dtypes[working].real;
  wv_array *deviation = wvi_binary_as(call, WVI_OP_SUBTRACT, working, a, working_mean(call, a, over));
  over.keepdims = keepdims;
  wv_array *total = wvi_fold(call, WVI_OP_SUM, real, squared_magnitude(call, deviation), over);
  wv_array *result = divided(call, total, over.count > ddof ? (double)over.count - ddof : 0, real);
  if (root) result = square_root(call, result);
  return wvi_cast(call, result, wvi_dtypes[wvi_floating(a->dtype)].real);
}

wv_array *wv_var(wv_scope *s, wv_array *a, wv_dims axes, bool keepdims, int ddof) {
  return spread((wvi_call){s, "var"}, a, &axes, keepdims, ddof, false);
}

wv_array *wv_std(wv_scope *s, wv_array *a, wv_dims axes, bool keepdims, int ddof) {
  return spread((wvi_call){s, "std"}, a, &axes, keepdims, ddof, true);
}
