/* Means and variances. They work in float32 at least, and round to the result's dtype once. */
#include "core/ops/statistics.h"

#include <math.h>

#include "core/ops/formula.h"
#include "core/ops/mixed.h"

/* float32 has this many bits below the smallest bfloat16. */
#define SPARE_BITS 16

/* float64 has 29 bits more than float32, of which a sum may lose a few. */
#define LONGEST_ONE_PASS (1 << 26)

static wv_array *sum_of(wvi_call call, wv_array *a, wvi_reduction over) {
  return wvi_fold(call, WVI_OP_SUM, wv_dtype_of(a), a, over);
}

/* No sum of so many finite numbers overflows if each is divided by 2 to this power. */
static int headroom(wvi_reduction over) {
  return over.count > 1 ? 64 - __builtin_clzll((uint64_t)over.count - 1) : 0;
}

/* It does not overflow, but terms near the subnormals lose their last bits. */
static wv_array *mean_of_fractions(wvi_call call, wv_array *a, wvi_reduction over) {
  const double fraction = ldexp(1, -headroom(over));
  return DIV(sum_of(call, wvi_widening_product(call, a, NUM(fraction)), over),
             NUM((double)over.count * fraction));
}

/* The halves of 64-bit integers are summed apart, since the whole sum could wrap. */
static wv_array *long_integer_sum(wvi_call call, wv_array *a, wvi_reduction over) {
  if (over.count > INT32_MAX) return wvi_fold(call, WVI_OP_SUM, WV_FLOAT64, a, over);
  wv_array *half = wv_int(call.scope, 32), *mask = wv_int(call.scope, UINT32_MAX);
  wv_array *low = sum_of(call, OP2(BITWISE_AND, a, mask), over);
  wv_array *high = ADD(sum_of(call, OP2(RIGHT_SHIFT, a, half), over), OP2(RIGHT_SHIFT, low, half));
  return wvi_binary_as(call, WVI_OP_ADD, WV_FLOAT64,
                       wvi_binary_as(call, WVI_OP_MULTIPLY, WV_FLOAT64, high, NUM(0x1p32)),
                       OP2(BITWISE_AND, low, mask));
}

static wv_array *working_mean(wvi_call call, wv_array *a, wvi_reduction over) {
  const wv_dtype dtype = a->dtype;
  if (dtype == WV_BFLOAT16 && headroom(over) <= SPARE_BITS) return mean_of_fractions(call, a, over);
  wv_array *total =
      dtype == WV_INT64 || dtype == WV_UINT64 ? long_integer_sum(call, a, over) : sum_of(call, a, over);
  wv_array *mean = wvi_binary_as(call, WVI_OP_DIVIDE, wvi_working(dtype), total, NUM((double)over.count));
  if (!wvi_is_inexact(dtype) || dtype == WV_FLOAT16 || over.count < 2) return mean;
  wv_array *rescued = WHERE(OP1(ISFINITE, mean), mean, mean_of_fractions(call, a, over));
  return wvi_with_gradient_of(call, rescued, mean);
}

wv_array *wv_mean(wv_scope *s, wv_array *a, wv_dims axes, bool keepdims) {
  WVI_DEFAULT_FLOATS;
  const wvi_call call = {s, "mean"};
  WVI_CHECK_INPUTS(call, a);
  wvi_reduction over;
  WVI_REQUIRE(call, wvi_reduction_over(a, &axes, keepdims, &over));
  a = wvi_strong(call, a);
  return wvi_is_error(a) ? a : wvi_cast(call, working_mean(call, a, over), wvi_floating(a->dtype));
}

/* Floats with the same distances between them. */
static wv_array *as_floats(wvi_call call, wv_array *a, wvi_reduction over, bool centred) {
  if (!centred || !wvi_is_wide_integer(a) || !over.count) return wvi_cast(call, a, wvi_working(a->dtype));
  if (wvi_dtypes[a->dtype].size == 8)
    a = wvi_distance_below(call, wvi_fold(call, WVI_OP_MIN, a->dtype, a, over), a);
  return wvi_cast(call, a, WV_FLOAT64);
}

static wv_array *scale_for(wvi_call call, wv_array *size, double floor) {
  return wvi_as_constant(
      wvi_unary_as(call, WVI_OP_UNIT_SCALE, wv_dtype_of(size), OP2(MAXIMUM, size, NUM(floor))));
}

/* Fills in the scale, and the values less a number near their mean. A row of equal values gives zeros. */
static void scale_about_mean(wvi_call call, wv_array *x, wvi_reduction over, double floor,
                             wvi_scaled_rows *rows) {
  wv_array *low = wvi_fold(call, WVI_OP_MIN, wv_dtype_of(x), x, over),
           *high = wvi_fold(call, WVI_OP_MAX, wv_dtype_of(x), x, over);
  rows->centre = wvi_as_constant(OP2(MINIMUM, OP2(MAXIMUM, mean_of_fractions(call, x, over), low), high));
  rows->scale = scale_for(call, SUB(high, low), floor);
  /* Shrinking comes before the difference and growing after it, so that neither overflows. */
  wv_array *shrink = OP2(MINIMUM, rows->scale, NUM(1)), *grow = OP2(MAXIMUM, rows->scale, NUM(1));
  rows->values = MUL(ADD(MUL(x, shrink), NEG(MUL(rows->centre, shrink))), grow);
}

wvi_scaled_rows wvi_scale_rows(wvi_call call, wv_array *a, wvi_reduction over, bool centred, double floor) {
  over.keepdims = true;
  wv_array *x = as_floats(call, a, over, centred), *count = centred ? NUM((double)over.count) : NULL;
  const bool has_room = !over.count || a->dtype == WV_FLOAT16 ||
                        (!wvi_is_inexact(a->dtype) && (centred || !wvi_is_wide_integer(a)));
  wvi_scaled_rows rows = {.values = x};
  if (has_room) {
    if (centred) rows.values = SUB(x, wvi_as_constant(DIV(sum_of(call, x, over), count)));
  } else if (centred) {
    scale_about_mean(call, x, over, floor, &rows);
  } else {
    rows.scale = scale_for(call, wvi_fold(call, WVI_OP_MAX, wv_dtype_of(x), OP1(ABS, x), over), floor);
    rows.values = MUL(x, rows.scale);
  }
  rows.squares = sum_of(call, OP1(SQUARE, rows.values), over);
  if (!centred) return rows;
  /* The corrected two-pass algorithm: the second pass also finds the error of the first one's mean. */
  wv_array *excess = sum_of(call, rows.values, over), *error = DIV(excess, count);
  rows.values = SUB(rows.values, error);
  rows.squares = SUB(rows.squares, MUL(excess, error));
  rows.squares = WHERE(OP2(LESS, rows.squares, NUM(0)), NUM(0), rows.squares);
  return rows;
}

/* The choice changes no value, but it gives equal elements a gradient of 0 instead of NaN. */
static wv_array *square_root(wvi_call call, wv_array *variance) {
  return OP1(SQRT, WHERE(OP2(EQUAL, variance, NUM(0)), NUM(0), variance));
}

/* For rows that no kernel could hold between two passes, of floats that float64 has room to square. Distances
 * from a row's first element cancel by no more than a factor of its length, which float64 can spare too. */
static bool takes_one_pass(wvi_call call, const wv_array *a, wvi_reduction over) {
  return wvi_dtypes[a->dtype].compute == WV_FLOAT32 && over.count <= LONGEST_ONE_PASS &&
         !wvi_fuses_rows(wvi_scope_device(call.scope), a, over.mask, over.count);
}

static wv_array *squares_in_one_pass(wvi_call call, wv_array *a, wvi_reduction over) {
  wvi_region firsts;
  wvi_whole_region(a, &firsts);
  for (int axis = 0; axis < a->rank; axis++)
    if (over.mask >> axis & 1) firsts.shape[axis] = 1;
  wv_array *distances =
      wvi_binary_as(call, WVI_OP_SUBTRACT, WV_FLOAT64, a, wvi_as_constant(wvi_view(call, a, &firsts)));
  wv_array *excess = DIV(OP1(SQUARE, sum_of(call, distances, over)), NUM((double)over.count));
  return SUB(sum_of(call, OP1(SQUARE, distances), over), excess);
}

static wv_array *real_spread(wvi_call call, wv_array *a, wvi_reduction over, int ddof, bool root) {
  WVI_CHECK_INPUTS(call, a);
  const wvi_scaled_rows rows = takes_one_pass(call, a, over)
                                   ? (wvi_scaled_rows){.squares = squares_in_one_pass(call, a, over)}
                                   : wvi_scale_rows(call, a, over, true, 0);
  wv_array *freedom = NUM(over.count > ddof ? (double)over.count - ddof : 0);
  wv_array *variance = DIV(rows.squares, freedom);
  if (!rows.scale) return root ? square_root(call, variance) : variance;
  if (root) return DIV(square_root(call, variance), rows.scale);
  /* The square of the scale may be out of range, so the gradient takes a way without it. */
  wv_array *halves = SUB(wvi_widening_product(call, a, NUM(0.5)), MUL(rows.centre, NUM(0.5)));
  WVI_CHECK_INPUTS(call, halves);
  wv_array *excess = MUL(OP1(SQUARE, working_mean(call, halves, over)), NUM((double)over.count));
  wv_array *unscaled = DIV(SUB(sum_of(call, OP1(SQUARE, halves), over), excess), MUL(freedom, NUM(0.25)));
  return wvi_with_gradient_of(call, DIV(DIV(variance, rows.scale), rows.scale), unscaled);
}

static wv_array *spread(wvi_call call, wv_array *a, const wv_dims *axes, bool keepdims, int ddof, bool root) {
  WVI_DEFAULT_FLOATS;
  WVI_CHECK_INPUTS(call, a);
  wvi_reduction over;
  WVI_REQUIRE(call, wvi_reduction_over(a, axes, true, &over));
  wv_array *result = real_spread(call, wvi_is_complex(a->dtype) ? OP1(REAL, a) : a, over, ddof, root);
  if (wvi_is_complex(a->dtype)) {
    wv_array *other = real_spread(call, OP1(IMAG, a), over, ddof, root);
    wv_array *both = ADD(result, other);
    result = root ? WHERE(OP1(ISFINITE, both),
                          OP1(ABS, ADD(result, MUL(other, wv_complex(call.scope, 0, 1)))), both)
                  : both;
  }
  int64_t shape[WV_MAX_DIMS];
  over.keepdims = keepdims;
  result = wvi_cast(call, result, wvi_dtypes[wvi_floating(a->dtype)].real);
  return keepdims ? result : wvi_reshape(call, result, wvi_reduced_shape(a, over, shape), shape);
}

wv_array *wv_var(wv_scope *s, wv_array *a, wv_dims axes, bool keepdims, int ddof) {
  return spread((wvi_call){s, "var"}, a, &axes, keepdims, ddof, false);
}

wv_array *wv_std(wv_scope *s, wv_array *a, wv_dims axes, bool keepdims, int ddof) {
  return spread((wvi_call){s, "std"}, a, &axes, keepdims, ddof, true);
}
