/* Several arrays as views of one shape. */
#include "core/ops/ops.h"

/* Widens a shape so that another broadcasts to it. */
static wv_status widen(wv_dims *shape, const wv_dims *other) {
  WVI_TRY(wvi_shape_check(other->n, other->at, WV_BOOL));
  const wv_dims *shorter = shape->n < other->n ? shape : other;
  wv_dims both = shorter == shape ? *other : *shape;
  for (int d = 0; d < shorter->n; d++) {
    int64_t *size = &both.at[both.n - shorter->n + d];
    if (*size == 1) *size = shorter->at[d];
    if (shorter->at[d] != 1 && shorter->at[d] != *size)
      return WVI_FAIL(WV_ERR_SHAPE, "shapes %s and %s do not broadcast",
                      wvi_dims_format(shape->n, shape->at).text, wvi_dims_format(other->n, other->at).text);
  }
  *shape = both;
  return WV_OK;
}

wv_status wv_broadcast_shapes(const wv_dims *shapes, size_t count, wv_dims *result) {
  if (!result || (!shapes && count))
    return WVI_FAIL(WV_ERR_ARGUMENT, "broadcast_shapes: an argument is NULL");
  wv_dims shape = WV_NO_DIMS;
  for (size_t i = 0; i < count; i++) {
    const wv_status status = widen(&shape, &shapes[i]);
    if (status != WV_OK) return WVI_FAIL(status, "broadcast_shapes: %s", wv_last_error());
  }
  *result = shape;
  return WV_OK;
}

/* These return NULL, or an error. */

static wv_array *check_lists(wvi_call call, wv_array *const *arrays, size_t count, wv_array **results) {
  WVI_CHECK_SCOPE(call);
  if (count && (!arrays || !results))
    return WVI_REFUSE(call, WV_ERR_ARGUMENT, "a list of %zu arrays is NULL", count);
  WVI_CHECK_LIST(call, arrays, count);
  return NULL;
}

static wv_array *broadcast_all(wvi_call call, wv_array *const *arrays, size_t count, wv_array **results) {
  wv_array *error = check_lists(call, arrays, count, results);
  if (error) return error;
  wv_dims shape = WV_NO_DIMS;
  for (size_t i = 0; i < count; i++) {
    const wv_dims own = wv_shape(arrays[i]);
    WVI_REQUIRE(call, widen(&shape, &own));
  }
  for (size_t i = 0; i < count; i++) {
    results[i] = wvi_broadcast(call, arrays[i], shape.n, shape.at);
    if (wvi_is_error(results[i])) return results[i];
  }
  return NULL;
}

static size_t grid_axis(size_t i, size_t count, bool xy) { return xy && count > 1 && i < 2 ? 1 - i : i; }

static wv_array *grids_of(wvi_call call, wv_array *const *vectors, size_t count, bool xy, wv_array **grids) {
  wv_array *error = check_lists(call, vectors, count, grids);
  if (error) return error;
  if (count > WV_MAX_DIMS)
    return WVI_REFUSE(call, WV_ERR_SHAPE, "%zu axes are more than %d", count, WV_MAX_DIMS);
  wvi_region region = {.rank = (int)count};
  for (size_t i = 0; i < count; i++) region.shape[grid_axis(i, count, xy)] = vectors[i]->size;
  for (size_t i = 0; i < count; i++) {
    for (size_t d = 0; d < count; d++) region.strides[d] = d == grid_axis(i, count, xy);
    grids[i] = wvi_view(call, vectors[i], &region);
    if (wvi_is_error(grids[i])) return grids[i];
  }
  return NULL;
}

wv_status wv_broadcast_arrays(wv_scope *s, wv_array *const *arrays, size_t count, wv_array **results) {
  return wvi_report_list(broadcast_all((wvi_call){s, "broadcast_arrays"}, arrays, count, results), count,
                         results);
}

wv_status wv_meshgrid(wv_scope *s, wv_array *const *vectors, size_t count, bool xy, wv_array **grids) {
  return wvi_report_list(grids_of((wvi_call){s, "meshgrid"}, vectors, count, xy, grids), count, grids);
}
