/* Max and average pools. */
#include <inttypes.h>

#include "core/ops/convolution.h"
#include "core/ops/formula.h"

enum { RANK = WVI_CONV_RANK, AXES = WVI_SPATIAL_AXES };

#define MOST_UNROLLED_TAPS 4

typedef struct {
  wvi_conv_geometry geometry;
  int64_t taps[AXES];
  int64_t shape[RANK]; /* of a routine's result */
  double count;        /* of a window's elements */
  bool padded, overlaps;
} pool;

static wv_status read_arguments(wv_array *x, const wv_dims *size, const wv_dims *stride,
                                const wv_dims *padding, pool *p) {
  WVI_TRY(wvi_check_image(x));
  *p = (pool){
      .geometry.dilation = {1, 1, 1}, .shape = {wv_dim(x, 0), [RANK - 2] = wv_dim(x, -1), 1}, .count = 1};
  wvi_conv_geometry *g = &p->geometry;
  WVI_TRY(wvi_spatial_list(x, "size", size, 1, p->taps));
  WVI_TRY(wvi_spatial_list(x, "stride", stride, 1, g->stride));
  WVI_TRY(wvi_spatial_list(x, "padding", padding, 0, g->padding));
  for (int d = 1; d < x->rank - 1; d++)
    if (!wvi_shape(x)[d]) return WVI_FAIL(WV_ERR_SHAPE, "axis %d of shape %s is empty", d, WVI_SHAPE_TEXT(x));
  WVI_TRY(wvi_count_windows(x, p->taps, g, p->shape + 1));
  for (int i = 0; i < AXES; i++) {
    if (g->padding[i] >= p->taps[i])
      return WVI_FAIL(WV_ERR_ARGUMENT, "a padding of %" PRId64 " leaves a window of %" PRId64 " empty",
                      g->padding[i], p->taps[i]);
    p->count *= (double)p->taps[i];
    p->padded = p->padded || g->padding[i];
    p->overlaps = p->overlaps || (g->stride[i] < p->taps[i] && p->shape[1 + i] > 1);
  }
  return p->count > INT32_MAX ? WVI_FAIL(WV_ERR_ARGUMENT, "a window has 2^31 elements or more") : WV_OK;
}

/* A fold over a view of the windows, which fuses with the ops around it. x has its padding already. */
static wv_array *fold_windows(wvi_call call, wvi_op op, wv_array *x, const pool *p) {
  WVI_CHECK_INPUTS(call, x);
  const int rank = x->rank;
  wvi_reduction over = {.count = (int64_t)p->count};
  for (int d = 1, i = AXES + 2 - rank; d < rank - 1; d++, i++) {
    x = wv_windows(call.scope, x, d, p->taps[i], p->geometry.stride[i]);
    over.mask |= 1U << (rank - 1 + d);
  }
  WVI_CHECK_INPUTS(call, x);
  return wvi_fold(call, op, x->dtype, x, over);
}

/* Integers and bool are padded with their least value. */
static wv_array *exact_max_pool(wvi_call call, wv_array *x, const pool *p) {
  if (!p->padded) return fold_windows(call, WVI_OP_MAX, x, p);
  wv_dims widths = {.n = x->rank};
  for (int d = 1; d < x->rank - 1; d++) widths.at[d] = p->geometry.padding[AXES + 1 - x->rank + d];
  wv_array *least = wvi_full(call, 0, NULL, x->dtype == WV_BOOL ? 0 : -0x1p64, x->dtype);
  return fold_windows(call, WVI_OP_MAX, wv_pad(call.scope, x, widths, widths, least), p);
}

wv_array *wvi_max_pool_node(wvi_call call, const wvi_pool_params *params, wv_array *image, wv_dtype dtype,
                            const int64_t *shape) {
  return wvi_routine_node(call, &wvi_max_pool_primitive, 0, wvi_params_copy(&params->base, sizeof *params),
                          dtype, RANK, shape, &image, 1);
}

wv_array *wv_max_pool(wv_scope *s, wv_array *x, wv_dims size, wv_dims stride, wv_dims padding) {
  const wvi_call call = {s, "max_pool"};
  WVI_CHECK_INPUTS(call, x);
  pool p;
  WVI_REQUIRE(call, read_arguments(x, &size, &stride, &padding, &p));
  if (!wvi_is_inexact(x->dtype) || !x->size) return exact_max_pool(call, x, &p);
  const wvi_pool_params params = {
      .base.name = call.name, .geometry = p.geometry, .taps = {p.taps[0], p.taps[1], p.taps[2]}};
  wv_array *image = wvi_in_groups(call, x, wv_dim(x, -1));
  return wvi_out_of_groups(call, wvi_max_pool_node(call, &params, image, x->dtype, p.shape), x->rank);
}

/* The windows' sums, as a depthwise convolution with ones. */
static wv_array *window_sums(wvi_call call, wv_array *x, const pool *p) {
  const wv_dtype working = wvi_working(x->dtype);
  const int64_t channels = wv_dim(x, -1), filter[RANK] = {channels, 1, p->taps[0], p->taps[1], p->taps[2], 1};
  wv_array *const arrays[] = {wvi_in_groups(call, x, channels), wvi_full(call, RANK, filter, 1, working),
                              NULL};
  return wvi_out_of_groups(call, wvi_conv_node(call, &p->geometry, arrays, WVI_FEATURES, working, p->shape),
                           x->rank);
}

/* The sums of windows that are not padded, as a formula. The CPU adds a few slices faster than it folds such
 * short rows; the gradient is still the fold's, which is one broadcast. */
static wv_array *fused_sums(wvi_call call, wv_array *x, const pool *p) {
  wv_array *folded = fold_windows(call, WVI_OP_SUM, x, p);
  if (wvi_is_error(folded) || p->count > MOST_UNROLLED_TAPS || folded->device->backend->form != WVI_CPU_FORM)
    return folded;
  x = wvi_cast(call, x, folded->dtype);
  for (int d = folded->rank - 2, i = AXES - 1; d > 0; d--, i--) {
    const int64_t stride = p->geometry.stride[i], span = (p->shape[1 + i] - 1) * stride + 1;
    wv_array *sum = wv_slice(call.scope, x, d, 0, span, stride);
    for (int64_t tap = 1; tap < p->taps[i]; tap++)
      sum = ADD(sum, wv_slice(call.scope, x, d, tap, tap + span, stride));
    x = sum;
  }
  return wvi_with_gradient_of(call, x, folded);
}

wv_array *wv_avg_pool(wv_scope *s, wv_array *x, wv_dims size, wv_dims stride, wv_dims padding) {
  const wvi_call call = {s, "avg_pool"};
  WVI_CHECK_INPUTS(call, x);
  pool p;
  WVI_REQUIRE(call, read_arguments(x, &size, &stride, &padding, &p));
  const wv_dtype dtype = wvi_floating(x->dtype);
  if (!x->size) return wvi_cast(call, exact_max_pool(call, x, &p), dtype);
  wv_array *sums =
      p.padded || p.overlaps ? window_sums(call, x, &p) : fused_sums(call, wvi_cast(call, x, dtype), &p);
  return wvi_cast(call, DIV(sums, NUM(p.count)), dtype);
}
