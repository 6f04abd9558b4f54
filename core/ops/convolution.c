/* Convolutions and their transposes. */
#include "core/ops/convolution.h"

#include <inttypes.h>
#include <stdlib.h>

#include "core/lock.h"
#include "core/ops/nn.h"
#include "core/ops/promote.h"

enum { RANK = WVI_CONV_RANK, AXES = WVI_SPATIAL_AXES };

/* Below this many outputs for each single input channel, a tile of a product would be mostly empty. */
#define FEW_OUTPUTS 8

wv_array *wvi_conv_node(wvi_call call, const wvi_conv_geometry *geometry, wv_array *const *arrays,
                        wvi_conv_role result, wv_dtype dtype, const int64_t *shape) {
  wv_array *inputs[2];
  for (int i = 0; i < 2; i++) {
    wv_array *a = arrays[wvi_input_role(result, i)];
    inputs[i] = dtype == WV_FLOAT32 && wvi_is_half(wv_dtype_of(a)) ? a : wvi_cast(call, a, dtype);
  }
  const wvi_conv_params params = {.base.name = call.name, .result = result, .geometry = *geometry};
  return wvi_routine_node(call, &wvi_conv_primitive, 0, wvi_params_copy(&params.base, sizeof params), dtype,
                          RANK, shape, inputs, 2);
}

wv_status wvi_check_image(wv_array *x) {
  if (x->rank < 3 || x->rank > AXES + 2)
    return WVI_FAIL(WV_ERR_SHAPE, "x has shape %s, not (N, spatial..., C) with 1 to 3 spatial axes",
                    WVI_SHAPE_TEXT(x));
  return wvi_check_real(WV_ARRAYS(x));
}

wv_status wvi_spatial_list(const wv_array *x, const char *name, const wv_dims *list, int64_t least,
                           int64_t *out) {
  const int axes = x->rank - 2;
  if (list->n != 1 && list->n != axes)
    return WVI_FAIL(WV_ERR_ARGUMENT, "the %s needs one entry, or one for each spatial axis of shape %s", name,
                    WVI_SHAPE_TEXT(x));
  for (int i = 0, own = axes - AXES; i < AXES; i++, own++) {
    out[i] = own < 0 ? least : list->at[list->n == 1 ? 0 : own];
    if (out[i] < least || out[i] > INT32_MAX)
      return WVI_FAIL(WV_ERR_ARGUMENT, "the %s is %" PRId64 ", not from %" PRId64 " to 2^31 - 1", name,
                      out[i], least);
  }
  return WV_OK;
}

void wvi_spatial_sizes(const wv_array *x, int64_t *out) {
  for (int i = 0, own = x->rank - 1 - AXES; i < AXES; i++, own++) out[i] = own < 1 ? 1 : wvi_shape(x)[own];
}

/* a * b + c for numbers that are not negative. It stops at a size that no array has, far enough below 2^63
 * for padding to be added. */
static int64_t capped(int64_t a, int64_t b, int64_t c) {
  const int64_t most = INT64_MAX - (INT64_C(1) << 34);
  int64_t out;
  return __builtin_mul_overflow(a, b, &out) || __builtin_add_overflow(out, c, &out) || out > most ? most
                                                                                                  : out;
}

wv_status wvi_count_windows(const wv_array *x, const int64_t *taps, const wvi_conv_geometry *geometry,
                            int64_t *out_points) {
  int64_t sizes[AXES];
  wvi_spatial_sizes(x, sizes);
  for (int i = 0; i < AXES; i++) {
    const int64_t span = capped(taps[i] - 1, geometry->dilation[i], 1);
    const int64_t padded = capped(2, geometry->padding[i], sizes[i]);
    if (span > padded)
      return WVI_FAIL(WV_ERR_SHAPE,
                      "a window of %" PRId64 " does not fit axis %d of shape %s with a padding of %" PRId64,
                      span, x->rank - 1 - AXES + i, WVI_SHAPE_TEXT(x), geometry->padding[i]);
    out_points[i] = (padded - span) / geometry->stride[i] + 1;
  }
  return WV_OK;
}

wv_array *wvi_in_groups(wvi_call call, wv_array *x, int64_t groups) {
  WVI_CHECK_INPUTS(call, x);
  int64_t shape[RANK] = {wvi_shape(x)[0], [RANK - 2] = groups, wv_dim(x, -1) / groups};
  wvi_spatial_sizes(x, shape + 1);
  return wvi_reshape(call, x, RANK, shape);
}

wv_array *wvi_out_of_groups(wvi_call call, wv_array *a, int rank) {
  WVI_CHECK_INPUTS(call, a);
  int64_t shape[RANK] = {wvi_shape(a)[0]};
  for (int d = 1; d < rank; d++) shape[d] = wvi_shape(a)[RANK - 1 - rank + d];
  shape[rank - 1] *= wvi_shape(a)[RANK - 1];
  return wvi_reshape(call, a, rank, shape);
}

/* A call whose arguments have been checked. */
typedef struct {
  wvi_conv_geometry geometry;
  int64_t groups, taps[AXES], points[AXES]; /* the last are the result's spatial sizes */
  bool transposed;
} convolution;

static wv_status check_weight(wv_array *x, wv_array *weight, int64_t groups) {
  if (groups < 1) return WVI_FAIL(WV_ERR_ARGUMENT, "there are %" PRId64 " groups, not 1 or more", groups);
  const int64_t channels = wv_dim(x, -1);
  if (weight->rank != x->rank)
    return WVI_FAIL(WV_ERR_SHAPE, "x %s and weight %s differ in rank", WVI_SHAPE_TEXT(x),
                    WVI_SHAPE_TEXT(weight));
  if (channels % groups || wv_dim(weight, 0) % groups)
    return WVI_FAIL(WV_ERR_SHAPE,
                    "%" PRId64 " input and %" PRId64 " output channels do not make %" PRId64 " groups",
                    channels, wv_dim(weight, 0), groups);
  if (wv_dim(weight, -1) != channels / groups)
    return WVI_FAIL(WV_ERR_SHAPE,
                    "x %s has %" PRId64 " channels in a group, but weight %s has %" PRId64
                    "; channels come last in both",
                    WVI_SHAPE_TEXT(x), channels / groups, WVI_SHAPE_TEXT(weight), wv_dim(weight, -1));
  for (int d = 1; d < weight->rank - 1; d++)
    if (!wvi_shape(weight)[d])
      return WVI_FAIL(WV_ERR_SHAPE, "the kernel of weight %s is empty", WVI_SHAPE_TEXT(weight));
  return wvi_check_real(WV_ARRAYS(weight));
}

static wv_status read_arguments(wv_array *x, wv_array *weight, const wv_dims *stride, const wv_dims *padding,
                                const wv_dims *dilation, convolution *c) {
  WVI_TRY(wvi_check_image(x));
  WVI_TRY(check_weight(x, weight, c->groups));
  wvi_spatial_sizes(weight, c->taps);
  WVI_TRY(wvi_spatial_list(x, "stride", stride, 1, c->geometry.stride));
  WVI_TRY(wvi_spatial_list(x, "padding", padding, 0, c->geometry.padding));
  return wvi_spatial_list(x, "dilation", dilation, 1, c->geometry.dilation);
}

static wv_array *as_filter(wvi_call call, wv_array *weight, int64_t groups) {
  int64_t shape[RANK] = {groups, wv_dim(weight, 0) / groups, [RANK - 1] = wv_dim(weight, -1)};
  wvi_spatial_sizes(weight, shape + 2);
  return wvi_reshape(call, weight, RANK, shape);
}

static wv_array *convolve(wvi_call call, wv_array *x, wv_array *weight, const convolution *c) {
  const wv_dtype dtype = wvi_floating(wvi_promote(x, weight));
  int64_t groups = c->groups, outputs = wv_dim(weight, 0) / groups;
  const bool repeats = wv_dim(weight, -1) == 1 && groups > 1 && outputs > 1 && outputs < FEW_OUTPUTS;
  /* With each channel repeated, it is depthwise. The gradients of the repeats are added before any rounding.
   */
  const wv_dtype made = repeats ? wvi_working(dtype) : dtype;
  wv_array *given = wvi_in_groups(call, repeats ? wvi_cast(call, x, made) : x, groups);
  WVI_CHECK_INPUTS(call, given);
  if (repeats) {
    wv_dims shape = wv_shape(given);
    shape.at[RANK - 1] = outputs;
    given = wvi_broadcast(call, given, RANK, shape.at);
    shape.at[RANK - 2] = groups *= outputs;
    shape.at[RANK - 1] = outputs = 1;
    given = wvi_reshape(call, given, RANK, shape.at);
  }
  wv_array *filter = as_filter(call, weight, groups);
  if (c->transposed) filter = wv_swapaxes(call.scope, filter, 1, RANK - 1);
  const int64_t shape[RANK] = {wvi_shape(x)[0], c->points[0], c->points[1], c->points[2], groups, outputs};
  wv_array *out = wvi_conv_node(call, &c->geometry, (wv_array *[]){given, filter, given},
                                c->transposed ? WVI_IMAGE : WVI_FEATURES, made, shape);
  return wvi_cast(call, wvi_out_of_groups(call, out, x->rank), dtype);
}

/* With the lock held. */
static bool is_zeros(const wv_array *a) {
  while (wvi_argument_count(a) &&
         (a->kind == WVI_NODE_VIEW || (a->kind == WVI_NODE_MAP && a->op == WVI_OP_CAST)))
    a = a->inputs[0];
  if (a->kind != WVI_NODE_CONSTANT) return false;
  const wvi_scalar value = wvi_scalar_cast(a->constant, wvi_constant_dtype(a), WV_BOOL);
  return !value.u8;
}

/* With the lock held. If x is still a chain of boxes as wv_pad makes it, and all but one are zeros, this is
 * the node of that one. */
static wv_array *only_box(wv_array *x) {
  wv_array *found = NULL;
  for (wv_array *box = x;; box = box->inputs[1]) {
    if (box->kind != WVI_NODE_UPDATE || !(box->flags & WVI_FILLS_GAP) || box->buffer ||
        !wvi_argument_count(box))
      return NULL;
    if (!is_zeros(box->inputs[0])) {
      if (found) return NULL;
      found = box;
    }
    if (box->input_count == 1) return found;
  }
}

/* If x is another array with zeros around its spatial axes, this gives a new reference to that, and adds the
 * zeros in front of it to `padding`. Otherwise NULL. */
static wv_array *without_padding(wv_array *x, int64_t *padding) {
  if (x->kind != WVI_NODE_UPDATE) return NULL;
  WVI_DEFAULT_FLOATS;
  int64_t dense[WV_MAX_DIMS];
  wvi_row_major_strides(x->rank, wvi_shape(x), dense);
  wvi_lock();
  wv_array *box = only_box(x), *inner = box ? box->inputs[0] : NULL;
  bool fits = inner && inner->rank == x->rank && wv_dim(inner, 0) == wv_dim(x, 0) &&
              wv_dim(inner, -1) == wv_dim(x, -1);
  for (int d = 0; fits && d < x->rank; d++) fits = wvi_view_strides(box)[d] == dense[d];
  for (int d = 1; fits && d < x->rank - 1; d++)
    padding[AXES + 1 - x->rank + d] += box->first / dense[d] % wvi_shape(x)[d];
  inner = fits ? wv_retain(inner) : NULL;
  wvi_unlock();
  return inner;
}

/* A gradient may be wanted for the padded array itself, so it must not go past that to the one inside. */
static wv_array *padded_rule(wv_scope *s, wv_array *cotangent, wv_array *output, wv_array *const *inputs,
                             size_t which, void *context) {
  const wvi_call call = {s, "conv"};
  const convolution *c = context;
  wv_array *const arrays[] = {wvi_in_groups(call, inputs[0], c->groups),
                              as_filter(call, inputs[1], c->groups),
                              wvi_in_groups(call, cotangent, c->groups)};
  WVI_CHECK_LIST(call, arrays, 3);
  wv_array *gradient = wvi_conv_node(call, &c->geometry, arrays, (wvi_conv_role)which, output->dtype,
                                     wvi_shape(arrays[which]));
  return wv_reshape(s, gradient, wv_shape(inputs[which]));
}

wv_array *wv_conv(wv_scope *s, wv_array *x, wv_array *weight, wv_dims stride, wv_dims padding,
                  wv_dims dilation, int64_t groups) {
  const wvi_call call = {s, "conv"};
  WVI_CHECK_INPUTS(call, x, weight);
  convolution c = {.groups = groups};
  WVI_REQUIRE(call, read_arguments(x, weight, &stride, &padding, &dilation, &c));
  WVI_REQUIRE(call, wvi_count_windows(x, c.taps, &c.geometry, c.points));
  convolution inside = c;
  wv_array *inner = without_padding(x, inside.geometry.padding);
  if (!inner) return convolve(call, x, weight, &c);
  wv_array *out = convolve(call, inner, weight, &inside);
  wv_release(inner);
  convolution *kept = malloc(sizeof *kept);
  if (!kept) return wvi_call_failed(call, WVI_NO_HOST_MEMORY());
  *kept = c;
  return wv_custom_vjp(s, out, WV_ARRAYS(x, weight), padded_rule, kept, free);
}

static wv_status count_transposed(const wv_array *x, const wv_dims *output_padding, convolution *c) {
  const wvi_conv_geometry *g = &c->geometry;
  int64_t sizes[AXES], extra[AXES];
  wvi_spatial_sizes(x, sizes);
  WVI_TRY(wvi_spatial_list(x, "output padding", output_padding, 0, extra));
  for (int i = 0; i < AXES; i++) {
    const int axis = x->rank - 1 - AXES + i;
    if (!sizes[i]) return WVI_FAIL(WV_ERR_SHAPE, "axis %d of shape %s is empty", axis, WVI_SHAPE_TEXT(x));
    const int64_t whole =
        capped(sizes[i] - 1, g->stride[i], capped(c->taps[i] - 1, g->dilation[i], 1 + extra[i]));
    c->points[i] = whole - 2 * g->padding[i];
    if (c->points[i] < 0)
      return WVI_FAIL(WV_ERR_SHAPE,
                      "a padding of %" PRId64 " cuts more than the %" PRId64 " elements of axis %d",
                      g->padding[i], whole, axis);
  }
  return WV_OK;
}

wv_array *wv_conv_transpose(wv_scope *s, wv_array *x, wv_array *weight, wv_dims stride, wv_dims padding,
                            wv_dims output_padding, wv_dims dilation, int64_t groups) {
  const wvi_call call = {s, "conv_transpose"};
  WVI_CHECK_INPUTS(call, x, weight);
  convolution c = {.groups = groups, .transposed = true};
  WVI_REQUIRE(call, read_arguments(x, weight, &stride, &padding, &dilation, &c));
  WVI_REQUIRE(call, count_transposed(x, &output_padding, &c));
  return convolve(call, x, weight, &c);
}
