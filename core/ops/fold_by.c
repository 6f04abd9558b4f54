/* The reduction by an operator. */
#include "core/combining.h"
#include "core/ops/operator.h"

/* A fold of several inputs fits a kernel if its axes make no more runs than this. */
#define MOST_RUNS 8

static wv_dtype part_type(const wvi_traced *traced, int part) {
  return wvi_part_type(wvi_combiner_of(&traced->folding), part);
}

static bool is_integer(wv_dtype dtype) { return dtype != WV_BOOL && !wvi_is_inexact(dtype); }

/* The built-in fold of one part. Integers wrap alike in any width, so they need no cast on the way in. */
static wv_array *fold_primitive(wvi_call call, wvi_op op, wv_dtype type, wv_array *a, wvi_reduction over) {
  if (op == WVI_OP_MAXIMUM || (op == WVI_OP_ADD && type == WV_BOOL))
    return wvi_fold(call, WVI_OP_MAX, type, a, over);
  if (op == WVI_OP_MINIMUM || type == WV_BOOL) return wvi_fold(call, WVI_OP_MIN, type, a, over);
  if (is_integer(type) && wvi_is_inexact((wv_dtype)a->dtype)) a = wvi_cast(call, a, type);
  if (op == WVI_OP_MULTIPLY) return wvi_fold(call, WVI_OP_PROD, wvi_accumulator_of(type), a, over);
  return wvi_fold(call, WVI_OP_SUM, is_integer(type) ? (wv_dtype)a->dtype : type, a, over);
}

static int runs_of(const wv_array *a, uint32_t mask) {
  int runs = 0, last = -1;
  for (int d = 0; d < a->rank; d++) {
    if (wvi_shape(a)[d] == 1) continue;
    runs += (int)(mask >> d & 1) != last;
    last = (int)(mask >> d & 1);
  }
  return runs;
}

/* The order of a's axes in which they are folded. It moves the mask along. */
static void arrange(const wv_array *a, uint32_t *mask, wvi_region *out) {
  wvi_region whole;
  wvi_whole_region(a, &whole);
  *out = whole;
  if (runs_of(a, *mask) <= MOST_RUNS) return;
  const int kept = a->rank - __builtin_popcount(*mask);
  for (int d = 0, next[2] = {0, kept}; d < a->rank; d++) {
    const int to = next[*mask >> d & 1]++;
    out->shape[to] = whole.shape[d];
    out->strides[to] = whole.strides[d];
  }
  *mask = (1U << a->rank) - (1U << kept);
}

static void fold_traced(wvi_call call, const wvi_traced *traced, wv_array **states, wvi_reduction over) {
  int64_t shape[WV_MAX_DIMS];
  const int rank = wvi_reduced_shape(states[0], over, shape);
  wvi_region region;
  arrange(states[0], &over.mask, &region);
  wv_array *inputs[WV_MAX_PARTS];
  for (int p = 0; p < traced->parts; p++)
    inputs[p] = wvi_view(call, wvi_cast(call, states[p], part_type(traced, p)), &region);
  wvi_combining *params = wvi_params_create(sizeof *params, call.name);
  if (!params) {
    states[0] = wvi_call_failed(call, WVI_NO_HOST_MEMORY());
    return;
  }
  params->folding = traced->folding;
  for (int p = 0; p < traced->parts; p++) {
    wv_array *out = states[p] =
        wvi_node_of_list(call, WVI_NODE_FOLD, part_type(traced, p), rank, shape, inputs, traced->parts);
    if (wvi_is_error(out)) break;
    out->op = WVI_OP_COMBINE;
    out->axes = over.mask;
    out->flags = (uint8_t)(p << WVI_PART_SHIFT);
    out->params = wvi_params_retain(&params->base);
    out->has_params = true;
  }
  wvi_params_release(&params->base);
}

/* Replaces the parts of the lifted states by those of their fold. */
static void fold_states(wvi_call call, const wvi_traced *traced, wv_array **states, wvi_reduction over) {
  bool primitive = true;
  for (int p = 0; p < traced->parts; p++)
    primitive &= wvi_primitive_of(&traced->folding, p) != WVI_OP_COMBINE;
  if (!primitive && over.count > 1 && states[0]->size) {
    fold_traced(call, traced, states, over);
    return;
  }
  int64_t shape[WV_MAX_DIMS];
  const int rank = wvi_reduced_shape(states[0], over, shape);
  for (int p = 0; p < traced->parts; p++) {
    const wv_dtype type = part_type(traced, p);
    if (!states[p]->size)
      states[p] = wvi_constant(call, rank, shape, traced->folding.constants[p], type);
    else if (over.count == 1)
      states[p] = wvi_reshape(call, states[p], rank, shape);
    else
      states[p] = fold_primitive(call, wvi_primitive_of(&traced->folding, p), type, states[p], over);
  }
}

wv_array *wv_reduce(wv_scope *s, wv_array *const *arrays, size_t count, wv_dims axes, bool keepdims,
                    const wv_operator *op, wv_array **parts) {
  const wvi_call call = {s, "reduce"};
  wvi_traced traced;
  wv_array *states[WV_MAX_PARTS];
  wv_array *error = wvi_trace(call, op, NULL, (wvi_arrays){arrays, count}, WV_MERGE_APPLY, &traced);
  if (error) return wvi_give_error(op, error, parts);
  wvi_lift(call, &traced, arrays, states);
  error = wvi_give_parts(op, states, NULL);
  if (wvi_is_error(error)) return wvi_give_error(op, error, parts);
  wvi_reduction over;
  const wv_status status = wvi_reduction_over(states[0], &axes, keepdims, &over);
  if (status != WV_OK) return wvi_give_error(op, wvi_call_failed(call, status), parts);
  fold_states(call, &traced, states, over);
  for (int p = 0; p < traced.parts; p++)
    states[p] = wvi_cast(call, wvi_cast(call, states[p], part_type(&traced, p)), traced.dtypes[p]);
  return wvi_give_parts(op, states, parts);
}
