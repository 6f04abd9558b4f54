/* Writing at indices. */
#include <string.h>

#include "core/ops/index.h"
#include "core/ops/operator.h"

/* The arguments of a scatter. */
typedef struct {
  wvi_arrays target, updates;
  wv_array *indices;
  int axis;
  wv_scatter_mode mode;
  bool slices; /* the inverse of wv_take, rather than of wv_take_along_axis */
} request;

/* The updates' shape with leading axes of size 1, if it broadcasts to `full`. */
static wv_status align_updates(const wv_array *updates, const wv_dims *full, wv_dims *out) {
  const int added = full->n - updates->rank;
  bool fits = added >= 0;
  out->n = full->n;
  for (int d = 0; d < full->n && fits; d++) {
    out->at[d] = d < added ? 1 : wvi_shape(updates)[d - added];
    fits = out->at[d] == 1 || out->at[d] == full->at[d];
  }
  if (fits) return WV_OK;
  return WVI_FAIL(WV_ERR_SHAPE, "updates of shape %s do not broadcast to %s", WVI_SHAPE_TEXT(updates),
                  wvi_dims_format(full->n, full->at).text);
}

/* Updates for the shape of a take, with the axes that stand for the indices merged into one. */
static wv_array *updates_on_axis(wvi_call call, const wv_array *a, const wv_array *indices, wv_array *updates,
                                 int axis) {
  WVI_CHECK_INPUTS(call, updates);
  wv_dims full, own = {0}, merged = {.n = a->rank};
  WVI_REQUIRE(call, wvi_taken_shape(a, indices, axis, &full));
  WVI_REQUIRE(call, align_updates(updates, &full, &own));
  const bool varies = wvi_shape_size(indices->rank, own.at + axis) != 1;
  for (int d = 0; d < indices->rank && varies; d++) own.at[axis + d] = full.at[axis + d];
  for (int d = 0; d < a->rank; d++)
    merged.at[d] = d == axis ? (varies ? indices->size : 1) : own.at[d < axis ? d : d - 1 + indices->rank];
  if (wvi_shape_size(own.n, own.at) != updates->size) updates = wvi_broadcast(call, updates, own.n, own.at);
  return wvi_reshape(call, updates, merged.n, merged.at);
}

/* Of sound arrays. */
static wv_status check_request(request *r) {
  const wv_array *a = r->target.at[0];
  if ((unsigned)r->mode > WV_SCATTER_ATOMIC)
    return WVI_FAIL(WV_ERR_ARGUMENT, "%d is not a mode", (int)r->mode);
  for (size_t p = 1; p < r->target.count; p++) {
    const wv_array *other = r->target.at[p];
    if (other->rank != a->rank || memcmp(wvi_shape(other), wvi_shape(a), a->rank * sizeof *a->dims) != 0)
      return WVI_FAIL(WV_ERR_SHAPE, "the target's parts have shapes %s and %s", WVI_SHAPE_TEXT(a),
                      WVI_SHAPE_TEXT(other));
  }
  return wvi_indexing_check(a, r->indices, &r->axis);
}

/* The routine casts as it reads, so that the updates take no memory in a wider dtype. */
static wv_array *typed_updates(wvi_call call, wv_array *updates, wv_dtype target, bool replaces) {
  const wv_dtype type = replaces ? target : (wv_dtype)wvi_dtypes[target].compute;
  const bool as_is = !replaces && !updates->unrounded && (!wvi_is_half(updates->dtype) || type == WV_FLOAT32);
  return as_is ? updates : wvi_cast(call, updates, type);
}

/* Fills in the indices and then each part's updates, as the routine takes them. Returns NULL or an error. */
static wv_array *arrange(wvi_call call, const request *r, bool replaces, wv_array **inputs, bool *out_empty) {
  const wv_array *a = r->target.at[0];
  wv_dims full, own;
  inputs[0] = r->slices ? wvi_indices_on_axis(call, r->indices, a->rank, r->axis) : r->indices;
  WVI_CHECK_INPUTS(call, inputs[0]);
  WVI_REQUIRE(call, wvi_along_shape(a, inputs[0], r->axis, &full));
  *out_empty = wvi_shape_size(full.n, full.at) == 0;
  for (size_t p = 0; p < r->updates.count; p++) {
    wv_array *updates = typed_updates(call, r->updates.at[p], r->target.at[p]->dtype, replaces);
    if (r->slices) updates = updates_on_axis(call, a, r->indices, updates, r->axis);
    WVI_CHECK_INPUTS(call, updates);
    WVI_REQUIRE(call, align_updates(updates, &full, &own));
    inputs[1 + p] = updates->rank == own.n ? updates : wvi_reshape(call, updates, own.n, own.at);
  }
  return NULL;
}

static wvi_params *params_of(wvi_call call, const request *r, const wvi_folding *folding) {
  wvi_scatter_params *params = wvi_params_create(sizeof *params, call.name);
  if (!params) return NULL;
  params->axis = r->axis;
  params->parts = (int)r->target.count;
  params->mode = r->mode;
  params->op = !folding            ? WVI_SCATTER_SET
               : params->parts > 1 ? WVI_SCATTER_CUSTOM
                                   : wvi_scatter_op_of(wvi_primitive_of(folding, 0));
  if (folding) params->folding = *folding;
  return &params->base;
}

static void scatter_tuple(wvi_call call, const request *r, const wvi_folding *folding, wv_array **inputs,
                          wv_array **results) {
  const int parts = (int)r->target.count;
  wv_output outputs[WV_MAX_PARTS];
  for (int p = 0; p < parts; p++) {
    wv_array *table = inputs[1 + parts + p] = r->target.at[p];
    outputs[p] = (wv_output){.shape = wv_shape(table), .dtype = table->dtype};
  }
  (void)wvi_routine_outputs(call, &wvi_scatter_primitive, params_of(call, r, folding), outputs, parts, inputs,
                            1 + 2 * parts, results);
}

/* The request's arrays are sound, and its updates are states. Without a folding they replace their targets.
 * It returns an error, or else the first of the results. */
static wv_array *scatter_states(wvi_call call, request r, const wvi_folding *folding, wv_array **results) {
  wv_array *a = r.target.at[0], *inputs[1 + 2 * WV_MAX_PARTS] = {NULL};
  bool empty = false;
  WVI_REQUIRE(call, check_request(&r));
  wv_array *error = arrange(call, &r, !folding, inputs, &empty);
  if (error) return error;
  if (empty) {
    for (size_t p = 0; p < r.target.count; p++)
      results[p] = wvi_reshape(call, r.target.at[p], a->rank, wvi_shape(a));
  } else if (r.target.count > 1) {
    scatter_tuple(call, &r, folding, inputs, results);
  } else {
    const bool is_linear = !folding || wvi_primitive_of(folding, 0) == WVI_OP_ADD;
    results[0] = wvi_routine_node(
        call, &wvi_scatter_primitive, WVI_UPDATES_FIRST | (is_linear ? WVI_FORGETS_FIRST : 0),
        params_of(call, &r, folding), a->dtype, a->rank, wvi_shape(a), WV_ARRAYS(a, inputs[0], inputs[1]));
  }
  return results[0];
}

static wv_array *scatter_contributions(wvi_call call, request r, const wv_operator *op, wv_array **results) {
  wvi_traced traced;
  wv_array *error = wvi_trace(call, op, &r.target, r.updates, WV_MERGE_APPLY, &traced), *states[WV_MAX_PARTS];
  if (error) return error;
  WVI_CHECK_INPUTS(call, r.indices);
  if (op->apply) {
    wvi_lift(call, &traced, r.updates.at, states);
    r.updates = (wvi_arrays){states, r.target.count};
    WVI_CHECK_LIST(call, states, r.target.count);
  }
  return scatter_states(call, r, &traced.folding, results);
}

static wv_array *scatter_built_in(wvi_call call, wvi_scatter_op op, request r) {
  static const wv_operator *(*const operators[])(void) = {[WVI_SCATTER_ADD] = wv_sum_operator,
                                                          [WVI_SCATTER_PROD] = wv_prod_operator,
                                                          [WVI_SCATTER_MAX] = wv_max_operator,
                                                          [WVI_SCATTER_MIN] = wv_min_operator};
  WVI_CHECK_INPUTS(call, r.target.at[0], r.indices, r.updates.at[0]);
  wv_array *results[WV_MAX_PARTS] = {NULL};
  return op == WVI_SCATTER_SET ? scatter_states(call, r, NULL, results)
                               : scatter_contributions(call, r, operators[op](), results);
}

wv_array *wvi_scatter(wvi_call call, wvi_scatter_op op, wv_array *a, wv_array *indices, wv_array *updates,
                      int axis, wv_scatter_mode mode) {
  return scatter_built_in(call, op, (request){{&a, 1}, {&updates, 1}, indices, axis, mode, false});
}

static wv_array *scatter_slices(wvi_call call, wvi_scatter_op op, wv_array *a, wv_array *indices,
                                wv_array *updates, int axis, wv_scatter_mode mode) {
  return scatter_built_in(call, op, (request){{&a, 1}, {&updates, 1}, indices, axis, mode, true});
}

wv_array *wvi_scatter_slices(wvi_call call, const wv_operator *op, wv_array *a, wv_array *indices,
                             wv_array *updates, int axis, wv_scatter_mode mode) {
  if (!op) return scatter_slices(call, WVI_SCATTER_SET, a, indices, updates, axis, mode);
  wv_array *results[WV_MAX_PARTS] = {NULL};
  return scatter_contributions(call, (request){{&a, 1}, {&updates, 1}, indices, axis, mode, true}, op,
                               results);
}

wv_array *wv_scatter_reduce(wv_scope *s, wv_array *const *target, size_t target_count, wv_array *indices,
                            wv_array *const *updates, size_t update_count, int axis, const wv_operator *op,
                            wv_scatter_mode mode, wv_array **parts) {
  const request r = {{target, target_count}, {updates, update_count}, indices, axis, mode, true};
  wv_array *results[WV_MAX_PARTS] = {NULL};
  wv_array *first = scatter_contributions((wvi_call){s, "scatter_reduce"}, r, op, results);
  return wvi_is_error(first) ? wvi_give_error(op, first, parts) : wvi_give_parts(op, results, parts);
}

wv_array *wv_scatter(wv_scope *s, wv_array *a, wv_array *indices, wv_array *updates, int axis,
                     wv_scatter_mode mode) {
  return scatter_slices((wvi_call){s, "scatter"}, WVI_SCATTER_SET, a, indices, updates, axis, mode);
}

wv_array *wv_scatter_add(wv_scope *s, wv_array *a, wv_array *indices, wv_array *updates, int axis,
                         wv_scatter_mode mode) {
  return scatter_slices((wvi_call){s, "scatter_add"}, WVI_SCATTER_ADD, a, indices, updates, axis, mode);
}

wv_array *wv_scatter_prod(wv_scope *s, wv_array *a, wv_array *indices, wv_array *updates, int axis,
                          wv_scatter_mode mode) {
  return scatter_slices((wvi_call){s, "scatter_prod"}, WVI_SCATTER_PROD, a, indices, updates, axis, mode);
}

wv_array *wv_scatter_max(wv_scope *s, wv_array *a, wv_array *indices, wv_array *updates, int axis,
                         wv_scatter_mode mode) {
  return scatter_slices((wvi_call){s, "scatter_max"}, WVI_SCATTER_MAX, a, indices, updates, axis, mode);
}

wv_array *wv_scatter_min(wv_scope *s, wv_array *a, wv_array *indices, wv_array *updates, int axis,
                         wv_scatter_mode mode) {
  return scatter_slices((wvi_call){s, "scatter_min"}, WVI_SCATTER_MIN, a, indices, updates, axis, mode);
}

wv_array *wv_put_along_axis(wv_scope *s, wv_array *a, wv_array *indices, wv_array *values, int axis) {
  return wvi_scatter((wvi_call){s, "put_along_axis"}, WVI_SCATTER_SET, a, indices, values, axis,
                     WV_SCATTER_SHARED);
}
