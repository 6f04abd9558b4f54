/* Ops whose shapes depend on values. Each reads one count when it is called. The rest is lazy, and stays on
 * the device. */
#include "backend/routines/compact.h"
#include "backend/routines/sort.h"
#include "core/ops/formula.h"
#include "core/ops/index.h"
#include "core/ops/ragged.h"
#include "core/ops/rows.h"
#include "core/ops/search.h"

/* A stored mask, as the routine takes it. */
typedef struct {
  wv_array *mask, *counts;
  int64_t count;
} selection;

/* Computes a mask as a vector, and with it the arrays of `kept` that lazy work will read again. Returns NULL,
 * or an error. */
static wv_array *select_by(wvi_call call, wv_array *mask, wv_array *const kept[2], selection *out) {
  WVI_CHECK_INPUTS(call, mask);
  const int64_t length = mask->size, span = wvi_compact_span(length), spans = length / span;
  out->mask = wv_contiguous(call.scope, wvi_flat(call, mask));
  WVI_CHECK_INPUTS(call, out->mask);
  out->counts =
      wvi_sum_of_rows(call, wvi_view(call, out->mask, &(wvi_region){2, 0, {spans, span}, {span, 1}}));
  wv_array *rest = wvi_sum_of_rows(call, wvi_part_of_rows(call, out->mask, spans * span, length % span));
  wv_array *total = ADD(wvi_sum_of_rows(call, out->counts), rest);
  WVI_CHECK_INPUTS(call, total);
  wv_array *wanted[] = {total, out->mask, out->counts, kept ? kept[0] : NULL, kept ? kept[1] : NULL};
  WVI_REQUIRE(call, wv_eval_async(wanted, kept ? 5 : 3));
  WVI_REQUIRE(call, wv_read(total, &out->count, 1, WV_INT64));
  if (!out->count) WVI_REQUIRE(call, wvi_note_emptied(total));
  return NULL;
}

/* The chosen elements of a vector, or their positions if that is NULL. */
static wv_array *compacted(wvi_call call, const selection *chosen, wv_array *values) {
  return wvi_routine_node(call, &wvi_compact_primitive, 0, wvi_params_create(sizeof(wvi_params), call.name),
                          values ? wv_dtype_of(values) : WV_INT64, 1, &chosen->count,
                          (wv_array *[]){chosen->mask, chosen->counts, values}, values ? 3 : 2);
}

wv_array *wv_argwhere(wv_scope *s, wv_array *a) {
  const wvi_call call = {s, "argwhere"};
  WVI_CHECK_INPUTS(call, a);
  selection chosen = {0};
  wv_array *error = select_by(call, wvi_cast(call, a, WV_BOOL), NULL, &chosen);
  if (error) return error;
  if (a->rank == 0 || chosen.count == 0)
    return wvi_sized_by(call, wvi_full(call, 2, (int64_t[]){chosen.count, a->rank}, 0, WV_INT64),
                        chosen.mask);
  wv_array *rest = wvi_reshape(call, compacted(call, &chosen, NULL), 2, (int64_t[]){chosen.count, 1});
  wv_array *columns[WV_MAX_DIMS];
  for (int d = a->rank - 1; d > 0; d--) {
    wv_array *size = wv_int(s, wvi_shape(a)[d]), *above = OP2(FLOOR_DIVIDE, rest, size);
    columns[d] = SUB(rest, MUL(above, size));
    rest = above;
  }
  columns[0] = rest;
  return a->rank == 1 ? rest : wv_concatenate(s, columns, a->rank, 1);
}

wv_array *wv_masked_select(wv_scope *s, wv_array *a, wv_array *mask) {
  const wvi_call call = {s, "masked_select"};
  WVI_CHECK_INPUTS(call, a, mask);
  if (mask->dtype != WV_BOOL)
    return WVI_REFUSE(call, WV_ERR_DTYPE, "the mask must be bool, not %s", wv_dtype_name(mask->dtype));
  if (mask->rank > a->rank || !wvi_has_shape(mask, mask->rank, wvi_shape(a)))
    return WVI_REFUSE(call, WV_ERR_SHAPE, "a mask of shape %s does not match the leading axes of shape %s",
                      WVI_SHAPE_TEXT(mask), WVI_SHAPE_TEXT(a));
  wv_dims shape = {.n = a->rank - mask->rank + 1, .at = {mask->size}};
  WVI_REQUIRE(call, wvi_rank_check(shape.n));
  for (int d = 1; d < shape.n; d++) shape.at[d] = wvi_shape(a)[mask->rank + d - 1];
  /* It is made first, so that what it shares with the mask is kept when that is computed. */
  wv_array *slices = wvi_reshape(call, a, shape.n, shape.at);
  selection chosen = {0};
  wv_array *error = wvi_is_error(slices) ? slices : select_by(call, mask, NULL, &chosen);
  if (error) return error;
  if (shape.n == 1) return compacted(call, &chosen, slices);
  wv_array *positions = compacted(call, &chosen, NULL);
  WVI_CHECK_INPUTS(call, positions);
  return wvi_gather(call, slices, wvi_indices_on_axis(call, positions, shape.n, 0), 0);
}

/* Whether each element of a sorted vector starts a run of equal ones. The NaNs, which come last, are one run.
 */
static wv_array *starts_of_runs(wvi_call call, wv_array *sorted) {
  WVI_CHECK_INPUTS(call, sorted);
  wv_array *first = wvi_full(call, 1, (int64_t[]){sorted->size > 0}, 1, WV_BOOL);
  if (sorted->size < 2) return first;
  wv_array *before = wvi_part_of_rows(call, sorted, 0, sorted->size - 1);
  wv_array *differs = OP2(NOT_EQUAL, wvi_part_of_rows(call, sorted, 1, sorted->size - 1), before);
  if (wvi_is_inexact(sorted->dtype)) differs = OP2(LOGICAL_AND, differs, OP2(EQUAL, before, before));
  return wv_concatenate(call.scope, WV_ARRAYS(first, differs), 0);
}

static wv_array *run_of_each(wvi_call call, const selection *starts, wv_array *order, const wv_array *like) {
  wv_array *runs = SUB(wv_cumsum(call.scope, starts->mask, 0, false, true), wv_int(call.scope, 1));
  wv_array *unsorted = wvi_scatter(call, WVI_SCATTER_SET, wvi_full(call, 1, &like->size, 0, WV_INT64), order,
                                   runs, 0, WV_SCATTER_EXCLUSIVE);
  return wvi_reshape(call, unsorted, like->rank, wvi_shape(like));
}

static wv_array *run_lengths(wvi_call call, const selection *starts) {
  wv_array *begins = compacted(call, starts, NULL);
  if (starts->count == 0) return begins;
  wv_array *end =
      wvi_reshape(call, wvi_cast(call, wv_int(call.scope, starts->mask->size), WV_INT64), 1, (int64_t[]){1});
  return SUB(
      wv_concatenate(call.scope, WV_ARRAYS(wvi_part_of_rows(call, begins, 1, starts->count - 1), end), 0),
      begins);
}

enum { FIRST, INVERSE, COUNTS, EXTRAS };

static wv_array *unique(wvi_call call, wv_array *a, wv_array **const extras[EXTRAS]) {
  WVI_CHECK_INPUTS(call, a);
  const bool needs_order = extras[FIRST] || extras[INVERSE];
  wv_array *flat = wvi_flat(call, a), *order = wvi_sorted(call, flat, 0, needs_order, false);
  WVI_CHECK_INPUTS(call, order);
  /* Labels and identifiers seldom fill their dtype. */
  ((wvi_sort_params *)order->params)->often_narrow = !wvi_is_inexact(a->dtype);
  wv_array *sorted = needs_order ? wvi_gather(call, flat, order, 0) : order;
  selection starts = {0};
  wv_array *error = select_by(call, starts_of_runs(call, sorted), (wv_array *[]){sorted, order}, &starts);
  if (error) return error;
  if (extras[FIRST]) *extras[FIRST] = compacted(call, &starts, order);
  if (extras[INVERSE]) *extras[INVERSE] = run_of_each(call, &starts, order, a);
  if (extras[COUNTS]) *extras[COUNTS] = run_lengths(call, &starts);
  for (int i = 0; i < EXTRAS; i++)
    if (extras[i] && wvi_is_error(*extras[i])) return *extras[i];
  return compacted(call, &starts, sorted);
}

wv_array *wv_unique(wv_scope *s, wv_array *a, wv_array **first, wv_array **inverse, wv_array **counts) {
  wv_array **const extras[EXTRAS] = {first, inverse, counts};
  wv_array *values = unique((wvi_call){s, "unique"}, a, extras);
  for (int i = 0; i < EXTRAS; i++)
    if (extras[i] && wvi_is_error(values)) *extras[i] = values;
  return values;
}

/* Each element of the result finds its source among the running sums of the counts. */
wv_array *wv_repeat_by(wv_scope *s, wv_array *a, wv_array *counts, int axis) {
  const wvi_call call = {s, "repeat_by"};
  WVI_CHECK_INPUTS(call, a, counts);
  WVI_REQUIRE(call, wvi_axis_index(axis, a->rank, &axis));
  if (wvi_is_inexact(counts->dtype))
    return WVI_REFUSE(call, WV_ERR_DTYPE, "counts must be integers, not %s", wv_dtype_name(counts->dtype));
  wv_array *each = wvi_broadcast(call, wvi_cast(call, counts, WV_INT64), 1, &wvi_shape(a)[axis]);
  WVI_CHECK_INPUTS(call, each);
  wv_array *ends = wv_cumsum(s, each, 0, false, true), *zero = wv_int(s, 0);
  /* A sum that overflows is negative on the way. */
  wv_array *refused = wvi_sum_of_rows(call, OP2(LESS, OP2(MINIMUM, each, ends), zero));
  int64_t total = 0;
  wv_array *sum = WHERE(refused, wv_int(s, -1), wvi_sum_of_rows(call, each));
  WVI_CHECK_INPUTS(call, sum);
  WVI_REQUIRE(call, wv_eval_async(WV_ARRAYS(sum, ends)));
  WVI_REQUIRE(call, wv_read(sum, &total, 1, WV_INT64));
  if (total < 0) return WVI_REFUSE(call, WV_ERR_VALUE, "a count is negative, or their sum is 2^63 or more");
  if (!total) WVI_REQUIRE(call, wvi_note_emptied(sum));
  wv_array *sources = wvi_search(call, ends, wvi_positions(call, 1, &total), true);
  return wvi_take(call, a, wvi_sized_by(call, sources, ends), axis);
}
