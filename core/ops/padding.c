/* Padding with an array's own elements, one axis after another. */
#include <inttypes.h>

#include "core/ops/ops.h"

typedef enum { EDGE, REFLECT, SYMMETRIC, WRAP } pad_mode;

/* The `width` elements that follow the end of an axis, or that lead up to its start. */
static wv_array *margin(wv_scope *s, wv_array *a, int axis, int64_t width, bool follows, pad_mode mode) {
  const int64_t size = wv_dim(a, axis), skipped = mode == REFLECT;
  if (mode == EDGE || size == 1) {
    wv_dims shape = wv_shape(a);
    shape.at[axis] = width;
    return wv_broadcast_to(s, wv_slice(s, a, axis, follows ? size - 1 : 0, follows ? size : 1, 1), shape);
  }
  /* The padded axis repeats a, then this. */
  wv_array *gap = mode == WRAP ? wv_slice(s, a, axis, 0, 0, 1)
                               : wv_flip(s, wv_slice(s, a, axis, skipped, size - skipped, 1), WV_DIMS(axis));
  wv_array *source = mode == WRAP ? a : gap;
  if (width > wv_dim(source, axis)) {
    wv_dims counts = {.n = wv_ndim(a)};
    for (int d = 0; d < counts.n; d++) counts.at[d] = d == axis ? width / (size + wv_dim(gap, axis)) + 1 : 1;
    source = wv_tile(s, wv_concatenate(s, WV_ARRAYS(follows ? gap : a, follows ? a : gap), axis), counts);
  }
  return follows ? wv_slice(s, source, axis, 0, width, 1) : wv_slice(s, source, axis, -width, WV_NONE, 1);
}

static int64_t width_on(const wv_dims *widths, int axis) { return widths->at[widths->n == 1 ? 0 : axis]; }

/* Adds one side's widths to a shape. */
static wv_status check_widths(const wv_array *a, const wv_dims *widths, wv_dims *shape) {
  if (widths->n != 1 && widths->n != a->rank)
    return WVI_FAIL(WV_ERR_ARGUMENT, "%d widths do not go with shape %s", widths->n, WVI_SHAPE_TEXT(a));
  for (int d = 0; d < a->rank; d++) {
    const int64_t width = width_on(widths, d);
    if (width < 0) return WVI_FAIL(WV_ERR_ARGUMENT, "width %" PRId64 " is negative", width);
    if (width > 0 && wvi_shape(a)[d] == 0)
      return WVI_FAIL(WV_ERR_SHAPE, "axis %d of shape %s is empty", d, WVI_SHAPE_TEXT(a));
    if (__builtin_add_overflow(shape->at[d], width, &shape->at[d]))
      return WVI_FAIL(WV_ERR_SHAPE, "the result is too large: axis %d has 2^63 elements or more", d);
  }
  return wvi_shape_check(shape->n, shape->at, a->dtype);
}

static wv_array *padded(wvi_call call, wv_array *a, const wv_dims *before, const wv_dims *after,
                        pad_mode mode) {
  WVI_CHECK_INPUTS(call, a);
  wv_scope *s = call.scope;
  wv_dims shape = wv_shape(a);
  WVI_REQUIRE(call, check_widths(a, before, &shape));
  WVI_REQUIRE(call, check_widths(a, after, &shape));
  for (int axis = shape.n - 1; axis >= 0 && !wvi_is_error(a); axis--) {
    wv_array *parts[3];
    size_t count = 0;
    if (width_on(before, axis)) parts[count++] = margin(s, a, axis, width_on(before, axis), false, mode);
    parts[count++] = a;
    if (width_on(after, axis)) parts[count++] = margin(s, a, axis, width_on(after, axis), true, mode);
    if (count > 1) a = wv_concatenate(s, parts, count, axis);
  }
  return wv_reshape(s, a, shape);
}

wv_array *wv_pad_edge(wv_scope *s, wv_array *a, wv_dims before, wv_dims after) {
  return padded((wvi_call){s, "pad_edge"}, a, &before, &after, EDGE);
}

wv_array *wv_pad_reflect(wv_scope *s, wv_array *a, wv_dims before, wv_dims after) {
  return padded((wvi_call){s, "pad_reflect"}, a, &before, &after, REFLECT);
}

wv_array *wv_pad_symmetric(wv_scope *s, wv_array *a, wv_dims before, wv_dims after) {
  return padded((wvi_call){s, "pad_symmetric"}, a, &before, &after, SYMMETRIC);
}

wv_array *wv_pad_wrap(wv_scope *s, wv_array *a, wv_dims before, wv_dims after) {
  return padded((wvi_call){s, "pad_wrap"}, a, &before, &after, WRAP);
}
