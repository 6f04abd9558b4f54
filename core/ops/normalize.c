/* The norms of neural networks. `arrays` are what is normalised, the weight, and but for an RMS norm the
 * bias. */
#include <inttypes.h>
#include <math.h>

#include "core/ops/composite.h"
#include "core/ops/formula.h"
#include "core/ops/mixed.h"
#include "core/ops/nn.h"
#include "core/ops/statistics.h"

static wv_status check_norm(wv_array *const *arrays, size_t count, double epsilon) {
  const wv_array *a = arrays[0];
  WVI_TRY(wvi_check_real(arrays, count));
  WVI_TRY(wvi_last_axis(a, &(wvi_reduction){0}));
  if (!(epsilon >= 0)) return WVI_FAIL(WV_ERR_ARGUMENT, "epsilon is %g", epsilon);
  for (size_t i = 1; i < count; i++)
    if (!wvi_broadcasts_to(arrays[i], a))
      return WVI_FAIL(WV_ERR_SHAPE, "the %s, of shape %s, does not broadcast to %s",
                      i == 1 ? "weight" : "bias", WVI_SHAPE_TEXT(arrays[i]), WVI_SHAPE_TEXT(a));
  return WV_OK;
}

static wv_dtype result_dtype(wv_array *const *arrays, size_t count) {
  return wvi_floating(wvi_promote_list(arrays, count));
}

/* a, which may be an error, with a mean square of 1 over some axes. */
static wv_array *standardized(wvi_call call, wv_array *a, wvi_reduction over, bool centred, wv_dtype dtype,
                              double epsilon, wvi_scaled_rows *rows) {
  if (dtype == WV_FLOAT64 && !(centred && wvi_is_wide_integer(a))) a = wvi_cast(call, a, dtype);
  WVI_CHECK_INPUTS(call, a);
  *rows = wvi_scale_rows(call, a, over, centred, sqrt(epsilon));
  wv_array *padding = rows->scale ? OP1(SQUARE, MUL(rows->scale, NUM(sqrt(epsilon)))) : NUM(epsilon);
  return MUL(rows->values, OP1(RSQRT, ADD(DIV(rows->squares, NUM((double)over.count)), padding)));
}

static wv_array *weighted(wvi_call call, wv_array *x, wv_array *const *arrays, size_t count) {
  x = MUL(x, arrays[1]);
  return wvi_cast(call, count == 3 ? ADD(x, arrays[2]) : x, result_dtype(arrays, count));
}

/* The options are epsilon and the count of the arrays. */
static wv_array *row_norm(wvi_call call, wv_array *const *arrays, wvi_options options) {
  WVI_DEFAULT_FLOATS;
  const size_t count = (size_t)options.choice;
  wvi_reduction over;
  WVI_REQUIRE(call, check_norm(arrays, count, options.number));
  WVI_REQUIRE(call, wvi_last_axis(arrays[0], &over));
  wv_array *x = standardized(call, arrays[0], over, count == 3, result_dtype(arrays, count), options.number,
                             &(wvi_scaled_rows){0});
  return weighted(call, x, arrays, count);
}

wv_array *wv_layer_norm(wv_scope *s, wv_array *a, wv_array *weight, wv_array *bias, double epsilon) {
  return wvi_composite((wvi_call){s, "layer_norm"}, row_norm, (wvi_options){epsilon, 3}, wv_size(a),
                       WV_ARRAYS(a, weight, bias));
}

wv_array *wv_rms_norm(wv_scope *s, wv_array *a, wv_array *weight, double epsilon) {
  return wvi_composite((wvi_call){s, "rms_norm"}, row_norm, (wvi_options){epsilon, 2}, wv_size(a),
                       WV_ARRAYS(a, weight));
}

wv_array *wv_group_norm(wv_scope *s, wv_array *a, int64_t groups, wv_array *weight, wv_array *bias,
                        double epsilon) {
  WVI_DEFAULT_FLOATS;
  const wvi_call call = {s, "group_norm"};
  wv_array *const arrays[] = {a, weight, bias};
  WVI_CHECK_LIST(call, arrays, 3);
  WVI_REQUIRE(call, check_norm(arrays, 3, epsilon));
  if (a->rank < 2)
    return WVI_REFUSE(call, WV_ERR_SHAPE, "shape %s is not (batch, ..., channels)", WVI_SHAPE_TEXT(a));
  const int64_t channels = wv_dim(a, -1);
  if (groups < 1 || channels % groups)
    return WVI_REFUSE(call, WV_ERR_ARGUMENT, "%" PRId64 " channels do not make %" PRId64 " groups", channels,
                      groups);
  if (!a->size) return weighted(call, a, arrays, 3);
  const int64_t shape[] = {wv_dim(a, 0), a->size / wv_dim(a, 0) / channels, groups, channels / groups};
  const wvi_reduction over = {1U << 1 | 1U << 3, true, shape[1] * shape[3]};
  wv_array *x = standardized(call, wvi_reshape(call, a, 4, shape), over, true, result_dtype(arrays, 3),
                             epsilon, &(wvi_scaled_rows){0});
  return weighted(call, wvi_reshape(call, x, a->rank, wvi_shape(a)), arrays, 3);
}

/* A running statistic as it is in its slot, or as it starts. */
static wv_array *running(wvi_call call, wv_array *const *slot, double start, const wv_array *a,
                         wv_dtype dtype) {
  const int64_t channels = wv_dim(a, -1);
  if (!slot || !*slot) return wvi_full(call, 1, &channels, start, wvi_working(dtype));
  WVI_CHECK_INPUTS(call, *slot);
  WVI_REQUIRE(call, wvi_check_real(slot, 1));
  if (wvi_has_shape(*slot, 1, &channels)) return *slot;
  return WVI_REFUSE(call, WV_ERR_SHAPE, "a running statistic of shape %s does not go with shape %s",
                    WVI_SHAPE_TEXT(*slot), WVI_SHAPE_TEXT(a));
}

static wv_array *blended(wvi_call call, wv_array *old, wv_array *fresh, double momentum) {
  fresh = wvi_reshape(call, fresh, 1, wvi_shape(old));
  wv_array *sum = ADD(wvi_widening_product(call, old, NUM(1 - momentum)), MUL(fresh, NUM(momentum)));
  return wv_stop_gradient(call.scope, wvi_cast(call, sum, wvi_working(old->dtype)));
}

wv_array *wv_batch_norm(wv_scope *s, wv_array *a, wv_array *weight, wv_array *bias, wv_array **mean,
                        wv_array **variance, bool training, double momentum, double epsilon) {
  WVI_DEFAULT_FLOATS;
  const wvi_call call = {s, "batch_norm"};
  wv_array *const arrays[] = {a, weight, bias};
  WVI_CHECK_LIST(call, arrays, 3);
  WVI_REQUIRE(call, check_norm(arrays, 3, epsilon));
  if (!(momentum >= 0 && momentum <= 1))
    return WVI_REFUSE(call, WV_ERR_ARGUMENT, "the momentum is %g, not from 0 to 1", momentum);
  if (!mean != !variance || (!training && !mean))
    return WVI_REFUSE(call, WV_ERR_ARGUMENT, "the slot for a running statistic is NULL");
  const wv_dtype dtype = result_dtype(arrays, 3), working = wvi_working(dtype);
  wv_array *old_mean = running(call, mean, 0, a, dtype), *old_variance = running(call, variance, 1, a, dtype);
  WVI_CHECK_INPUTS(call, old_mean, old_variance);
  if (!training) {
    wv_array *scale = OP1(RSQRT, wvi_binary_as(call, WVI_OP_ADD, working, old_variance, NUM(epsilon)));
    return weighted(call, MUL(wvi_binary_as(call, WVI_OP_SUBTRACT, working, a, old_mean), scale), arrays, 3);
  }
  const wvi_reduction over = {(1U << (a->rank - 1)) - 1, true, wvi_shape_size(a->rank - 1, wvi_shape(a))};
  if (over.count < 2)
    return WVI_REFUSE(call, WV_ERR_SHAPE, "training needs two values or more in each channel, not shape %s",
                      WVI_SHAPE_TEXT(a));
  wvi_scaled_rows rows = {0};
  wv_array *out = weighted(call, standardized(call, a, over, true, dtype, epsilon, &rows), arrays, 3);
  if (wvi_is_error(out) || !mean) return out;
  wv_array *spread = DIV(rows.squares, NUM((double)(over.count - 1)));
  if (rows.scale) spread = DIV(DIV(spread, rows.scale), rows.scale);
  wv_array *centre =
      rows.centre ? rows.centre : DIV(wvi_fold(call, WVI_OP_SUM, working, a, over), NUM((double)over.count));
  wv_array *new_mean = blended(call, old_mean, centre, momentum),
           *new_variance = blended(call, old_variance, spread, momentum);
  WVI_CHECK_INPUTS(call, new_mean, new_variance);
  wv_assign(mean, new_mean);
  wv_assign(variance, new_variance);
  return out;
}
