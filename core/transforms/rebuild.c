#include "core/transforms/rebuild.h"

#include <string.h>

#include "core/readers.h"

static wv_status grown_shape(const wv_array *a, wvi_growth growth, wv_dims *out) {
  const int added = growth.batch && !growth.merged;
  WVI_TRY(wvi_rank_check(a->rank + added));
  *out = (wv_dims){a->rank + added, {growth.batch}};
  memcpy(out->at + added, wvi_shape(a), a->rank * sizeof *out->at);
  if (growth.merged && __builtin_mul_overflow(out->at[0], growth.batch, &out->at[0]))
    return WVI_FAIL(WV_ERR_SHAPE, "a batch of shape %s is too large", WVI_SHAPE_TEXT(a));
  return WV_OK;
}

static void copy_region(wv_array *to, wv_array *from, wvi_growth growth) {
  const bool is_view = from->kind == WVI_NODE_VIEW;
  const int added = growth.batch != 0, rank = (is_view ? to : to->inputs[0])->rank;
  to->first = from->first;
  if (added) wvi_view_strides(to)[0] = (is_view ? to->inputs[0] : to)->size / growth.batch;
  memcpy(wvi_view_strides(to) + added, wvi_view_strides(from), (size_t)(rank - added) * sizeof(int64_t));
  if (is_view) wvi_reader_join(to);
}

wv_array *wvi_rebuild(wvi_call call, wv_array *node, wv_array *const *in, int count, wvi_growth growth) {
  WVI_CHECK_LIST(call, in, (size_t)count);
  if (node->kind == WVI_NODE_OUTPUT) return wvi_output(call, in[0], node->output_number);
  wv_array *inputs[WVI_MAX_ROUTINE_INPUTS];
  memcpy((void *)inputs, (const void *)in, (size_t)count * sizeof(wv_array *));
  wv_dims shape = WV_NO_DIMS;
  for (int i = 0; i < node->output_count; i++) {
    const wv_array *like = wvi_output_like(node, i);
    WVI_REQUIRE(call, grown_shape(like, growth, &shape));
    inputs[count] = wvi_full(call, shape.n, shape.at, 0, like->dtype);
    WVI_CHECK_INPUTS(call, inputs[count]);
    count++;
  }
  WVI_REQUIRE(call, grown_shape(node, node->output_count ? WVI_SAME_SHAPE : growth, &shape));
  wv_array *out = wvi_checked_node(call, node->kind, node->dtype, shape.n, shape.at, inputs, count);
  if (wvi_is_error(out)) return out;
  out->op = node->op;
  out->operand_dtype = node->operand_dtype;
  out->low_precision = node->low_precision;
  out->halves = node->halves;
  out->flags = node->flags;
  /* The earlier blocks of a concatenation may have been stored as one array, after a failure. */
  if (wvi_fills_gap(node) && count > 1 && !wvi_fills_gap(in[1])) out->flags &= (uint8_t)~WVI_FILLS_GAP;
  out->output_count = node->output_count;
  if (node->kind == WVI_NODE_FOLD) out->axes = node->axes << (growth.batch != 0);
  if (node->kind == WVI_NODE_VIEW || node->kind == WVI_NODE_UPDATE) copy_region(out, node, growth);
  /* The readers of an unrounded array have already looked its values up. */
  if (node->has_params && !node->unrounded) wvi_replace_params(out, wvi_params_retain(node->params));
  return out;
}

void wvi_replace_params(wv_array *made, wvi_params *params) {
  if (made->has_params) wvi_params_release(made->params);
  made->params = params;
  made->has_params = true;
}
