/* Norms of vectors and matrices. */
#include <math.h>

#include "core/ops/linalg.h"

#define SUM(a) wv_sum(call.scope, a, axes, true)

static wv_array *squared(wvi_call call, wv_array *a) {
  if (!wvi_is_complex(wv_dtype_of(a))) return OP1(SQUARE, a);
  return ADD(OP1(SQUARE, OP1(REAL, a)), OP1(SQUARE, OP1(IMAG, a)));
}

/* The square of an element times a factor. Part by part, since a complex product makes NaN of an infinity. */
static wv_array *scaled_square(wvi_call call, wv_array *a, double factor) {
  if (!wvi_is_complex(wv_dtype_of(a))) return OP1(SQUARE, MUL(a, NUM(factor)));
  return ADD(scaled_square(call, OP1(REAL, a), factor), scaled_square(call, OP1(IMAG, a), factor));
}

static wv_array *length_rule(wv_scope *s, wv_array *g, wv_array *length, wv_array *const *inputs,
                             size_t which, void *unused) {
  (void)which, (void)unused;
  const wvi_call call = {s, "vector_norm"};
  wv_array *is_zero = OP2(EQUAL, length, NUM(0));
  return MUL(WHERE(is_zero, NUM(0), g), DIV(inputs[0], WHERE(is_zero, NUM(1), length)));
}

/* Blue's method, in one pass: beside the plain sum of squares there is one scaled down and one scaled up, for
 * when that overflows or has lost digits to underflow. */
static wv_array *length_of(wvi_call call, wv_array *a, wv_dims axes) {
  const bool single = wvi_dtypes[a->dtype].real == WV_FLOAT32;
  const double factor = single ? 0x1p90 : 0x1p700, large = single ? 0x1p60 : 0x1p800;
  wv_array *squares = squared(call, a), *plain = SUM(squares);
  /* Scaled down, the others would be subnormal, which some processors take long over. */
  wv_array *down = SUM(scaled_square(call, WHERE(OP2(GREATER, squares, NUM(large)), a, NUM(0)), 1 / factor));
  wv_array *up = SUM(scaled_square(call, a, factor));
  wv_array *overflows = OP1(ISINF, plain), *underflows = OP2(LESS, plain, NUM(1 / large));
  wv_array *root = OP1(SQRT, WHERE(overflows, down, WHERE(underflows, up, plain)));
  wv_array *length =
      WHERE(overflows, MUL(root, NUM(factor)), WHERE(underflows, DIV(root, NUM(factor)), root));
  return wv_custom_vjp(call.scope, length, &a, 1, length_rule, NULL, NULL);
}

/* The largest or the smallest of sizes. The largest of none is 0. */
static wv_array *extreme_of(wvi_call call, wv_array *sizes, wv_dims axes, bool largest) {
  WVI_CHECK_INPUTS(call, sizes);
  wvi_reduction over;
  WVI_REQUIRE(call, wvi_reduction_over(sizes, &axes, true, &over));
  if (over.count) return wvi_fold(call, largest ? WVI_OP_MAX : WVI_OP_MIN, sizes->dtype, sizes, over);
  return largest ? SUM(sizes) : WVI_REFUSE(call, WV_ERR_SHAPE, "there is no smallest of no elements");
}

/* Relative to the size with the largest term. Zeros are kept out of the powers, where they have no slope. */
static wv_array *general_norm(wvi_call call, wv_array *sizes, double order, wv_dims axes) {
  WVI_CHECK_INPUTS(call, sizes);
  wv_array *unit = NUM(1), *is_zero = OP2(EQUAL, sizes, NUM(0));
  if (sizes->size) {
    unit = wv_stop_gradient(call.scope, extreme_of(call, sizes, axes, order > 0));
    unit = WHERE(OP2(LOGICAL_AND, OP1(ISFINITE, unit), OP2(GREATER, unit, NUM(0))), unit, NUM(1));
  }
  wv_array *powers = OP2(POWER, WHERE(is_zero, NUM(1), DIV(sizes, unit)), NUM(order));
  wv_array *total = SUM(WHERE(is_zero, NUM(order > 0 ? 0 : INFINITY), powers));
  wv_array *is_nothing = OP2(EQUAL, total, NUM(0));
  return WHERE(is_nothing, NUM(order > 0 ? 0 : INFINITY),
               MUL(unit, OP2(POWER, WHERE(is_nothing, NUM(1), total), NUM(1 / order))));
}

static wv_array *norm_of(wvi_call call, wv_array *a, double order, wv_dims axes) {
  WVI_CHECK_INPUTS(call, a);
  if (order == 2) return length_of(call, a, axes);
  wv_array *sizes = OP1(ABS, a);
  if (order == 1) return SUM(sizes);
  if (isinf(order)) return extreme_of(call, sizes, axes, order > 0);
  if (order != 0) return general_norm(call, sizes, order, axes);
  return wvi_as_constant(wvi_cast(call, SUM(OP2(NOT_EQUAL, a, NUM(0))), wvi_dtypes[a->dtype].real));
}

/* The caller's result from a norm of its size. */
static wv_array *finished(wvi_call call, wv_array *norm, const wv_array *a, wvi_reduction over) {
  int64_t shape[WV_MAX_DIMS];
  const int rank = wvi_reduced_shape(a, over, shape);
  return wvi_reshape(call, wvi_rounded_for(call, norm, a->dtype), rank, shape);
}

wv_array *wv_vector_norm(wv_scope *s, wv_array *a, double order, wv_dims axes, bool keepdims) {
  WVI_DEFAULT_FLOATS;
  const wvi_call call = {s, "vector_norm"};
  WVI_CHECK_INPUTS(call, a);
  if (isnan(order)) return WVI_REFUSE(call, WV_ERR_ARGUMENT, "the order is NaN");
  wvi_reduction over;
  WVI_REQUIRE(call, wvi_reduction_over(a, &axes, keepdims, &over));
  return finished(call, norm_of(call, wvi_cast(call, a, wvi_working(a->dtype)), order, axes), a, over);
}

static wv_array *matrix_norm_of(wvi_call call, wv_array *a, wv_norm norm) {
  const wv_dims down = WV_DIMS(-2), along = WV_DIMS(-1);
  switch (norm) {
  case WV_NORM_FROBENIUS: return length_of(call, a, WV_DIMS(-2, -1));
  case WV_NORM_1:
  case WV_NORM_MINUS_1: return extreme_of(call, norm_of(call, a, 1, down), along, norm == WV_NORM_1);
  case WV_NORM_INF:
  case WV_NORM_MINUS_INF: return extreme_of(call, norm_of(call, a, 1, along), down, norm == WV_NORM_INF);
  case WV_NORM_NUCLEAR:
  case WV_NORM_2:
  case WV_NORM_MINUS_2: {
    wv_array *values = wvi_factorize(call, WVI_SVD, a, WVI_NO_VECTORS).at[0];
    if (norm == WV_NORM_NUCLEAR) return wv_sum(call.scope, values, along, true);
    return extreme_of(call, values, along, norm == WV_NORM_2);
  }
  default: return WVI_REFUSE(call, WV_ERR_ARGUMENT, "%d is not a norm", (int)norm);
  }
}

wv_array *wv_matrix_norm(wv_scope *s, wv_array *a, wv_norm norm, bool keepdims) {
  WVI_DEFAULT_FLOATS;
  const wvi_call call = {s, "matrix_norm"};
  wv_array *x = wvi_matrices_of(call, a, false);
  WVI_CHECK_INPUTS(call, x);
  return finished(call, matrix_norm_of(call, x, norm), a,
                  (wvi_reduction){.mask = 3U << (a->rank - 2), .keepdims = keepdims});
}
