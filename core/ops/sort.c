/* Sorting. The routine sorts along the last axis, so these ops move their axes there and back. */
#include "backend/routines/sort.h"

#include <inttypes.h>

#include "core/ops/index.h"
#include "core/ops/promote.h"
#include "core/ops/rows.h"

/* Smaller groups and arrays do not repay the extra kernels of top_of_groups. */
enum { MIN_GROUP = 8, MAX_UNPRUNED = 4096 };

/* A view with two axes exchanged. */
static wv_array *swapped(wvi_call call, wv_array *a, int first, int second) {
  if (wvi_is_error(a) || first == second) return a;
  wvi_region whole, region;
  wvi_whole_region(a, &whole);
  region = whole;
  region.shape[first] = whole.shape[second], region.strides[first] = whole.strides[second];
  region.shape[second] = whole.shape[first], region.strides[second] = whole.strides[first];
  return wvi_view(call, a, &region);
}

wv_array *wvi_sorted(wvi_call call, wv_array *a, int axis, bool indices, bool descending) {
  WVI_CHECK_INPUTS(call, a);
  WVI_REQUIRE(call, wvi_axis_index(axis, a->rank, &axis));
  const int last = a->rank - 1;
  wv_array *rows = swapped(call, a, axis, last);
  if (wvi_is_error(rows)) return rows;
  wvi_sort_params *params = wvi_params_create(sizeof *params, call.name);
  if (params) params->indices = indices, params->descending = descending;
  wv_array *result = wvi_routine_node(call, &wvi_sort_primitive, 0, (wvi_params *)params,
                                      indices ? WV_INT64 : a->dtype, a->rank, wvi_shape(rows), &rows, 1);
  return swapped(call, result, axis, last);
}

wv_array *wv_sort(wv_scope *s, wv_array *a, int axis) {
  return wvi_sorted((wvi_call){s, "sort"}, a, axis, false, false);
}

wv_array *wv_argsort(wv_scope *s, wv_array *a, int axis) {
  return wvi_sorted((wvi_call){s, "argsort"}, a, axis, true, false);
}

/* A sorted row is partitioned at every place. */
static wv_array *partitioned(wvi_call call, wv_array *a, int64_t kth, int axis, bool indices) {
  WVI_CHECK_INPUTS(call, a);
  WVI_REQUIRE(call, wvi_axis_index(axis, a->rank, &axis));
  const int64_t length = wvi_shape(a)[axis];
  if (length > 0 && (kth < -length || kth >= length))
    return WVI_REFUSE(call, WV_ERR_INDEX, "place %" PRId64 " is out of range for size %" PRId64, kth, length);
  return wvi_sorted(call, a, axis, indices, false);
}

wv_array *wv_partition(wv_scope *s, wv_array *a, int64_t kth, int axis) {
  return partitioned((wvi_call){s, "partition"}, a, kth, axis, false);
}

wv_array *wv_argpartition(wv_scope *s, wv_array *a, int64_t kth, int axis) {
  return partitioned((wvi_call){s, "argpartition"}, a, kth, axis, true);
}

/* The indices of the k largest elements of each row. */
static wv_array *top_of_all(wvi_call call, wv_array *rows, int64_t k) {
  return wvi_part_of_rows(call, wvi_sorted(call, rows, -1, true, true), 0, k);
}

/* a with the shape (outer..., count, length); a count of 0 is left out. */
static wv_array *regrouped(wvi_call call, wv_array *a, wv_dims outer, int64_t count, int64_t length) {
  if (count) outer.at[outer.n++] = count;
  outer.at[outer.n++] = length;
  return wvi_reshape(call, a, outer.n, outer.at);
}

/* The same without sorting everything. The k largest elements lie in the k groups with the largest maxima, or
 * after the last whole group. Those candidates stay in their order, so ties fall as they would. */
static wv_array *top_of_groups(wvi_call call, wv_array *rows, int64_t k, int64_t group) {
  wv_scope *s = call.scope;
  wv_dims outer = wv_shape(rows);
  const int64_t length = outer.at[--outer.n], groups = length / group, rest = length % group;
  wv_array *grouped = regrouped(call, wvi_part_of_rows(call, rows, 0, groups * group), outer, groups, group);
  wv_array *chosen =
      wvi_sorted(call, top_of_all(call, wv_max(s, grouped, WV_DIMS(-1), false), k), -1, false, false);
  wv_array *starts = wv_multiply(s, regrouped(call, chosen, outer, k, 1), wv_int(s, group));
  wv_array *places =
      regrouped(call, wv_add(s, starts, wv_arange(s, 0, (double)group, 1, WV_INT64)), outer, 0, k * group);
  if (rest) {
    wv_dims shape = wv_shape(rows);
    shape.at[outer.n] = rest;
    wv_array *after = wv_add(s, wv_arange(s, 0, (double)rest, 1, WV_INT64), wv_int(s, length - rest));
    places = wv_concatenate(s, WV_ARRAYS(places, wv_broadcast_to(s, after, shape)), -1);
  }
  return wvi_gather(call, places, top_of_all(call, wvi_gather(call, rows, places, -1), k), -1);
}

static wv_array *top_indices(wvi_call call, wv_array *a, int64_t k, int *axis) {
  WVI_CHECK_INPUTS(call, a);
  WVI_REQUIRE(call, wvi_axis_index(*axis, a->rank, axis));
  const int64_t length = wvi_shape(a)[*axis];
  if (k < 0 || k > length)
    return WVI_REFUSE(call, WV_ERR_SHAPE, "cannot take %" PRId64 " elements along axis %d of shape %s", k,
                      *axis, WVI_SHAPE_TEXT(a));
  wv_array *rows = swapped(call, a, *axis, a->rank - 1);
  if (wvi_is_error(rows)) return rows;
  /* About as many groups as candidates. The maximum of complex numbers does not follow their order with NaNs.
   */
  int64_t group = 1;
  while (k > 0 && 2 * group * k < length / group) group *= 2;
  const bool prunes =
      group >= MIN_GROUP && a->size > MAX_UNPRUNED && a->rank < WV_MAX_DIMS && !wvi_is_complex(a->dtype);
  wv_array *top = prunes ? top_of_groups(call, rows, k, group) : top_of_all(call, rows, k);
  /* A copy, so that the whole order is not kept. */
  return wv_contiguous(call.scope, swapped(call, top, *axis, a->rank - 1));
}

wv_array *wv_topk(wv_scope *s, wv_array *a, int64_t k, int axis, wv_array **indices) {
  const wvi_call call = {s, "topk"};
  wv_array *top = top_indices(call, a, k, &axis);
  if (indices) *indices = top;
  return wvi_is_error(top) ? top : wvi_gather(call, a, top, axis);
}

/* Of rows of two elements or more. It keeps their axis. */
static wv_array *middle_of_rows(wvi_call call, wv_array *unsorted, int64_t length) {
  wv_array *rows = wvi_sorted(call, unsorted, -1, false, false);
  if (wvi_is_error(rows)) return rows;
  const int64_t first = (length - 1) / 2, count = 2 - length % 2;
  ((wvi_sort_params *)rows->params)->wanted = (wvi_places){(size_t)first, (size_t)count};
  wv_array *middle = wvi_part_of_rows(call, rows, first, count);
  if (length % 2 == 0) middle = wv_mean(call.scope, middle, WV_DIMS(-1), true);
  if (!wvi_is_inexact(rows->dtype)) return middle;
  wv_array *largest = wvi_part_of_rows(call, rows, length - 1, 1);
  return wvi_where(call, wvi_unary(call, WVI_OP_ISNAN, largest), largest, middle);
}

wv_array *wv_median(wv_scope *s, wv_array *a, wv_dims axes, bool keepdims) {
  const wvi_call call = {s, "median"};
  WVI_CHECK_INPUTS(call, a);
  wvi_reduction over;
  WVI_REQUIRE(call, wvi_reduction_over(a, &axes, keepdims, &over));
  if (a->size == 0) return wv_mean(s, a, axes, keepdims);
  wv_array *middle = over.count == 1 ? a : middle_of_rows(call, wvi_rows_over(call, a, over), over.count);
  int64_t shape[WV_MAX_DIMS];
  const int rank = wvi_reduced_shape(a, over, shape);
  return wvi_reshape(call, wvi_cast(call, middle, wvi_floating(a->dtype)), rank, shape);
}
