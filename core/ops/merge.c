/* The merge into a region: the operator's formula on a view of the target, written back as an update. */
#include <inttypes.h>

#include "core/ops/operator.h"

static wv_status check_length(const char *what, const wv_dims *list, int rank) {
  if (list->n == 0 || list->n == rank) return WV_OK;
  return WVI_FAIL(WV_ERR_SHAPE, "%s has %d entries, but the target has rank %d", what, list->n, rank);
}

/* The first of `count` places along an axis of this size, which must all lie within it. */
static wv_status first_place(int axis, int64_t size, int64_t start, int64_t step, int64_t count,
                             int64_t *out) {
  if (step == 0) return WVI_FAIL(WV_ERR_ARGUMENT, "the step along axis %d is 0", axis);
  const int64_t first = *out = start < 0 ? start + size : start;
  int64_t last = 0;
  const bool overflows =
      __builtin_mul_overflow(step, count - 1, &last) || __builtin_add_overflow(last, first, &last);
  if (first >= 0 && (count ? first < size && !overflows && last >= 0 && last < size : first <= size))
    return WV_OK;
  return WVI_FAIL(WV_ERR_INDEX,
                  "%" PRId64 " elements from %" PRId64 " in steps of %" PRId64
                  " leave axis %d of size %" PRId64,
                  count, start, step, axis, size);
}

static wv_status locate(const wv_array *target, const wv_dims *shape, const wv_region *given,
                        wvi_region *out) {
  const int rank = target->rank;
  if (shape->n != rank)
    return WVI_FAIL(WV_ERR_SHAPE, "values of shape %s and a target of shape %s differ in rank",
                    wvi_dims_format(shape->n, shape->at).text, WVI_SHAPE_TEXT(target));
  WVI_TRY(check_length("start", &given->start, rank));
  WVI_TRY(check_length("step", &given->step, rank));
  WVI_TRY(check_length("axes", &given->axes, rank));
  uint32_t mask = 0;
  WVI_TRY(wvi_axes_mask(&given->axes, rank, &mask));
  wvi_region whole;
  wvi_whole_region(target, &whole);
  *out = (wvi_region){.rank = rank};
  for (int i = 0; i < rank; i++) {
    int axis = i;
    if (given->axes.n) WVI_TRY(wvi_axis_index(given->axes.at[i], rank, &axis));
    const int64_t step = given->step.n ? given->step.at[axis] : 1, count = out->shape[i] = shape->at[i];
    int64_t first = 0;
    WVI_TRY(first_place(axis, whole.shape[axis], given->start.n ? given->start.at[axis] : 0, step, count,
                        &first));
    if (count) out->first += first * whole.strides[axis];
    out->strides[i] = (count > 1 ? step : 1) * whole.strides[axis];
  }
  return WV_OK;
}

static wv_status check_parts(wvi_arrays target) {
  const wv_array *first = target.at[0];
  for (size_t p = 1; p < target.count; p++)
    if (target.at[p]->rank != first->rank || target.at[p]->size != first->size ||
        !wvi_broadcasts_to(target.at[p], first))
      return WVI_FAIL(WV_ERR_SHAPE, "the target's parts have shapes %s and %s", WVI_SHAPE_TEXT(first),
                      WVI_SHAPE_TEXT(target.at[p]));
  return WV_OK;
}

/* Fills in the parts of the result, and returns NULL; or else an error array. */
static wv_array *merge(wvi_call call, wvi_arrays target, wvi_arrays values, const wv_region *given,
                       const wv_operator *op, wv_merge_form form, wv_array **out_parts) {
  WVI_CHECK_SCOPE(call);
  if (form != WV_MERGE_APPLY && form != WV_MERGE_FOLD)
    return WVI_REFUSE(call, WV_ERR_ARGUMENT, "%d is not a form", (int)form);
  wvi_traced traced;
  wv_dims shape;
  wv_array *error = wvi_trace(call, op, &target, values, form, &traced);
  if (!error) error = wvi_common_shape(call, values.at, traced.arity, &shape);
  if (error) return error;
  wvi_region region;
  WVI_REQUIRE(call, check_parts(target));
  WVI_REQUIRE(call, locate(target.at[0], &shape, given, &region));
  for (int p = 0; p < traced.parts; p++) out_parts[p] = wvi_view(call, target.at[p], &region);
  wvi_apply(call, &traced, out_parts, values.at);
  for (int p = 0; p < traced.parts; p++) out_parts[p] = wvi_update(call, target.at[p], &region, out_parts[p]);
  return NULL;
}

wv_array *wv_merge(wv_scope *s, wv_array *const *target, size_t target_count, wv_array *const *values,
                   size_t value_count, wv_region region, const wv_operator *op, wv_merge_form form,
                   wv_array **parts) {
  wv_array *results[WV_MAX_PARTS] = {NULL};
  wv_array *error = merge((wvi_call){s, "merge"}, (wvi_arrays){target, target_count},
                          (wvi_arrays){values, value_count}, &region, op, form, results);
  return error ? wvi_give_error(op, error, parts) : wvi_give_parts(op, results, parts);
}
