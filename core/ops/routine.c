/* The nodes that write whole arrays to memory: routines, and updates of a region. */
#include "core/ops/ops.h"
#include "core/readers.h"

wv_array *wvi_node_of_list(wvi_call call, wvi_node_kind kind, wv_dtype dtype, int rank, const int64_t *shape,
                           wv_array *const *inputs, int count) {
  WVI_CHECK_LIST(call, inputs, (size_t)count);
  wv_array *own[WVI_MAX_ROUTINE_INPUTS];
  for (int i = 0; i < count; i++) {
    own[i] = wvi_strong(call, inputs[i]);
    if (wvi_is_error(own[i])) return own[i];
  }
  return wvi_checked_node(call, kind, dtype, rank, shape, own, count);
}

wv_array *wvi_routine_node(wvi_call call, const wvi_primitive *primitive, int flags, wvi_params *params,
                           wv_dtype dtype, int rank, const int64_t *shape, wv_array *const *inputs,
                           int input_count) {
  if (!params) return wvi_call_failed(call, WVI_NO_HOST_MEMORY());
  wv_array *out = wvi_node_of_list(call, WVI_NODE_ROUTINE, dtype, rank, shape, inputs, input_count);
  if (wvi_is_error(out)) {
    wvi_params_release(params);
    return out;
  }
  params->primitive = primitive;
  out->flags = (uint8_t)(flags | (primitive->checks_indices ? WVI_CHECKS_INDICES : 0));
  out->params = params;
  out->has_params = true;
  return out;
}

wv_array *wvi_output(wvi_call call, wv_array *routine, int number) {
  wv_array *out = wvi_output_find(routine, number);
  if (out) {
    wv_array *held = wv_hold(call.scope, out);
    wv_release(out);
    return held;
  }
  const wv_array *like = wvi_output_like(routine, number);
  out =
      wvi_node(call.scope, WVI_NODE_OUTPUT, (wv_dtype)like->dtype, like->rank, wvi_shape(like), &routine, 1);
  if (wvi_is_error(out)) return out;
  out->output_number = (uint8_t)number;
  out->params = wvi_params_retain(routine->params);
  out->has_params = true;
  wvi_reader_join(out);
  return out;
}

static wv_array *template_of(wvi_call call, const wv_output *output) {
  WVI_REQUIRE(call, wvi_shape_check(output->shape.n, output->shape.at, output->dtype));
  return wvi_full(call, output->shape.n, output->shape.at, 0, output->dtype);
}

wv_array *wvi_routine_outputs(wvi_call call, const wvi_primitive *primitive, wvi_params *params,
                              const wv_output *outputs, int output_count, wv_array *const *inputs,
                              int input_count, wv_array **results) {
  if (output_count == 1)
    return results[0] = wvi_routine_node(call, primitive, 0, params, outputs->dtype, outputs->shape.n,
                                         outputs->shape.at, inputs, input_count);
  wv_array *all[WVI_MAX_ROUTINE_INPUTS];
  const int count = input_count + output_count;
  for (int i = 0; i < count; i++)
    all[i] = i < input_count ? inputs[i] : template_of(call, &outputs[i - input_count]);
  wv_array *const routine = wvi_routine_node(call, primitive, 0, params, WV_BOOL, 0, NULL, all, count);
  wv_array *last = routine;
  if (!wvi_is_error(routine)) routine->output_count = (uint8_t)output_count;
  for (int i = 0; i < output_count && !wvi_is_error(last); i++)
    last = results[i] = wvi_output(call, routine, i);
  if (wvi_is_error(last)) (void)wvi_report_list(last, (size_t)output_count, results);
  return results[0];
}

wv_array *wvi_fill_region(wvi_call call, wv_array *a, const wv_array *like, const wvi_region *region,
                          wv_array *values) {
  values = wvi_cast(call, values, (wv_dtype)like->dtype);
  if (!wvi_has_shape(values, region->rank, region->shape))
    values = wvi_broadcast(call, values, region->rank, region->shape);
  if (wvi_is_error(values)) return values;
  wv_array *out = wvi_node(call.scope, WVI_NODE_UPDATE, (wv_dtype)like->dtype, like->rank, wvi_shape(like),
                           (wv_array *[]){values, a}, a ? 2 : 1);
  if (wvi_is_error(out)) return out;
  out->first = region->first;
  for (int d = 0; d < region->rank; d++) wvi_view_strides(out)[d] = region->strides[d];
  return out;
}

wv_array *wvi_update(wvi_call call, wv_array *a, const wvi_region *region, wv_array *values) {
  WVI_CHECK_INPUTS(call, a, values);
  a = wvi_strong(call, a);
  if (wvi_is_error(a)) return a;
  if (wvi_shape_size(region->rank, region->shape) > 0) return wvi_fill_region(call, a, a, region, values);
  values = wvi_broadcast(call, values, region->rank, region->shape);
  return wvi_is_error(values) ? values : wvi_reshape(call, a, a->rank, wvi_shape(a));
}
