/* Changes of layout, dtype and device. */
#include "core/ops/unrounded.h"

static wv_array *same_values(wvi_call call, wvi_node_kind kind, wv_array *a) {
  wv_array *base = wvi_strong(call, a);
  if (wvi_is_error(base)) return base;
  return wvi_as_unrounded_as(call, wvi_node(call.scope, kind, a->dtype, a->rank, wvi_shape(a), &base, 1), a);
}

/* The result of an op that changes nothing: it must still belong to the scope and lie on its device. */
static wv_array *unchanged(wvi_call call, wv_array *a) {
  if (!a->weak && a->device == wvi_scope_device(call.scope)) return wv_hold(call.scope, a);
  return same_values(call, WVI_NODE_MOVE, a);
}

wv_array *wvi_with_gradient_of(wvi_call call, wv_array *value, wv_array *formula) {
  WVI_CHECK_INPUTS(call, value, formula);
  wv_array *out = wvi_node(call.scope, WVI_NODE_MOVE, value->dtype, value->rank, wvi_shape(value),
                           (wv_array *[]){value, formula}, 2);
  if (!wvi_is_error(out)) out->flags = WVI_DIVERTS_GRADIENT;
  return out;
}

wv_array *wv_contiguous(wv_scope *s, wv_array *a) {
  const wvi_call call = {s, "contiguous"};
  WVI_CHECK_INPUTS(call, a);
  return same_values(call, WVI_NODE_CONTIGUOUS, a);
}

wv_array *wv_to_device(wv_scope *s, wv_array *a) {
  const wvi_call call = {s, "to_device"};
  WVI_CHECK_INPUTS(call, a);
  return unchanged(call, a);
}

wv_array *wv_astype(wv_scope *s, wv_array *a, wv_dtype dtype) {
  const wvi_call call = {s, "astype"};
  WVI_CHECK_INPUTS(call, a);
  WVI_REQUIRE(call, wvi_dtype_check(dtype));
  return a->dtype == dtype && !a->unrounded ? unchanged(call, a) : wvi_cast(call, a, dtype);
}

wv_array *wv_view(wv_scope *s, wv_array *a, wv_dtype dtype) {
  const wvi_call call = {s, "view"};
  WVI_CHECK_INPUTS(call, a);
  WVI_REQUIRE(call, wvi_dtype_check(dtype));
  if (a->dtype == dtype) return a->unrounded ? wvi_cast(call, a, dtype) : unchanged(call, a);

  wv_dims shape = wv_shape(a);
  const int64_t from = wvi_dtypes[a->dtype].size, to = wvi_dtypes[dtype].size;
  if (from != to) {
    if (shape.n == 0 || shape.at[shape.n - 1] * from % to != 0)
      return WVI_REFUSE(call, WV_ERR_SHAPE,
                        "shape %s of %s has no last axis that divides into elements of %s", WVI_SHAPE_TEXT(a),
                        wv_dtype_name(a->dtype), wv_dtype_name(dtype));
    shape.at[shape.n - 1] = shape.at[shape.n - 1] * from / to;
  }
  /* A stored bool is 0 or 1, so bytes become bools by a cast. */
  const wv_dtype raw = dtype == WV_BOOL ? WV_UINT8 : dtype;
  a = wvi_strong(call, a);
  if (!wvi_is_error(a) && a->dtype != raw)
    a = wvi_checked_node(call, WVI_NODE_REINTERPRET, raw, shape.n, shape.at, &a, 1);
  return wvi_cast(call, a, dtype);
}
