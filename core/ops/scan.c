/* Scans. A contribution is lifted to a state by ordinary nodes, and a routine folds the states. */
#include "backend/routines/scan.h"

#include "core/ops/operator.h"

static wvi_scan_params *describe(wvi_call call, const wvi_traced *traced, int axis, bool reverse,
                                 bool inclusive) {
  wvi_scan_params *params = wvi_params_create(sizeof *params, call.name);
  if (!params) return NULL;
  params->axis = axis;
  params->reverse = reverse;
  params->inclusive = inclusive;
  params->primitive = traced->parts == 1 ? wvi_primitive_of(&traced->folding, 0) : WVI_OP_COMBINE;
  params->folding = traced->folding;
  for (int p = 0; p < traced->parts; p++) params->dtypes[p] = traced->dtypes[p];
  /* Adding +0 would turn a sum of -0 into +0. */
  const wv_dtype type = wvi_part_type(wvi_combiner_of(&traced->folding), 0);
  if (inclusive && params->primitive == WVI_OP_ADD)
    params->folding.constants[0] = wvi_scalar_cast((wvi_scalar){.c128 = {-0.0, -0.0}}, WV_COMPLEX128, type);
  return params;
}

/* Replaces the parts of the states by those of their scan. It takes over the parameters. */
static void scan_states(wvi_call call, wvi_scan_params *params, int parts, wv_array **states) {
  wv_output outputs[WV_MAX_PARTS];
  for (int p = 0; p < parts; p++)
    outputs[p] = (wv_output){.shape = wv_shape(states[0]), .dtype = params ? params->dtypes[p] : WV_BOOL};
  (void)wvi_routine_outputs(call, &wvi_scan_primitive, (wvi_params *)params, outputs, parts, states, parts,
                            states);
}

static wv_array *scan(wvi_call call, wvi_arrays values, int axis, bool reverse, bool inclusive,
                      const wv_operator *op, wv_array **parts) {
  wvi_traced traced;
  wv_array *error = wvi_trace(call, op, NULL, values, WV_MERGE_APPLY, &traced), *states[WV_MAX_PARTS];
  if (error) return wvi_give_error(op, error, parts);
  wvi_lift(call, &traced, values.at, states);
  for (int p = 0; p < traced.parts; p++) {
    const wv_dtype type = wvi_part_type(wvi_combiner_of(&traced.folding), p);
    if (wvi_is_half((wv_dtype)states[p]->dtype) && type != WV_FLOAT32)
      states[p] = wvi_cast(call, states[p], type);
    if (wvi_is_error(states[p])) return wvi_give_error(op, states[p], parts);
  }
  const wv_status status = wvi_axis_index(axis, states[0]->rank, &axis);
  if (status != WV_OK) return wvi_give_error(op, wvi_call_failed(call, status), parts);
  scan_states(call, describe(call, &traced, axis, reverse, inclusive), traced.parts, states);
  return wvi_give_parts(op, states, parts);
}

wv_array *wv_scan(wv_scope *s, wv_array *const *arrays, size_t count, int axis, bool reverse, bool inclusive,
                  const wv_operator *op, wv_array **parts) {
  return scan((wvi_call){s, "scan"}, (wvi_arrays){arrays, count}, axis, reverse, inclusive, op, parts);
}

wv_array *wv_cumsum(wv_scope *s, wv_array *a, int axis, bool reverse, bool inclusive) {
  return scan((wvi_call){s, "cumsum"}, (wvi_arrays){&a, 1}, axis, reverse, inclusive, wv_sum_operator(),
              NULL);
}

wv_array *wv_cumprod(wv_scope *s, wv_array *a, int axis, bool reverse, bool inclusive) {
  return scan((wvi_call){s, "cumprod"}, (wvi_arrays){&a, 1}, axis, reverse, inclusive, wv_prod_operator(),
              NULL);
}

wv_array *wv_cummax(wv_scope *s, wv_array *a, int axis, bool reverse, bool inclusive) {
  return scan((wvi_call){s, "cummax"}, (wvi_arrays){&a, 1}, axis, reverse, inclusive, wv_max_operator(),
              NULL);
}

wv_array *wv_cummin(wv_scope *s, wv_array *a, int axis, bool reverse, bool inclusive) {
  return scan((wvi_call){s, "cummin"}, (wvi_arrays){&a, 1}, axis, reverse, inclusive, wv_min_operator(),
              NULL);
}
