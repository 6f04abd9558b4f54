/* Comparisons with a tolerance, and of whole arrays. */
#include <string.h>

#include "core/ops/mixed.h"
#include "core/ops/promote.h"

static wv_array *or_both_nan(wvi_call call, wv_array *matches, wv_array *a, wv_array *b) {
  wv_array *both = wvi_binary(call, WVI_OP_LOGICAL_AND, wvi_unary(call, WVI_OP_ISNAN, a),
                              wvi_unary(call, WVI_OP_ISNAN, b));
  return wvi_binary(call, WVI_OP_LOGICAL_OR, matches, both);
}

static wv_array *everywhere(wvi_call call, wv_array *matches) {
  WVI_CHECK_INPUTS(call, matches);
  const wvi_reduction over = {.mask = (1U << matches->rank) - 1, .count = matches->size};
  return wvi_fold(call, WVI_OP_MIN, WV_BOOL, matches, over);
}

static bool is_integer_array(const wv_array *a) {
  return !wvi_is_inexact(a->dtype) && !a->unrounded && wvi_dtypes[a->dtype].size > 1;
}

static wv_array *isclose(wvi_call call, wv_array *a, wv_array *b, double rtol, double atol, bool equal_nan) {
  WVI_CHECK_INPUTS(call, a, b);
  /* float32 would call distinct integers equal, so they are compared in float64, as NumPy does. */
  wv_dtype common = wvi_promote(a, b);
  if (!wvi_is_inexact(a->dtype) && !wvi_is_inexact(b->dtype)) {
    a = a->unrounded ? wvi_cast(call, a, WV_INT64) : a;
    b = b->unrounded ? wvi_cast(call, b, WV_INT64) : b;
  }
  if (!wvi_is_inexact(common) || is_integer_array(a) || is_integer_array(b))
    common = wvi_widest_dtype(wvi_floating(common));
  const wv_dtype working = wvi_working(common), real = wvi_dtypes[working].real;
  a = is_integer_array(a) ? a : wvi_cast(call, wvi_cast(call, a, common), working);
  b = is_integer_array(b) ? b : wvi_cast(call, wvi_cast(call, b, common), working);

  wv_array *distance = wvi_unary(call, WVI_OP_ABS, wvi_difference(call, working, a, b));
  wv_array *relative = wvi_binary(call, WVI_OP_MULTIPLY, wvi_unary_as(call, WVI_OP_ABS, working, b),
                                  wvi_number(call, rtol, real));
  wv_array *tolerance = wvi_binary(call, WVI_OP_ADD, relative, wvi_number(call, atol, real));
  wv_array *near =
      wvi_binary(call, WVI_OP_LOGICAL_AND, wvi_binary(call, WVI_OP_LESS_EQUAL, distance, tolerance),
                 wvi_unary(call, WVI_OP_ISFINITE, distance));
  wv_array *matches = wvi_binary(call, WVI_OP_LOGICAL_OR, near, wvi_binary(call, WVI_OP_EQUAL, a, b));
  return equal_nan ? or_both_nan(call, matches, a, b) : matches;
}

wv_array *wv_isclose(wv_scope *s, wv_array *a, wv_array *b, double rtol, double atol, bool equal_nan) {
  return isclose((wvi_call){s, "isclose"}, a, b, rtol, atol, equal_nan);
}

wv_array *wv_allclose(wv_scope *s, wv_array *a, wv_array *b, double rtol, double atol, bool equal_nan) {
  const wvi_call call = {s, "allclose"};
  return everywhere(call, isclose(call, a, b, rtol, atol, equal_nan));
}

wv_array *wv_array_equal(wv_scope *s, wv_array *a, wv_array *b, bool equal_nan) {
  const wvi_call call = {s, "array_equal"};
  WVI_CHECK_INPUTS(call, a, b);
  if (a->rank != b->rank || memcmp(wvi_shape(a), wvi_shape(b), a->rank * sizeof(int64_t)) != 0)
    return wvi_number(call, 0, WV_BOOL);
  wv_array *matches = wvi_binary(call, WVI_OP_EQUAL, a, b);
  return everywhere(call, equal_nan ? or_both_nan(call, matches, a, b) : matches);
}
