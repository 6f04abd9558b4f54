/* Reductions that pass over NaN. Each replaces it by a value that changes nothing, and calls the plain one.
 */
#include <math.h>

#include "core/ops/formula.h"
#include "core/ops/index.h"

/* Returns from the op unless a is sound and has these axes. It fills in `over`. */
#define CHECK_REDUCTION(keepdims)                                                                            \
  wvi_reduction over;                                                                                        \
  WVI_CHECK_INPUTS(call, a);                                                                                 \
  WVI_REQUIRE(call, wvi_reduction_over(a, &axes, keepdims, &over))

static wv_array *filled(wvi_call call, wv_array *a, wv_array *value) {
  return wvi_is_inexact(wv_dtype_of(a)) ? WHERE(OP1(ISNAN, a), value, a) : a;
}

static wv_array *count_numbers(wvi_call call, wv_array *a, wvi_reduction over) {
  return wvi_fold(call, WVI_OP_SUM, WV_BOOL, OP1(LOGICAL_NOT, OP1(ISNAN, a)), over);
}

wv_array *wv_nansum(wv_scope *s, wv_array *a, wv_dims axes, bool keepdims) {
  const wvi_call call = {s, "nansum"};
  CHECK_REDUCTION(keepdims);
  return wv_sum(s, filled(call, a, NUM(0)), axes, keepdims);
}

wv_array *wv_nanprod(wv_scope *s, wv_array *a, wv_dims axes, bool keepdims) {
  const wvi_call call = {s, "nanprod"};
  CHECK_REDUCTION(keepdims);
  return wv_prod(s, filled(call, a, NUM(1)), axes, keepdims);
}

/* Of inexact numbers, in their working dtype. Where their sum overflows, it goes by the mean with zeros. */
static wv_array *mean_of_numbers(wvi_call call, wv_array *a, wv_dims axes, wvi_reduction over) {
  const wv_dtype working = wvi_working(a->dtype);
  wv_array *terms = wvi_cast(call, filled(call, a, NUM(0)), working);
  wv_array *count = wvi_cast(call, count_numbers(call, a, over), wvi_dtypes[working].real);
  wv_array *mean = DIV(wvi_fold(call, WVI_OP_SUM, working, terms, over), count);
  wv_array *rescued =
      MUL(wv_mean(call.scope, terms, axes, over.keepdims), DIV(NUM((double)over.count), count));
  return wvi_with_gradient_of(call, WHERE(OP1(ISFINITE, mean), mean, rescued), mean);
}

wv_array *wv_nanmean(wv_scope *s, wv_array *a, wv_dims axes, bool keepdims) {
  const wvi_call call = {s, "nanmean"};
  CHECK_REDUCTION(keepdims);
  if (!wvi_is_inexact(a->dtype)) return wv_mean(s, a, axes, keepdims);
  return wvi_cast(call, mean_of_numbers(call, a, axes, over), a->dtype);
}

static wv_array *extreme(wvi_call call, wv_array *a, wv_dims axes, bool keepdims, bool largest) {
  CHECK_REDUCTION(keepdims);
  if (over.count == 0)
    return WVI_REFUSE(call, WV_ERR_SHAPE, "an axis of shape %s is empty", WVI_SHAPE_TEXT(a));
  const wvi_op fold = largest ? WVI_OP_MAX : WVI_OP_MIN;
  if (!wvi_is_inexact(a->dtype)) return wvi_fold(call, fold, a->dtype, a, over);
  const double worst = largest ? -INFINITY : INFINITY;
  wv_array *numbers =
      filled(call, a, wvi_is_complex(a->dtype) ? wv_complex(call.scope, worst, worst) : NUM(worst));
  return WHERE(wvi_fold(call, WVI_OP_MIN, WV_BOOL, OP1(ISNAN, a), over), NUM(NAN),
               wvi_fold(call, fold, a->dtype, numbers, over));
}

wv_array *wv_nanmax(wv_scope *s, wv_array *a, wv_dims axes, bool keepdims) {
  return extreme((wvi_call){s, "nanmax"}, a, axes, keepdims, true);
}

wv_array *wv_nanmin(wv_scope *s, wv_array *a, wv_dims axes, bool keepdims) {
  return extreme((wvi_call){s, "nanmin"}, a, axes, keepdims, false);
}

/* The first element that equals the extreme. An infinity in place of a NaN would tie with a true one. */
static wv_array *place_of_extreme(wvi_call call, wv_array *a, int axis, bool keepdims, bool largest) {
  wv_array *best = extreme(call, a, WV_DIMS(axis), true, largest);
  WVI_CHECK_INPUTS(call, best);
  if (!wvi_is_inexact(a->dtype)) return (largest ? wv_argmax : wv_argmin)(call.scope, a, axis, keepdims);
  return wvi_required(call, wv_argmax(call.scope, OP2(EQUAL, a, best), axis, keepdims),
                      OP2(EQUAL, best, best), "a row has nothing but NaN");
}

wv_array *wv_nanargmax(wv_scope *s, wv_array *a, int axis, bool keepdims) {
  return place_of_extreme((wvi_call){s, "nanargmax"}, a, axis, keepdims, true);
}

wv_array *wv_nanargmin(wv_scope *s, wv_array *a, int axis, bool keepdims) {
  return place_of_extreme((wvi_call){s, "nanargmin"}, a, axis, keepdims, false);
}

/* The mean of the numbers. It is held within their range, so that it is exact if they are all equal. */
static wv_array *centre_of(wvi_call call, wv_array *a, wv_dims axes, wvi_reduction over) {
  wv_array *mean = mean_of_numbers(call, a, axes, over);
  if (wvi_is_complex(a->dtype) || over.count == 0) return mean;
  wv_array *held = OP2(MINIMUM, OP2(MAXIMUM, mean, extreme(call, a, axes, true, false)),
                       extreme(call, a, axes, true, true));
  return wvi_with_gradient_of(call, held, mean);
}

/* Elements at the mean add nothing to the squared deviations, so only the divisor has to be mended. */
static wv_array *spread(wvi_call call, wv_array *a, wv_dims axes, bool keepdims, int ddof, bool root) {
  CHECK_REDUCTION(true);
  const wv_dtype real = wvi_dtypes[wvi_floating(a->dtype)].real;
  wv_array *numbers = wvi_is_inexact(a->dtype) ? filled(call, a, centre_of(call, a, axes, over)) : a;
  wv_array *plain = (root ? wv_std : wv_var)(call.scope, numbers, axes, keepdims, 0);
  over.keepdims = keepdims;
  wv_array *freedom =
      wvi_cast(call, SUB(count_numbers(call, a, over), wv_int(call.scope, ddof)), wvi_working(real));
  wv_array *factor = WHERE(OP2(GREATER, freedom, NUM(0)), DIV(NUM((double)over.count), freedom), NUM(NAN));
  return wvi_cast(call, MUL(plain, root ? OP1(SQRT, factor) : factor), real);
}

wv_array *wv_nanvar(wv_scope *s, wv_array *a, wv_dims axes, bool keepdims, int ddof) {
  return spread((wvi_call){s, "nanvar"}, a, axes, keepdims, ddof, false);
}

wv_array *wv_nanstd(wv_scope *s, wv_array *a, wv_dims axes, bool keepdims, int ddof) {
  return spread((wvi_call){s, "nanstd"}, a, axes, keepdims, ddof, true);
}
