/* Reading and writing by several arrays of indices. The axes that they index are merged into one, and they
 * into one array of places on it. */
#include "core/ops/formula.h"
#include "core/ops/index.h"

/* A caller's indices. */
typedef struct {
  wv_array *const *at;
  size_t count;
  int first_axis;
} index_list;

/* Of sound arrays. It makes the first axis one that is not negative. */
static wv_status check_list(const wv_array *a, index_list *list) {
  WVI_TRY(wvi_axis_index(list->first_axis, a->rank, &list->first_axis));
  if (list->count == 0 || list->count > (size_t)(a->rank - list->first_axis))
    return WVI_FAIL(WV_ERR_ARGUMENT, "%zu arrays of indices from axis %d on do not go with shape %s",
                    list->count, list->first_axis, WVI_SHAPE_TEXT(a));
  wv_dims shapes[2] = {WV_NO_DIMS}, both;
  for (size_t i = 0; i < list->count; i++) {
    WVI_TRY(wvi_indexing_check(a, list->at[i], &(int){list->first_axis + (int)i}));
    shapes[1] = wv_shape(list->at[i]);
    if (wv_broadcast_shapes(shapes, 2, &both) != WV_OK)
      return WVI_FAIL(WV_ERR_SHAPE, "indices of shapes %s and %s do not broadcast",
                      wvi_dims_format(shapes[0].n, shapes[0].at).text, WVI_SHAPE_TEXT(list->at[i]));
    shapes[0] = both;
  }
  return WV_OK;
}

/* Indices as places from 0 on. Each is checked against its own axis, by taking from a row of zeros that needs
 * no memory; one that is out of range is moved into it, so that nothing later complains in other words. */
static wv_array *checked_places(wvi_call call, wv_array *indices, int64_t size) {
  wv_scope *s = call.scope;
  wv_array *zeros = wvi_broadcast(call, wvi_number(call, 0, WV_UINT8), 1, &size);
  wv_array *checks = wvi_gather(call, zeros, wvi_indices_on_axis(call, indices, 1, 0), 0);
  wv_array *wide = wvi_cast(call, indices, WV_INT64);
  wv_array *places = WHERE(OP2(LESS, wide, wv_int(s, 0)), ADD(wide, wv_int(s, size)), wide);
  places = OP2(MINIMUM, OP2(MAXIMUM, places, wv_int(s, 0)), wv_int(s, size - 1));
  return ADD(places, wvi_reshape(call, checks, indices->rank, wvi_shape(indices)));
}

/* Gives the places, or an error, and fills in a with its indexed axes merged. */
static wv_array *merge_axes(wvi_call call, wv_array *a, index_list *list, wv_array **out_merged) {
  WVI_CHECK_INPUTS(call, a);
  if (!list->at) return WVI_REFUSE(call, WV_ERR_ARGUMENT, "the list of indices is NULL");
  WVI_CHECK_LIST(call, list->at, list->count);
  WVI_REQUIRE(call, check_list(a, list));
  *out_merged = wv_flatten(call.scope, a, list->first_axis, list->first_axis + (int)list->count - 1);
  if (list->count == 1) return list->at[0];
  const int64_t *sizes = wvi_shape(a) + list->first_axis;
  wv_array *places = checked_places(call, list->at[0], sizes[0]);
  for (size_t i = 1; i < list->count; i++)
    places = ADD(MUL(places, wv_int(call.scope, sizes[i])), checked_places(call, list->at[i], sizes[i]));
  return places;
}

wv_array *wv_gather(wv_scope *s, wv_array *a, wv_array *const *indices, size_t count, int first_axis) {
  const wvi_call call = {s, "gather"};
  index_list list = {indices, count, first_axis};
  wv_array *merged = a, *places = merge_axes(call, a, &list, &merged);
  return wvi_is_error(places) ? places : wvi_take(call, merged, places, list.first_axis);
}

wv_array *wv_scatter_nd(wv_scope *s, wv_array *a, wv_array *const *indices, size_t count, wv_array *updates,
                        int first_axis, const wv_operator *op, wv_scatter_mode mode) {
  const wvi_call call = {s, "scatter_nd"};
  index_list list = {indices, count, first_axis};
  wv_array *merged = a, *places = merge_axes(call, a, &list, &merged);
  if (wvi_is_error(places)) return places;
  return wvi_reshape(call, wvi_scatter_slices(call, op, merged, places, updates, list.first_axis, mode),
                     a->rank, wvi_shape(a));
}
