/* Values between the elements of an array: quantiles, and linear interpolation in a table. */
#include <math.h>

#include "core/ops/formula.h"
#include "core/ops/index.h"
#include "core/ops/mixed.h"
#include "core/ops/rows.h"
#include "core/ops/search.h"

/* The dtype in which no element of an array is rounded, as far as there is one. */
static wv_dtype exact_working(const wv_array *a) {
  return wvi_is_wide_integer(a) ? WV_FLOAT64 : wvi_working(a->dtype);
}

/* From a to b as t goes from 0 to 1. It starts from the nearer end, so it gives both exactly. Where their
 * distance is not finite, it weighs them. */
static wv_array *between(wvi_call call, wv_array *a, wv_array *b, wv_array *t) {
  wv_array *distance = SUB(b, a), *is_near_a = OP2(LESS, t, NUM(0.5)), *rest = SUB(NUM(1), t);
  wv_array *nearer = WHERE(is_near_a, a, b), *offset = WHERE(is_near_a, t, NEG(rest));
  wv_array *weighed = WHERE(OP2(EQUAL, offset, NUM(0)), nearer, ADD(MUL(a, rest), MUL(b, t)));
  return WHERE(OP1(ISFINITE, distance), ADD(nearer, MUL(distance, offset)), weighed);
}

/* Quantiles */

typedef struct {
  wv_quantile_method method;
  bool skips_nan;
} quantile_options;

static bool picks_an_element(wv_quantile_method method) {
  return method != WV_QUANTILE_LINEAR && method != WV_QUANTILE_MIDPOINT;
}

static wv_array *at_place(wvi_call call, wv_array *sorted, wvi_op rounding, wv_array *place) {
  return wvi_gather(call, sorted, wvi_cast(call, wvi_unary(call, rounding, place), WV_INT64), 1);
}

/* Of sorted rows, at places that lie within them. */
static wv_array *at_fractional_place(wvi_call call, wv_array *sorted, wv_array *place,
                                     wv_quantile_method method) {
  WVI_CHECK_INPUTS(call, sorted, place);
  if (method == WV_QUANTILE_LOWER) return at_place(call, sorted, WVI_OP_FLOOR, place);
  if (method == WV_QUANTILE_HIGHER) return at_place(call, sorted, WVI_OP_CEIL, place);
  if (method == WV_QUANTILE_NEAREST) return at_place(call, sorted, WVI_OP_ROUND, place);
  const wv_dtype working = exact_working(sorted);
  wv_array *t = SUB(place, OP1(FLOOR, place));
  if (method == WV_QUANTILE_MIDPOINT) t = WHERE(OP2(EQUAL, t, NUM(0)), NUM(0), NUM(0.5));
  wv_array *value = between(call, wvi_cast(call, at_place(call, sorted, WVI_OP_FLOOR, place), working),
                            wvi_cast(call, at_place(call, sorted, WVI_OP_CEIL, place), working),
                            wvi_cast(call, t, working));
  return wvi_cast(call, value, wvi_floating(sorted->dtype));
}

/* A column for each fraction of a row of them. NaNs sort last, so skipping them only makes a row shorter. */
static wv_array *quantiles_of_rows(wvi_call call, wv_array *rows, wv_array *fractions,
                                   quantile_options options) {
  WVI_CHECK_INPUTS(call, rows, fractions);
  const int64_t count = wvi_shape(rows)[0], length = wvi_shape(rows)[1];
  const bool has_nans = wvi_is_inexact(rows->dtype);
  wv_array *sorted = wvi_sorted(call, rows, 1, false, false), *last = wv_int(call.scope, length - 1);
  if (has_nans && options.skips_nan) {
    wv_array *nans = wvi_reshape(call, wvi_sum_of_rows(call, OP1(ISNAN, rows)), 2, (int64_t[]){count, 1});
    last = OP2(MAXIMUM, SUB(last, nans), wv_int(call.scope, 0));
  }
  wv_array *values = at_fractional_place(call, sorted, MUL(fractions, last), options.method);
  if (!has_nans || options.skips_nan) return values;
  wv_array *largest = wvi_part_of_rows(call, sorted, length - 1, 1);
  return WHERE(OP1(ISNAN, largest), largest, values);
}

/* As a row of float64, with 0 in place of one that is refused. */
static wv_array *checked_fractions(wvi_call call, wv_array *q) {
  wv_array *row = wvi_reshape(call, wvi_cast(call, q, WV_FLOAT64), 2, (int64_t[]){1, q->size});
  wv_array *valid = OP2(LOGICAL_AND, OP2(GREATER_EQUAL, row, NUM(0)), OP2(LESS_EQUAL, row, NUM(1)));
  return wvi_required(call, WHERE(valid, row, NUM(0)), valid, "q is not between 0 and 1");
}

static wv_array *quantile(wvi_call call, wv_array *a, wv_array *q, const wv_dims *axes, bool keepdims,
                          quantile_options options) {
  WVI_CHECK_INPUTS(call, a, q);
  if (wvi_is_complex(a->dtype) || wvi_is_complex(q->dtype)) return wvi_refuse_dtype(call, wvi_promote(a, q));
  if ((unsigned)options.method > WV_QUANTILE_MIDPOINT)
    return WVI_REFUSE(call, WV_ERR_ARGUMENT, "%d is not a method", (int)options.method);
  wvi_reduction over;
  WVI_REQUIRE(call, wvi_reduction_over(a, axes, keepdims, &over));
  int64_t shape[2 * WV_MAX_DIMS];
  for (int d = 0; d < q->rank; d++) shape[d] = wvi_shape(q)[d];
  const int rank = q->rank + wvi_reduced_shape(a, over, shape + q->rank);
  WVI_REQUIRE(call, wvi_shape_check(rank, shape, WV_FLOAT64));
  if (a->size == 0) {
    const wv_dtype dtype = picks_an_element(options.method) ? a->dtype : wvi_floating(a->dtype);
    if (wvi_is_inexact(dtype) || over.count) return wvi_full(call, rank, shape, NAN, dtype);
    return WVI_REFUSE(call, WV_ERR_SHAPE, "there is no element to pick in shape %s", WVI_SHAPE_TEXT(a));
  }
  wv_array *columns =
      quantiles_of_rows(call, wvi_rows_over(call, a, over), checked_fractions(call, q), options);
  return wvi_is_error(columns) ? columns
                               : wvi_reshape(call, wv_swapaxes(call.scope, columns, 0, 1), rank, shape);
}

wv_array *wv_quantile(wv_scope *s, wv_array *a, wv_array *q, wv_dims axes, bool keepdims,
                      wv_quantile_method method) {
  return quantile((wvi_call){s, "quantile"}, a, q, &axes, keepdims, (quantile_options){method, false});
}

wv_array *wv_nanquantile(wv_scope *s, wv_array *a, wv_array *q, wv_dims axes, bool keepdims,
                         wv_quantile_method method) {
  return quantile((wvi_call){s, "nanquantile"}, a, q, &axes, keepdims, (quantile_options){method, true});
}

wv_array *wv_nanmedian(wv_scope *s, wv_array *a, wv_dims axes, bool keepdims) {
  const wvi_call call = {s, "nanmedian"};
  WVI_CHECK_INPUTS(call, a);
  return quantile(call, a, NUM(0.5), &axes, keepdims, (quantile_options){WV_QUANTILE_LINEAR, true});
}

/* Tables */

static wv_status check_table(const wv_array *x, const wv_array *xp, const wv_array *fp) {
  if (wvi_is_complex(x->dtype) || wvi_is_complex(xp->dtype))
    return WVI_FAIL(WV_ERR_DTYPE, "x and xp must be real");
  if (xp->rank == 1 && xp->size > 0 && wv_dim(fp, -1) == xp->size) return WV_OK;
  return WVI_FAIL(WV_ERR_SHAPE, "xp of shape %s and fp of shape %s are not a table", WVI_SHAPE_TEXT(xp),
                  WVI_SHAPE_TEXT(fp));
}

/* Half of a - b, which does not overflow. Integers, such as timestamps, are not rounded first. */
static wv_array *half_distance(wvi_call call, wv_array *a, wv_array *b, wv_dtype working) {
  WVI_CHECK_INPUTS(call, a, b);
  if (wvi_is_wide_integer(a) || wvi_is_wide_integer(b))
    return MUL(wvi_difference(call, WV_FLOAT64, a, b), NUM(0.5));
  return SUB(MUL(wvi_cast(call, a, working), NUM(0.5)), MUL(wvi_cast(call, b, working), NUM(0.5)));
}

wv_array *wv_interp(wv_scope *s, wv_array *x, wv_array *xp, wv_array *fp, wv_array *left, wv_array *right) {
  const wvi_call call = {s, "interp"};
  WVI_CHECK_INPUTS(call, x, xp, fp, left ? left : x, right ? right : x);
  WVI_REQUIRE(call, check_table(x, xp, fp));
  const wv_dtype dtype = wvi_floating(wvi_promote_list(WV_ARRAYS(x, xp, fp)));
  const wv_dtype working = wvi_promote_dtypes(wvi_working(dtype), exact_working(fp)),
                 real = wvi_dtypes[working].real;
  if (x->unrounded)
    x = wvi_cast(call, x, wvi_is_inexact(xp->dtype) ? wvi_promote(x, xp) : wvi_widest_dtype(x->dtype));
  /* Outside the table both neighbours are its end. */
  wv_array *after = wvi_search(call, xp, x, true), *last = wv_int(s, xp->size - 1);
  wv_array *lower = OP2(MAXIMUM, SUB(after, wv_int(s, 1)), wv_int(s, 0)), *upper = OP2(MINIMUM, after, last);
  wv_array *x0 = wvi_take(call, xp, lower, 0), *x1 = wvi_take(call, xp, upper, 0),
           *at_end = OP2(EQUAL, lower, upper);
  wv_array *t = DIV(WHERE(at_end, NUM(0), half_distance(call, x, x0, real)),
                    WHERE(at_end, NUM(1), half_distance(call, x1, x0, real)));
  wv_array *y = between(call, wvi_cast(call, wvi_take(call, fp, lower, -1), working),
                        wvi_cast(call, wvi_take(call, fp, upper, -1), working), wvi_cast(call, t, real));
  y = wvi_cast(call, y, dtype);
  WVI_CHECK_INPUTS(call, y);
  if (left)
    y = WHERE(OP2(LESS, x, x0), wvi_broadcast(call, wvi_cast(call, left, dtype), y->rank, wvi_shape(y)), y);
  if (right)
    y = WHERE(OP2(GREATER, x, x1), wvi_broadcast(call, wvi_cast(call, right, dtype), y->rank, wvi_shape(y)),
              y);
  return WHERE(OP1(ISNAN, x), NUM(NAN), y);
}
