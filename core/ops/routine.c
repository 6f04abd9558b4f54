/* The nodes that write whole arrays to memory: routines, and updates of a region. */
#include "core/ops/ops.h"

/* All but the first two inputs go into a chain of bundles, unless the node holds them itself. */
static int bundle(wvi_call call, wv_array **inputs, int count) {
  while (count > WVI_MAX_INPUTS) {
    const int taken = count % 2 ? 3 : 2;
    wv_array **rest = inputs + count - taken;
    *rest = wvi_node(call.scope, WVI_NODE_BUNDLE, WV_BOOL, 0, NULL, rest, taken);
    count -= taken - 1;
    if (wvi_is_error(*rest)) break;
  }
  return count;
}

wv_array *wvi_bundled_node(wvi_call call, wvi_node_kind kind, wv_dtype dtype, int rank, const int64_t *shape,
                           wv_array *const *inputs, int count) {
  WVI_CHECK_LIST(call, inputs, (size_t)count);
  wv_array *own[WVI_MAX_ROUTINE_INPUTS];
  for (int i = 0; i < count; i++) {
    own[i] = wvi_strong(call, inputs[i]);
    if (wvi_is_error(own[i])) return own[i];
  }
  count = bundle(call, own, count);
  if (count && wvi_is_error(own[count - 1])) return own[count - 1];
  return wvi_checked_node(call, kind, dtype, rank, shape, own, count);
}

wv_array *wvi_routine_node(wvi_call call, const wvi_primitive *primitive, int flags, wvi_params *params,
                           wv_dtype dtype, int rank, const int64_t *shape, wv_array *const *inputs,
                           int input_count) {
  if (!params) return wvi_call_failed(call, WVI_NO_HOST_MEMORY());
  wv_array *out = wvi_bundled_node(call, WVI_NODE_ROUTINE, dtype, rank, shape, inputs, input_count);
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

wv_array *wvi_result_part(wvi_call call, wv_array *bytes, int64_t offset, wv_dtype dtype, int rank,
                          const int64_t *shape) {
  const int64_t size = wvi_shape_size(rank, shape);
  wv_array *part = wvi_view(call, bytes, &(wvi_region){1, offset, {size * wvi_dtypes[dtype].size}, {1}});
  if (!wvi_is_error(part) && dtype != WV_UINT8)
    part = wvi_node(call.scope, WVI_NODE_REINTERPRET, dtype, 1, &size, &part, 1);
  return wvi_reshape(call, part, rank, shape);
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
