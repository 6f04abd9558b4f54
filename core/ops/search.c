/* Searches in sorted rows, and the test of membership that follows from them. */
#include "core/ops/search.h"

#include "backend/routines/search.h"
#include "core/ops/formula.h"
#include "core/ops/index.h"
#include "core/ops/rows.h"

/* Comparing with each of so many candidates fuses, and is no slower than a search among them. */
enum { MAX_COMPARED = 16 };

/* Of two matrices of one dtype. */
static wv_array *search_rows(wvi_call call, wv_array *sorted, wv_array *values, bool right) {
  WVI_CHECK_INPUTS(call, sorted, values);
  wvi_search_params *params = wvi_params_create(sizeof *params, call.name);
  if (params) params->right = right;
  return wvi_routine_node(call, &wvi_search_primitive, 0, (wvi_params *)params, WV_INT64, 2,
                          wvi_shape(values), WV_ARRAYS(sorted, values));
}

/* For real dtypes of which none holds both, such as int64 and float64. No element lies between a value and
 * its neighbour in the rows' dtype, so the neighbour is searched for, on the side where the value is. */
static wv_array *search_neighbours(wvi_call call, wv_array *sorted, wv_array *values, bool right) {
  WVI_CHECK_INPUTS(call, sorted, values);
  wv_array *in_range = values;
  if (!wvi_is_inexact(sorted->dtype) && !wvi_is_inexact(values->dtype)) {
    const int64_t highest = (int64_t)wv_iinfo(sorted->dtype).max;
    in_range = values->dtype == WV_UINT64 ? OP2(MINIMUM, values, wv_int(call.scope, highest))
                                          : OP2(MAXIMUM, values, wv_int(call.scope, 0));
  }
  wv_array *neighbours = wvi_cast(call, in_range, sorted->dtype);
  wv_array *before = right ? OP2(LESS, values, neighbours) : OP2(LESS_EQUAL, values, neighbours);
  wv_array *places = WHERE(before, search_rows(call, sorted, neighbours, false),
                           search_rows(call, sorted, neighbours, true));
  return WHERE(OP1(ISNAN, values), wv_int(call.scope, wvi_shape(sorted)[1]), places);
}

/* A scalar keeps its value beside integers, and rounds to the dtype of floats, as it does in a comparison. */
static wv_array *comparable(wvi_call call, wv_array *a, const wv_array *other) {
  if (!a->unrounded) return a;
  const wv_dtype common = wvi_promote(a, other);
  const bool is_held = wvi_is_inexact(other->dtype) || (wvi_is_exact_scalar(a) && !wvi_is_inexact(common) &&
                                                        wvi_integer_fits(a->constant.i64, common));
  return wvi_cast(call, a, is_held ? common : wvi_widest_dtype(a->dtype));
}

static wv_array *search_exactly(wvi_call call, wv_array *sorted, wv_array *values, bool right) {
  WVI_CHECK_INPUTS(call, sorted, values);
  wv_dtype common = wvi_promote_dtypes(sorted->dtype, values->dtype);
  if (!wv_can_cast(sorted->dtype, common) || !wv_can_cast(values->dtype, common)) {
    common = wvi_widest_dtype(common);
    if (!wvi_is_complex(common) &&
        (!wv_can_cast(sorted->dtype, common) || !wv_can_cast(values->dtype, common)))
      return search_neighbours(call, sorted, values, right);
  }
  return search_rows(call, wvi_cast(call, sorted, common), wvi_cast(call, values, common), right);
}

/* The shape of the result, for batches of rows. */
static wv_status batched_shape(const wv_array *sorted, const wv_array *values, wv_dims *out) {
  wv_dims shapes[] = {wv_shape(sorted), wv_shape(values)};
  shapes[0].at[sorted->rank - 1] = 1;
  if (wv_broadcast_shapes(shapes, 2, out) == WV_OK) return wvi_shape_check(out->n, out->at, WV_INT64);
  return WVI_FAIL(WV_ERR_SHAPE, "the leading axes of shapes %s and %s do not broadcast",
                  WVI_SHAPE_TEXT(sorted), WVI_SHAPE_TEXT(values));
}

/* A matrix with a row of a for each row of the result. */
static wv_array *row_for_each(wvi_call call, wv_array *a, wv_dims shape, int64_t length) {
  shape.at[shape.n - 1] = length;
  return wvi_reshape(call, wvi_broadcast(call, a, shape.n, shape.at), 2,
                     (int64_t[]){wvi_shape_size(shape.n - 1, shape.at), length});
}

wv_array *wvi_search(wvi_call call, wv_array *sorted, wv_array *values, bool right) {
  WVI_CHECK_INPUTS(call, sorted, values);
  if (sorted->rank == 0) return WVI_REFUSE(call, WV_ERR_SHAPE, "the sorted array has no axes");
  const int64_t length = wvi_shape(sorted)[sorted->rank - 1];
  wv_dims shape = wv_shape(values);
  if (sorted->rank > 1) WVI_REQUIRE(call, batched_shape(sorted, values, &shape));
  if (sorted->size == 0) return wvi_full(call, shape.n, shape.at, 0, WV_INT64);
  values = comparable(call, values, sorted);
  sorted = wvi_cast(call, sorted, sorted->dtype);
  if (length == wv_size(sorted)) {
    sorted = wvi_reshape(call, sorted, 2, (int64_t[]){1, length});
    values = wvi_reshape(call, values, 2, (int64_t[]){1, values->size});
  } else {
    sorted = row_for_each(call, sorted, shape, length);
    values = row_for_each(call, values, shape, shape.at[shape.n - 1]);
  }
  return wvi_reshape(call, search_exactly(call, sorted, values, right), shape.n, shape.at);
}

wv_array *wv_searchsorted(wv_scope *s, wv_array *sorted, wv_array *values, bool right) {
  return wvi_search((wvi_call){s, "searchsorted"}, sorted, values, right);
}

wv_array *wv_isin(wv_scope *s, wv_array *a, wv_array *candidates) {
  const wvi_call call = {s, "isin"};
  WVI_CHECK_INPUTS(call, a, candidates);
  if (candidates->size == 0) return wvi_full(call, a->rank, wvi_shape(a), 0, WV_BOOL);
  wv_array *set = wvi_flat(call, comparable(call, candidates, a)),
           *flat = wvi_flat(call, comparable(call, a, candidates));
  WVI_CHECK_INPUTS(call, set, flat);
  wv_array *found = wvi_number(call, 0, WV_BOOL);
  if (set->size <= MAX_COMPARED) {
    for (int64_t i = 0; i < set->size; i++)
      found = OP2(LOGICAL_OR, found, OP2(EQUAL, flat, wvi_part_of_rows(call, set, i, 1)));
  } else {
    wv_array *sorted = wvi_sorted(call, set, 0, false, false);
    wv_array *places = OP2(MINIMUM, wvi_search(call, sorted, flat, false), wv_int(s, set->size - 1));
    found = OP2(EQUAL, flat, wvi_gather(call, sorted, places, 0));
  }
  return wvi_reshape(call, found, a->rank, wvi_shape(a));
}
