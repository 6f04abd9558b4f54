/* Reading at indices, and the shape rules that writing shares. */
#include "backend/routines/gather.h"
#include "core/ops/index.h"
#include "core/ops/quantize.h"

wv_status wvi_indexing_check(const wv_array *a, const wv_array *indices, int *axis) {
  const int kind = wvi_dtypes[indices->dtype].kind;
  if (kind != WVI_SIGNED && kind != WVI_UNSIGNED)
    return WVI_FAIL(WV_ERR_DTYPE, "indices must be integers, not %s", wv_dtype_name(indices->dtype));
  WVI_TRY(wvi_axis_index(*axis, a->rank, axis));
  if (wvi_shape(a)[*axis] == 0 && indices->size > 0)
    return WVI_FAIL(WV_ERR_INDEX, "any index is out of range for size 0: axis %d of shape %s", *axis,
                    WVI_SHAPE_TEXT(a));
  return WV_OK;
}

wv_status wvi_along_shape(const wv_array *a, const wv_array *indices, int axis, wv_dims *out) {
  bool fits = a->rank == indices->rank;
  out->n = a->rank;
  for (int d = 0; d < a->rank && fits; d++) {
    const int64_t own = d == axis ? 1 : wvi_shape(a)[d], other = wvi_shape(indices)[d];
    out->at[d] = own == 1 ? other : own;
    fits = other == 1 || other == out->at[d];
  }
  if (fits) return wvi_shape_check(out->n, out->at, a->dtype);
  return WVI_FAIL(WV_ERR_SHAPE, "indices of shape %s do not fit shape %s along axis %d",
                  WVI_SHAPE_TEXT(indices), WVI_SHAPE_TEXT(a), axis);
}

wv_status wvi_taken_shape(const wv_array *a, const wv_array *indices, int axis, wv_dims *out) {
  out->n = a->rank - 1 + indices->rank;
  WVI_TRY(wvi_rank_check(out->n));
  for (int d = 0; d < a->rank; d++)
    if (d != axis) out->at[d < axis ? d : d - 1 + indices->rank] = wvi_shape(a)[d];
  for (int d = 0; d < indices->rank; d++) out->at[axis + d] = wvi_shape(indices)[d];
  return wvi_shape_check(out->n, out->at, a->dtype);
}

wv_array *wvi_indices_on_axis(wvi_call call, wv_array *indices, int rank, int axis) {
  int64_t shape[WV_MAX_DIMS];
  for (int d = 0; d < rank; d++) shape[d] = d == axis ? indices->size : 1;
  return wvi_reshape(call, indices, rank, shape);
}

wv_array *wvi_gather(wvi_call call, wv_array *a, wv_array *indices, int axis) {
  WVI_CHECK_INPUTS(call, a, indices);
  wv_dims shape;
  WVI_REQUIRE(call, wvi_indexing_check(a, indices, &axis));
  WVI_REQUIRE(call, wvi_along_shape(a, indices, axis, &shape));
  wvi_gather_params *params = wvi_params_create(sizeof *params, call.name);
  if (params) params->axis = axis;
  return wvi_routine_node(call, &wvi_gather_primitive, 0, (wvi_params *)params, a->dtype, shape.n, shape.at,
                          WV_ARRAYS(a, indices));
}

/* It takes element 0 from rows of one element, or else element 1. */
wv_array *wvi_required(wvi_call call, wv_array *a, wv_array *condition, const char *failure) {
  WVI_CHECK_INPUTS(call, a, condition);
  const int64_t rows[] = {a->size, 1};
  wv_array *indices = wvi_cast(call, wvi_unary(call, WVI_OP_LOGICAL_NOT, condition), WV_UINT8);
  wv_array *taken = wvi_gather(call, wvi_reshape(call, a, 2, rows), wvi_reshape(call, indices, 2, rows), 1);
  if (!wvi_is_error(taken)) taken->params->failure = failure;
  return wvi_reshape(call, taken, a->rank, wvi_shape(a));
}

wv_array *wv_take_along_axis(wv_scope *s, wv_array *a, wv_array *indices, int axis) {
  return wvi_gather((wvi_call){s, "take_along_axis"}, a, indices, axis);
}

static wv_array *plain_take(wvi_call call, wv_array *a, wv_array *indices, int axis) {
  WVI_CHECK_INPUTS(call, a, indices);
  wv_dims shape;
  WVI_REQUIRE(call, wvi_indexing_check(a, indices, &axis));
  WVI_REQUIRE(call, wvi_taken_shape(a, indices, axis, &shape));
  wv_array *taken = wvi_gather(call, a, wvi_indices_on_axis(call, indices, a->rank, axis), axis);
  return indices->rank == 1 ? taken : wvi_reshape(call, taken, shape.n, shape.at);
}

/* Of a dequantised array, it takes the bytes and decodes those. */
wv_array *wvi_take(wvi_call call, wv_array *a, wv_array *indices, int axis) {
  wv_array *taken = plain_take(call, a, indices, axis);
  if (wvi_is_error(taken)) return taken;
  const wvi_packed packed = wvi_packed_of(call, a);
  if (axis < 0) axis += a->rank;
  if (!packed.bytes || packed.axis == axis) return taken;
  wv_scope *s = call.scope;
  wv_array *bytes = plain_take(call, packed.bytes, indices, axis);
  const int blocks = packed.axis + (packed.axis > axis ? indices->rank - 1 : 0);
  if (blocks == taken->rank - 1) return wvi_dequantize(call, bytes, packed.format, a->dtype, taken);
  return wv_swapaxes(s,
                     wvi_dequantize(call, wv_swapaxes(s, bytes, blocks, -1), packed.format, a->dtype,
                                    wv_swapaxes(s, taken, blocks, -1)),
                     blocks, -1);
}

wv_array *wv_take(wv_scope *s, wv_array *a, wv_array *indices, int axis) {
  return wvi_take((wvi_call){s, "take"}, a, indices, axis);
}
