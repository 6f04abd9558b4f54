/* Sorting. The routine sorts along the last axis, so these ops move their axes there and back. */
#include "backend/routines/sort.h"

#include <inttypes.h>

#include "core/ops/index.h"
#include "core/ops/promote.h"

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
  wvi_sort_detail *detail = wvi_detail_create(sizeof *detail, call.name);
  if (detail) detail->indices = indices, detail->descending = descending;
  wv_array *result = wvi_routine_node(call, WVI_SORT, 0, (wvi_detail *)detail, indices ? WV_INT64 : a->dtype,
                                      a->rank, wvi_shape(rows), &rows, 1);
  return swapped(call, result, axis, last);
}

wv_array *wv_sort(wv_scope *s, wv_array *a, int axis) {
  return wvi_sorted((wvi_call){s, "sort"}, a, axis, false, false);
}

wv_array *wv_argsort(wv_scope *s, wv_array *a, int axis) {
  return wvi_sorted((wvi_call){s, "argsort"}, a, axis, true, false);
}

/* `count` elements along an axis, from `first` on. */
static wv_array *part(wvi_call call, wv_array *a, int axis, int64_t first, int64_t count) {
  if (wvi_is_error(a)) return a;
  wvi_region region;
  wvi_whole_region(a, &region);
  region.first = first * region.strides[axis];
  region.shape[axis] = count;
  return wvi_view(call, a, &region);
}

static wv_array *top_indices(wvi_call call, wv_array *a, int64_t k, int *axis) {
  WVI_CHECK_INPUTS(call, a);
  WVI_REQUIRE(call, wvi_axis_index(*axis, a->rank, axis));
  if (k < 0 || k > wvi_shape(a)[*axis])
    return WVI_REFUSE(call, WV_ERR_SHAPE, "cannot take %" PRId64 " elements along axis %d of shape %s", k,
                      *axis, WVI_SHAPE_TEXT(a));
  /* A copy, so that the whole order is not kept. */
  return wv_contiguous(call.scope, part(call, wvi_sorted(call, a, *axis, true, true), *axis, 0, k));
}

wv_array *wv_topk(wv_scope *s, wv_array *a, int64_t k, int axis, wv_array **indices) {
  const wvi_call call = {s, "topk"};
  wv_array *top = top_indices(call, a, k, &axis);
  if (indices) *indices = top;
  return wvi_is_error(top) ? top : wvi_gather(call, a, top, axis);
}

/* The elements over some axes as rows, whose axis takes the place of those at the end. */
static wv_array *gathered_rows(wvi_call call, wv_array *a, wvi_reduction over) {
  wvi_region whole, region = {.rank = a->rank};
  wvi_whole_region(a, &whole);
  const int kept = a->rank - __builtin_popcount(over.mask);
  for (int axis = 0, outer = 0, inner = kept; axis < a->rank; axis++) {
    const int place = over.mask >> axis & 1 ? inner++ : outer++;
    region.shape[place] = whole.shape[axis];
    region.strides[place] = whole.strides[axis];
  }
  wv_array *moved = wvi_view(call, a, &region);
  region.shape[kept] = over.count;
  return wvi_reshape(call, moved, kept + 1, region.shape);
}

/* Of rows of two elements or more. It keeps their axis. */
static wv_array *middle_of_rows(wvi_call call, wv_array *unsorted, int64_t length) {
  wv_array *rows = wvi_sorted(call, unsorted, -1, false, false);
  if (wvi_is_error(rows)) return rows;
  const int last = rows->rank - 1;
  wv_array *middle = part(call, rows, last, (length - 1) / 2, 2 - length % 2);
  if (length % 2 == 0) middle = wv_mean(call.scope, middle, WV_DIMS(last), true);
  if (!wvi_is_inexact(rows->dtype)) return middle;
  wv_array *largest = part(call, rows, last, length - 1, 1);
  return wvi_where(call, wvi_unary(call, WVI_OP_ISNAN, largest), largest, middle);
}

wv_array *wv_median(wv_scope *s, wv_array *a, wv_dims axes, bool keepdims) {
  const wvi_call call = {s, "median"};
  WVI_CHECK_INPUTS(call, a);
  wvi_reduction over;
  WVI_REQUIRE(call, wvi_reduction_over(a, &axes, keepdims, &over));
  if (a->size == 0) return wv_mean(s, a, axes, keepdims);
  wv_array *middle = over.count == 1 ? a : middle_of_rows(call, gathered_rows(call, a, over), over.count);
  int64_t shape[WV_MAX_DIMS];
  const int rank = wvi_reduced_shape(a, over, shape);
  return wvi_reshape(call, wvi_cast(call, middle, wvi_floating(a->dtype)), rank, shape);
}
