/* The reductions that are one fold. */
#include "core/ops/ops.h"

wv_status wvi_reduction_over(const wv_array *a, const wv_dims *axes, bool keepdims, wvi_reduction *out) {
  *out = (wvi_reduction){.keepdims = keepdims, .count = 1};
  WVI_TRY(wvi_axes_mask(axes, a->rank, &out->mask));
  for (int i = 0; i < a->rank; i++)
    if (out->mask >> i & 1) out->count *= wvi_shape(a)[i];
  return WV_OK;
}

int wvi_reduced_shape(const wv_array *a, wvi_reduction over, int64_t *out_shape) {
  int rank = 0;
  for (int i = 0; i < a->rank; i++) {
    const bool reduced = over.mask >> i & 1;
    if (!reduced || over.keepdims) out_shape[rank++] = reduced ? 1 : wvi_shape(a)[i];
  }
  return rank;
}

wv_dtype wvi_accumulator_of(wv_dtype dtype) {
  if (wvi_is_inexact(dtype)) return wvi_dtypes[dtype].compute;
  return wvi_dtypes[dtype].kind == WVI_UNSIGNED ? WV_UINT64 : WV_INT64;
}

static wv_dtype fold_dtype(wvi_op op, wv_dtype operand_dtype) {
  if (op == WVI_OP_ARGMAX || op == WVI_OP_ARGMIN) return WV_INT64;
  return op == WVI_OP_MAX || op == WVI_OP_MIN ? operand_dtype : wvi_accumulator_of(operand_dtype);
}

wv_array *wvi_fold(wvi_call call, wvi_op op, wv_dtype operand_dtype, wv_array *a, wvi_reduction over) {
  a = wvi_strong(call, a);
  if (wvi_is_error(a)) return a;
  int64_t shape[WV_MAX_DIMS];
  const int rank = wvi_reduced_shape(a, over, shape);
  wv_array *out = wvi_checked_node(call, WVI_NODE_FOLD, fold_dtype(op, operand_dtype), rank, shape, &a, 1);
  if (wvi_is_error(out)) return out;
  out->op = (uint8_t)op;
  out->operand_dtype = (uint8_t)operand_dtype;
  out->axes = over.mask;
  return out;
}

static wv_array *accumulate(wvi_call call, wvi_op op, wv_array *a, const wv_dims *axes, bool keepdims) {
  WVI_CHECK_INPUTS(call, a);
  wvi_reduction over;
  WVI_REQUIRE(call, wvi_reduction_over(a, axes, keepdims, &over));
  const wv_dtype dtype = a->dtype;
  if (wvi_is_half(dtype)) return wvi_cast(call, wvi_fold(call, op, dtype, a, over), dtype);
  return wvi_fold(call, op, op == WVI_OP_PROD ? wvi_accumulator_of(dtype) : dtype, a, over);
}

static wv_array *extreme(wvi_call call, wvi_op op, wv_array *a, const wv_dims *axes, bool keepdims) {
  WVI_CHECK_INPUTS(call, a);
  wvi_reduction over;
  WVI_REQUIRE(call, wvi_reduction_over(a, axes, keepdims, &over));
  for (int i = 0; i < a->rank; i++)
    if (over.mask >> i & 1 && wvi_shape(a)[i] == 0)
      return WVI_REFUSE(call, WV_ERR_SHAPE, "axis %d of shape %s is empty", i, WVI_SHAPE_TEXT(a));
  return wvi_fold(call, op, a->dtype, a, over);
}

static wv_array *truth(wvi_call call, wvi_op op, wv_array *a, const wv_dims *axes, bool keepdims) {
  WVI_CHECK_INPUTS(call, a);
  wvi_reduction over;
  WVI_REQUIRE(call, wvi_reduction_over(a, axes, keepdims, &over));
  return wvi_fold(call, op, WV_BOOL, a, over);
}

wv_array *wv_sum(wv_scope *s, wv_array *a, wv_dims axes, bool keepdims) {
  return accumulate((wvi_call){s, "sum"}, WVI_OP_SUM, a, &axes, keepdims);
}

wv_array *wv_prod(wv_scope *s, wv_array *a, wv_dims axes, bool keepdims) {
  return accumulate((wvi_call){s, "prod"}, WVI_OP_PROD, a, &axes, keepdims);
}

wv_array *wv_max(wv_scope *s, wv_array *a, wv_dims axes, bool keepdims) {
  return extreme((wvi_call){s, "max"}, WVI_OP_MAX, a, &axes, keepdims);
}

wv_array *wv_min(wv_scope *s, wv_array *a, wv_dims axes, bool keepdims) {
  return extreme((wvi_call){s, "min"}, WVI_OP_MIN, a, &axes, keepdims);
}

wv_array *wv_argmax(wv_scope *s, wv_array *a, int axis, bool keepdims) {
  return extreme((wvi_call){s, "argmax"}, WVI_OP_ARGMAX, a, &WV_DIMS(axis), keepdims);
}

wv_array *wv_argmin(wv_scope *s, wv_array *a, int axis, bool keepdims) {
  return extreme((wvi_call){s, "argmin"}, WVI_OP_ARGMIN, a, &WV_DIMS(axis), keepdims);
}

wv_array *wv_all(wv_scope *s, wv_array *a, wv_dims axes, bool keepdims) {
  return truth((wvi_call){s, "all"}, WVI_OP_MIN, a, &axes, keepdims);
}

wv_array *wv_any(wv_scope *s, wv_array *a, wv_dims axes, bool keepdims) {
  return truth((wvi_call){s, "any"}, WVI_OP_MAX, a, &axes, keepdims);
}

wv_array *wv_count_nonzero(wv_scope *s, wv_array *a, wv_dims axes, bool keepdims) {
  const wvi_call call = {s, "count_nonzero"};
  return accumulate(call, WVI_OP_SUM, wvi_cast(call, a, WV_BOOL), &axes, keepdims);
}
